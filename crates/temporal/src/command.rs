//! What is sent to a session, and how it gets into the log.

use crate::error::FleetError;
use crate::limits::{MAX_COMMAND_BYTES, MAX_ID_BYTES};
use crate::{batch, receipt};
use minidsh_agent_api::{Agent, AgentError, Input, resume_batch};
use minidsh_message::{Block, Content};
use minidsh_session_api::{ApprovalDecision, SessionError};
use serde::{Deserialize, Serialize};

/// The log gives such ids to inputs that have none of their own.
const RESERVED_ID_PREFIX: &str = "input_";

/// Something that a session is told. It takes effect once, however often it is delivered.
///
/// Commands are told apart by their ids, and each new one gets a random id. Give it
/// [your own](Self::with_id) if you may make the same command again, say after a crash.
///
/// # Panics
///
/// The constructors panic if the system has no source of randomness.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Command {
    id: String,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Kind {
    Prompt(InputBody),
    Steer(InputBody),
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

/// What a prompt or a steer says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct InputBody {
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    blocks: Vec<Block>,
}

impl Command {
    /// The most bytes in a command, as JSON: 256 KiB.
    pub const MAX_BYTES: usize = MAX_COMMAND_BYTES;

    /// Input for a turn of its own, after any turn that is open.
    pub fn prompt(content: impl Into<Content>) -> Self {
        Self::new(Kind::Prompt(InputBody::new(content.into())))
    }

    /// Input for the next step, even in the middle of a turn.
    pub fn steer(content: impl Into<Content>) -> Self {
        Self::new(Kind::Steer(InputBody::new(content.into())))
    }

    /// Approves the call with this id. It is refused unless that call is waiting.
    pub fn approve(call: impl Into<String>) -> Self {
        Self::new(Kind::Decide { call: call.into(), approved: true, reason: None })
    }

    /// Denies the call with this id. It is refused unless that call is waiting.
    ///
    /// The model sees the reason, which may be empty.
    pub fn deny(call: impl Into<String>, reason: impl Into<String>) -> Self {
        let reason: String = reason.into();
        let reason = if reason.is_empty() { None } else { Some(reason) };
        Self::new(Kind::Decide { call: call.into(), approved: false, reason })
    }

    /// Stops the turn that is open or about to start, if there is one.
    pub fn cancel() -> Self {
        Self::new(Kind::Cancel)
    }

    /// Goes on with an open turn, one that ended unfinished, or queued input, as [`Agent::resume`]
    /// does.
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

    /// Logs the command in the session of `agent`, unless it is there already. Nothing runs until
    /// [`Agent::advance`] is called.
    ///
    /// A worker does this for you. Call it to carry commands over a queue of your own, one at a
    /// time for each session.
    ///
    /// ```
    /// use minidsh_temporal::Command;
    /// use minidsh_temporal::agent_api::Agent;
    /// use minidsh_temporal::session_api::SessionSpec;
    /// # use minidsh_llm_api::{AsAdapter, LlmContext};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let ctx = minidsh_temporal::context::Scope::new();
    /// # ctx.mount(minidsh_session::SessionLog)?;
    /// # ctx.mount(minidsh_llm::LlmRouter)?;
    /// # ctx.mount(minidsh_agent_loop::LogLoop)?;
    /// # ctx.add_adapter("echo", AsAdapter::new(minidsh_llm::EchoModel::new()));
    /// // `ctx` has a session log, the loop, and a model that echoes.
    /// let agent = Agent::open(ctx, SessionSpec::default()).await?;
    ///
    /// // A queue may hand over the same command twice.
    /// let command = Command::prompt("Hello");
    /// command.deliver(&agent).await?;
    /// command.deliver(&agent).await?;
    ///
    /// assert_eq!(agent.advance().await?.text(), "echo: Hello");
    /// assert_eq!(agent.session().derive_messages().len(), 2, "one prompt and one reply");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// - [`FleetError::Refused`] if the id is not valid, the input is empty, the call to decide on
    ///   is not waiting, or the command's type is that of a later release. Another delivery gets
    ///   the same answer.
    /// - [`FleetError::TooLarge`] if it is larger than [`MAX_BYTES`](Self::MAX_BYTES).
    /// - [`FleetError::Agent`] if the log cannot be read or appended to. It is safe to deliver the
    ///   command again.
    pub async fn deliver(&self, agent: &Agent) -> Result<(), FleetError> {
        self.validate()?;
        let session = agent.session().as_ref();
        let id = self.id();
        match &self.kind {
            // An input needs no receipt, since a session ignores one whose id it has seen.
            Kind::Prompt(body) => agent.follow_up(body.to_input(id)).await.map_err(input_error),
            Kind::Steer(body) => agent.steer(body.to_input(id)).await.map_err(input_error),
            Kind::Decide { call, approved, reason } => {
                let decision = ApprovalDecision::new(call, *approved).reason(reason.clone());
                receipt::apply_once(session, id, |state| batch::decide(state, decision)).await
            }
            Kind::Cancel => {
                receipt::apply_once(session, id, |state| Ok(batch::cancel(state, id))).await
            }
            Kind::Resume => receipt::apply_once(session, id, |state| Ok(resume_batch(state))).await,
            Kind::Unknown => {
                Err(FleetError::Refused("its type is unknown; upgrade the workers".into()))
            }
        }
    }

    /// Checks all that does not depend on a session.
    pub(crate) fn validate(&self) -> Result<(), FleetError> {
        let has_valid_length = (1..=MAX_ID_BYTES).contains(&self.id.len());
        if !has_valid_length || self.id.starts_with(RESERVED_ID_PREFIX) {
            return Err(FleetError::Refused(format!(
                "its id must have 1 to {MAX_ID_BYTES} bytes, and not begin with `{RESERVED_ID_PREFIX}`"
            )));
        }
        if let Kind::Prompt(body) | Kind::Steer(body) = &self.kind
            && body.is_blank()
        {
            return Err(FleetError::Refused(AgentError::EmptyInput.to_string()));
        }
        if self.json_len() > Self::MAX_BYTES {
            return Err(FleetError::TooLarge);
        }
        Ok(())
    }

    pub(crate) fn json_len(&self) -> usize {
        match serde_json::to_vec(self) {
            Ok(json) => json.len(),
            // What cannot be encoded fits in no payload.
            Err(_) => usize::MAX,
        }
    }

    /// A cancel that a workflow can make. A workflow is replayed, so it must draw no random number
    /// of its own.
    #[cfg(feature = "sdk")]
    pub(crate) fn cancel_with_id(id: String) -> Self {
        Command { id, kind: Kind::Cancel }
    }

    fn new(kind: Kind) -> Self {
        let mut random = [0; 16];
        getrandom::fill(&mut random).expect("the system has a source of randomness");
        let id = format!("{:032x}", u128::from_le_bytes(random));
        Command { id, kind }
    }
}

impl InputBody {
    fn new(content: Content) -> Self {
        InputBody { text: content.text, blocks: content.blocks }
    }

    fn is_blank(&self) -> bool {
        self.text.trim().is_empty() && self.blocks.is_empty()
    }

    fn to_input(&self, id: &str) -> Input {
        let mut content = Content::from(self.text.clone());
        content.blocks = self.blocks.clone();
        Input::new(content).with_id(id)
    }
}

/// An input that the log rejects would be rejected on every attempt, so it counts as refused.
fn input_error(error: AgentError) -> FleetError {
    match error {
        AgentError::Session(SessionError::Rejected { rule, .. }) => FleetError::Refused(rule),
        other => FleetError::Agent(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_keep_the_form_that_running_workflows_hold() {
        let picture = Content::default().with(Block::image("image/png", "AA=="));
        for (command, json) in [
            (Command::prompt("hi"), r#"{"id":"1","type":"prompt","text":"hi"}"#),
            (
                Command::steer(picture),
                r#"{"id":"1","type":"steer","text":"","blocks":[{"type":"image","media_type":"image/png","data":"AA=="}]}"#,
            ),
            (
                Command::approve("call_7"),
                r#"{"id":"1","type":"decide","call":"call_7","approved":true,"reason":null}"#,
            ),
            (
                Command::deny("c", "no"),
                r#"{"id":"1","type":"decide","call":"c","approved":false,"reason":"no"}"#,
            ),
            (
                Command::deny("c", ""),
                r#"{"id":"1","type":"decide","call":"c","approved":false,"reason":null}"#,
            ),
            (Command::cancel(), r#"{"id":"1","type":"cancel"}"#),
            (Command::resume(), r#"{"id":"1","type":"resume"}"#),
        ] {
            let command = command.with_id("1");
            assert_eq!(serde_json::to_string(&command).unwrap(), json);
            assert_eq!(serde_json::from_str::<Command>(json).unwrap(), command);
        }
    }

    #[test]
    fn each_new_command_has_an_id_of_its_own() {
        assert_ne!(Command::cancel().id(), Command::cancel().id());
    }

    #[test]
    fn an_id_has_1_to_128_bytes_and_is_not_one_of_the_logs() {
        assert!(Command::cancel().with_id("x".repeat(128)).validate().is_ok());
        for id in ["", "input_2", &"x".repeat(129)] {
            let error = Command::cancel().with_id(id).validate().unwrap_err();
            assert_eq!(
                error.to_string(),
                "the command was refused: its id must have 1 to 128 bytes, and not begin with `input_`",
                "{id:?}"
            );
        }
    }

    #[test]
    fn a_command_may_be_exactly_as_large_as_the_limit() {
        let overhead = Command::prompt("").json_len();
        let largest = "x".repeat(256 * 1024 - overhead);
        assert!(Command::prompt(largest.clone()).validate().is_ok());

        let one_more = Command::prompt(largest + "x").validate();
        assert!(matches!(one_more, Err(FleetError::TooLarge)), "{one_more:?}");
    }
}
