//! Stands in for all that is outside the agent: the model, the tools, the approver and the store.

use crate::compare::{self, Difference, show_landmark};
use crate::tape::{RecordedCall, Tape};
use crate::{Divergence, Recording, ReplayError, session::Checked};
use async_trait::async_trait;
use minidsh_agent_api::{AgentError, Outcome};
use minidsh_context::{Context, MissingService};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{ErrorKind, Llm, ModelError, ModelResponse, Request, StopReason};
use minidsh_message::{Message, Origin, ToolCall};
use minidsh_session::{MemoryStore, SessionLog};
use minidsh_session_api::*;
use minidsh_tools_api::{Approver, Call, ExecuteTool, ToolOutput};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) enum Stop {
    /// The recording ends here, in the middle of a turn.
    End,
    Differs(Difference),
}

impl From<Difference> for Stop {
    fn from(difference: Difference) -> Self {
        Stop::Differs(difference)
    }
}

pub(crate) struct Player {
    recording: Recording,
    /// By the id of today's session.
    tapes: Mutex<HashMap<String, Arc<Mutex<Tape>>>>,
    root: OnceLock<Arc<dyn Session>>,
    stopped: OnceLock<Option<Divergence>>,
}

/// Gives a session its recorded `uid`, so that idempotency keys are the recorded ones.
struct Uid(String);

impl Clock for Uid {
    fn now(&self) -> u64 {
        0
    }

    fn uid(&self) -> String {
        self.0.clone()
    }
}

impl Player {
    pub(crate) fn mount(
        recording: Recording,
        ctx: &Context,
    ) -> Result<Arc<Player>, MissingService> {
        let (tapes, root, stopped) = Default::default();
        let player = Arc::new(Player { recording, tapes, root, stopped });
        ctx.mount(MemoryStore::new())?;
        ctx.provide::<dyn Llm>(player.clone());
        ctx.provide::<dyn Approver>(player.clone());
        ctx.provide::<dyn Sessions>(Arc::new(Opener(player.clone())));
        let this = player.clone();
        ctx.around(ExecuteTool, move |call, next| {
            // A call that no session logs was made by a tool that is running for real.
            let runs = this.recorded(&call).is_none_or(|recorded| this.runs(&recorded));
            let recorded = this.recorded(&call).and_then(|recorded| recorded.result);
            async move {
                match recorded {
                    _ if runs => next.run(call).await,
                    Some(result) => ToolOutput::new(result.outcome, result.result),
                    None => ToolOutput::error("The recording ends here."),
                }
            }
        });
        Ok(player)
    }

    /// Whether a call is run for real.
    pub(crate) fn runs(&self, call: &RecordedCall) -> bool {
        let settled =
            call.result.as_ref().is_some_and(|result| result.outcome != ToolOutcome::Unknown);
        call.child.as_ref().map_or(self.recording.live_tools && settled, |child| {
            self.recording.children.contains_key(child)
        })
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.stopped.get().is_some()
    }

    pub(crate) fn stop(&self, tape: &Mutex<Tape>, state: &State, stop: Stop) {
        let session = lock(tape).start().map(|start| start.id.clone()).unwrap_or_default();
        _ = self.stopped.set(match stop {
            Stop::End => None,
            Stop::Differs((what, diff)) => {
                Some(Divergence { session, step: state.spent().steps, what, diff })
            }
        });
    }

    /// Whether the replay matched, now that the loop has returned.
    pub(crate) fn verdict(&self, outcome: Result<Outcome, AgentError>) -> Result<(), ReplayError> {
        match outcome {
            // A model's error is the recorded one.
            Err(error) if !self.has_stopped() && !matches!(error, AgentError::Model(_)) => {
                return Err(error.into());
            }
            _ => {}
        }
        if let Some((root, tape)) =
            self.root.get().and_then(|root| Some((root, self.tape(root.id())?)))
        {
            let left = lock(&tape).next_landmark().map(|next| show_landmark(&next.event));
            if let Some(Err(difference)) =
                left.map(|next| compare::texts("what happens next", &next, "the agent stops"))
            {
                self.stop(&tape, &root.state(), difference.into());
            }
        }
        self.stopped
            .get()
            .cloned()
            .flatten()
            .map_or(Ok(()), |divergence| Err(ReplayError::Diverged(divergence)))
    }

    fn tape(&self, id: &SessionId) -> Option<Arc<Mutex<Tape>>> {
        lock(&self.tapes).get(id.as_str()).cloned()
    }

    fn recorded(&self, call: &Call) -> Option<RecordedCall> {
        let tape = self.tape(call.session()?.id())?;
        Some(lock(&tape).call(call.id()))
    }

    /// The log to play in a session that is being opened. A subagent's id ends in its call's.
    fn log_for(&self, spec: &SessionSpec) -> Option<Arc<[Record]>> {
        let Some(parent) = &spec.parent else {
            return self.root.get().is_none().then(|| self.recording.root.clone());
        };
        let (tape, call) = (self.tape(parent)?, spec.id.as_ref()?.as_str().rsplit('-').next()?);
        self.recording.children.get(&lock(&tape).call(call).child?).cloned()
    }
}

struct Opener(Arc<Player>);

#[async_trait]
impl Sessions for Opener {
    async fn open(
        &self,
        ctx: &Context,
        mut spec: SessionSpec,
    ) -> Result<Arc<dyn Session>, SessionError> {
        let player = self.0.clone();
        let log = player
            .log_for(&spec)
            .ok_or_else(|| SessionError::store("open a session", "it is not in the recording"))?;
        let tape = Tape::new(log)?;
        if let Some(start) = tape.start() {
            ctx.provide::<dyn Clock>(Arc::new(Uid(start.uid.clone())));
            spec.workspace.clone_from(&start.workspace);
        }
        let (inner, tape) = (SessionLog.open(ctx, spec).await?, Arc::new(Mutex::new(tape)));
        lock(&player.tapes).insert(inner.id().to_string(), tape.clone());
        player.root.get_or_init(|| inner.clone());
        let session = Checked { inner, tape, player };
        session.play_outside().await?;
        Ok(Arc::new(session))
    }
}

#[async_trait]
impl Approver for Player {
    async fn approve(&self, call: &Call, _: &ApprovalRequest) -> Option<ApprovalDecision> {
        let recorded = self.recorded(call)?;
        // After a repair a call can end as unknown with no decision; that result is put in its place.
        recorded
            .decision
            .or_else(|| recorded.result.map(|_| ApprovalDecision::new(call.id(), false)))
    }
}

#[async_trait]
impl Llm for Player {
    async fn call(&self, ctx: &Context, request: Request) -> Result<ModelResponse, ModelError> {
        let stopped = || ModelError::new(ErrorKind::Other, "the replay has stopped");
        let session = ctx.session().map_err(|_| stopped())?;
        let (tape, state) = (self.tape(session.id()).ok_or_else(stopped)?, session.state());
        let answer = match Arc::ptr_eq(request.header(), state.header()) {
            true => step_reply(&lock(&tape), &request),
            false => side_reply(&mut lock(&tape)),
        };
        answer
            .map_err(|stop| self.stop(&tape, &state, stop))
            .map_err(|()| stopped())?
            .map_err(|error| *error)
    }
}

type Answer = Result<ModelResponse, Box<ModelError>>;

fn step_reply(tape: &Tape, today: &Request) -> Result<Answer, Stop> {
    let ((recorded, edited), records) = tape.request().ok_or(Stop::End)?;
    compare::requests(recorded, *edited, today, !tape.settings_raced())?;
    let reply = match &records[0].event {
        Event::AssistantMessage(reply) => reply,
        Event::RequestError(failed) => return Ok(Err(Box::new(failed.error.clone()))),
        _ => return Err(Stop::End),
    };
    let mut message = Message::assistant(&reply.content);
    (message.blocks, message.origin) =
        (reply.blocks.clone(), Some(Origin::new(&reply.provider, &reply.model)));
    message.tool_calls.extend(records[1..].iter().map_while(|record| {
        let Event::ToolCalled(called) = &record.event else { return None };
        let mut call = ToolCall::new(
            called.provider_id.clone().unwrap_or_default(),
            &called.name,
            called.args.clone(),
        );
        call.raw_arguments.clone_from(&called.raw_args);
        Some(call)
    }));
    Ok(Ok(ModelResponse::new(message, reply.stop_reason, reply.usage)))
}

fn side_reply(tape: &mut Tape) -> Result<Answer, Stop> {
    let Some(call) = tape.side_call() else {
        let next = show_landmark(&tape.next_landmark().ok_or(Stop::End)?.event);
        compare::texts(
            "what happens next",
            &next,
            "a model call outside the steps, such as for a summary",
        )?;
        return Err(Stop::End);
    };
    let reply = ModelResponse::new(
        Message::assistant(call.reply),
        call.stop_reason.unwrap_or(StopReason::EndTurn),
        call.usage,
    );
    Ok(call.error.map_or(Ok(reply), Err))
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
