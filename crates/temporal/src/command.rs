//! What is sent to a session, and what it does to the log.

use crate::{FleetError, receipt};
use minidsh_agent_api::{Agent, AgentError, Input};
use minidsh_message::{Block, Content};
use minidsh_session_api::*;
use serde::{Deserialize, Serialize};

/// Something that a session is told. It takes effect once, however often it is delivered.
///
/// Each has a random id. Give it [your own](Self::with_id) if you may make it again after a crash.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Command {
    id: String,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Kind {
    Prompt(Said),
    Steer(Said),
    Decide {
        call: String,
        approved: bool,
        reason: Option<String>,
    },
    Cancel,
    Resume,
    /// Sent by a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Said {
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    blocks: Vec<Block>,
}

impl Command {
    /// The most bytes in a command, as JSON.
    pub const MAX_BYTES: usize = 256 << 10;

    /// Input for a turn of its own, after any turn that is open.
    pub fn prompt(content: impl Into<Content>) -> Self {
        let Content { text, blocks, .. } = content.into();
        Self::new(Kind::Prompt(Said { text, blocks }))
    }

    /// Input for the next step, even in the middle of a turn.
    pub fn steer(content: impl Into<Content>) -> Self {
        let Content { text, blocks, .. } = content.into();
        Self::new(Kind::Steer(Said { text, blocks }))
    }

    /// Approves a call that is waiting.
    pub fn approve(call: impl Into<String>) -> Self {
        Self::new(Kind::Decide { call: call.into(), approved: true, reason: None })
    }

    /// Denies a call that is waiting, with a reason that the model sees.
    pub fn deny(call: impl Into<String>, reason: impl Into<String>) -> Self {
        let reason = Some(reason.into()).filter(|reason| !reason.is_empty());
        Self::new(Kind::Decide { call: call.into(), approved: false, reason })
    }

    /// Stops the turn that is open or about to start, if there is one.
    pub fn cancel() -> Self {
        Self::new(Kind::Cancel)
    }

    /// Does what is still owed, as [`Agent::resume`] does.
    pub fn resume() -> Self {
        Self::new(Kind::Resume)
    }

    /// Sets the id: 1 to 128 bytes, not beginning with `input_`, which the log keeps for itself.
    /// No two commands for one session may share it.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Command { id: id.into(), ..self }
    }

    /// The id, under which a prompt is also logged.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Logs the command in the session of `agent`, unless it is there already. Nothing runs yet.
    ///
    /// A worker does this for you. Call it to carry commands over a queue of your own, one at a
    /// time for each session.
    pub async fn deliver(&self, agent: &Agent) -> Result<(), FleetError> {
        self.check()?;
        let (session, id) = (&**agent.session(), self.id());
        let queued = match &self.kind {
            Kind::Prompt(said) => agent.follow_up(said.input(id)).await,
            Kind::Steer(said) => agent.steer(said.input(id)).await,
            Kind::Decide { call, approved, reason } => {
                let decision = ApprovalDecision::new(call, *approved).reason(reason.clone());
                return receipt::once(session, id, |state| decide(state, decision)).await;
            }
            Kind::Cancel => return receipt::once(session, id, |state| Ok(cancel(state, id))).await,
            Kind::Resume => return receipt::once(session, id, |state| Ok(resume(state))).await,
            Kind::Unknown => {
                return Err(FleetError::Refused("its type is unknown; upgrade the workers".into()));
            }
        };
        queued.map_err(|error| match error {
            AgentError::Session(SessionError::Rejected { rule, .. }) => FleetError::Refused(rule),
            other => other.into(),
        })
    }

    pub(crate) fn check(&self) -> Result<(), FleetError> {
        if !(1..=128).contains(&self.id.len()) || self.id.starts_with("input_") {
            let rule = "its id must have 1 to 128 bytes, and not begin with `input_`";
            return Err(FleetError::Refused(rule.into()));
        }
        if let Kind::Prompt(said) | Kind::Steer(said) = &self.kind
            && said.text.trim().is_empty()
            && said.blocks.is_empty()
        {
            return Err(FleetError::Refused(AgentError::EmptyInput.to_string()));
        }
        if self.bytes() > Self::MAX_BYTES { Err(FleetError::TooLarge) } else { Ok(()) }
    }

    pub(crate) fn bytes(&self) -> usize {
        serde_json::to_vec(self).map_or(usize::MAX, |json| json.len())
    }

    fn new(kind: Kind) -> Self {
        let mut random = [0; 16];
        getrandom::fill(&mut random).expect("the system has a source of randomness");
        Command { id: format!("{:032x}", u128::from_le_bytes(random)), kind }
    }

    /// A cancel that a workflow can make, which must draw no random number of its own.
    #[cfg(feature = "sdk")]
    pub(crate) fn cancel_with_id(id: String) -> Self {
        Command { id, kind: Kind::Cancel }
    }
}

impl Said {
    fn input(&self, id: &str) -> Input {
        let mut content = Content::from(self.text.clone());
        content.blocks.clone_from(&self.blocks);
        Input::new(content).with_id(id)
    }
}

fn decide(state: &State, decision: ApprovalDecision) -> Result<Vec<Event>, String> {
    if state.waiting().iter().any(|ask| ask.id == decision.id) {
        return Ok(vec![decision.into()]);
    }
    Err(AgentError::NotWaiting(decision.id.chars().take(128).collect()).to_string())
}

fn cancel(state: &State, id: &str) -> Vec<Event> {
    let mut batch = Vec::new();
    // The sender takes its prompt to be running. Left in the queue, it would run before the next.
    if state.turn().is_none() {
        let Some(input) = state.queue().next().filter(|_| !state.queue_held()) else {
            return batch;
        };
        let said = UserMessage::new(&input.content, input.source.as_deref().unwrap_or(USER));
        let claim = said.blocks(input.blocks.clone()).input(input.id.clone());
        batch = vec![TurnStart::new().into(), StepStart::new().into(), claim.into()];
    }
    batch.push(TurnCancel::new(USER, EndReason::Interrupted).id(id.to_owned()).into());
    batch
}

/// What [`Agent::resume`] appends, which here must share a batch with its receipt.
fn resume(state: &State) -> Vec<Event> {
    match state.last_turn().map(|turn| (turn.number, turn.end.as_deref())) {
        Some((_, None)) => {
            let step = state.step().filter(|_| state.cancel().is_none());
            let calls = step.into_iter().flat_map(Step::open_calls);
            let asleep = calls.filter(|call| matches!(call.waits_for, Some(Wait::External(_))));
            asleep.filter_map(|call| Some(call.started.as_deref()?.clone().into())).collect()
        }
        Some((number, Some(end))) if end.reason.is_resumable() => {
            vec![TurnStart::new().resumes(number).into()]
        }
        _ => Vec::from_iter(state.queue().next().map(|_| TurnStart::new().into())),
    }
}
