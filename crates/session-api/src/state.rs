//! What a log folds to.

use crate::{
    ApprovalRequest, AssistantMessage, Awaited, CallStatus, InputQueued, Record, SessionConfig,
    SessionError, SessionStart, Step, Surface, TurnCancel, TurnEnd, WaitDelivery,
};
use minidsh_llm_api::{Header, Request, Usage};
use minidsh_message::History;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Arc;

/// Steps, tokens and money.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Spent {
    /// Steps begun.
    pub steps: u64,
    /// Tokens, with those of summaries and subagents.
    pub usage: Usage,
    /// Money, at the prices in force at the time; 0 without prices.
    pub cost: f64,
}

impl Spent {
    pub(crate) fn add(&mut self, usage: Usage, cost: f64) {
        self.usage += usage;
        self.cost += cost;
    }
}

/// The work on one request of the user's: steps, until the model has no more calls to make.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Turn {
    /// Counts from 1. A resumed turn keeps its number.
    pub number: u64,
    /// The `seq` at which it first started.
    pub began: u64,
    /// What it has spent since it started or was last resumed.
    pub spent: Spent,
    /// Whether it has claimed an input.
    pub has_input: bool,
    /// The ids of the inputs that it has claimed, in order.
    pub inputs: Arc<Vec<String>>,
    /// For whom it acts: the [sender](InputQueued::sender) of its first input.
    pub sender: Option<Arc<Value>>,
    /// Whether the surface ends in something that the model has yet to answer.
    pub unanswered: bool,
    /// The schema that its input gave for the answer.
    pub output_schema: Option<Arc<Value>>,
    /// The model's latest reply in it.
    pub reply: Option<Arc<AssistantMessage>>,
    /// How many of its replies a check has [sent back](AssistantMessage::sent_back).
    pub replies_sent_back: u32,
    /// The first request to stop it.
    pub cancel: Option<Arc<TurnCancel>>,
    /// How it ended, if it has.
    pub end: Option<Arc<TurnEnd>>,
}

/// Everything that the loop needs to know about a session.
///
/// It is a *fold* of the log: start from `State::default()` and [`apply`](Self::apply) each record
/// in order. Nothing else changes it, so the same log always gives the same state.
///
/// Its size follows the surface, not the log. A clone shares the history, and so is cheap.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    pub(crate) seq: u64,
    pub(crate) time: LastTime,
    pub(crate) start: Option<Arc<SessionStart>>,
    pub(crate) config: Arc<SessionConfig>,
    pub(crate) header: Arc<Header>,
    pub(crate) queue: Arc<VecDeque<Arc<InputQueued>>>,
    pub(crate) queue_held: bool,
    /// Deliveries that came before any call waited for them, oldest first.
    pub(crate) early_deliveries: Arc<Vec<Arc<WaitDelivery>>>,
    pub(crate) has_had_input: bool,
    pub(crate) owner: Option<Arc<str>>,
    /// The start of the first input, for lists.
    pub(crate) title: Arc<str>,
    /// The latest turn, which stays here after it has ended.
    pub(crate) turn: Option<Turn>,
    /// The open step. There is one only while a turn is open.
    pub(crate) step: Option<Step>,
    pub(crate) surface: Surface,
    pub(crate) spent: Spent,
    /// The type of the first record that this release neither knows nor may ignore.
    pub(crate) unknown: Option<String>,
}

/// The time of a log's last record. Logs that differ only in their times have equal states.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct LastTime(pub(crate) u64);

impl PartialEq for LastTime {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl State {
    /// Folds a whole log. `see` gets each record once, with the state just before it.
    ///
    /// # Errors
    ///
    /// [`SessionError::Rejected`] for the first record that breaks the grammar.
    pub fn fold(
        records: &[Record],
        mut see: impl FnMut(&State, &Record),
    ) -> Result<State, SessionError> {
        let mut state = State::default();
        for (index, record) in records.iter().enumerate() {
            see(&state, record);
            state.apply(record)?;
            // Done at each rewind and not once at the end, so that `see` gets true surfaces.
            if let Some(empty) = state.refold() {
                state = empty;
                for earlier in &records[..=index] {
                    state.apply(earlier)?;
                }
            }
        }
        Ok(state)
    }

    /// If the log must be folded once more, the empty state to fold it into.
    ///
    /// After a rewind the surface is out of date, since nothing in memory holds the older one. The
    /// state that this returns knows of the rewinds, and leaves out what they undo.
    pub fn refold(&self) -> Option<State> {
        let surface = self.surface.refold()?;
        Some(State { surface, ..State::default() })
    }

    /// The `seq` of the last record, or 0.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// The time of the last record, in milliseconds since 1970, or 0.
    pub fn time(&self) -> u64 {
        self.time.0
    }

    /// The first record.
    pub fn start(&self) -> Option<&SessionStart> {
        self.start.as_deref()
    }

    /// Whether another session started this one.
    pub fn is_subagent(&self) -> bool {
        self.start().is_some_and(|start| start.parent.is_some())
    }

    /// Whose session it is: the [owner](InputQueued::owner) that its first input named.
    pub fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    /// Whether an input that names this `owner` would be taken: the session is theirs, or has had
    /// no input yet.
    pub(crate) fn is_open_to(&self, owner: &str) -> bool {
        !self.has_had_input || self.owner() == Some(owner)
    }

    /// The settings in force.
    pub fn config(&self) -> &SessionConfig {
        &self.config
    }

    /// The header of the latest request.
    pub fn header(&self) -> &Arc<Header> {
        &self.header
    }

    /// The input that no step has claimed, oldest first.
    pub fn queue(&self) -> impl ExactSizeIterator<Item = &InputQueued> {
        self.queue.iter().map(Arc::as_ref)
    }

    /// Whether an interrupt came after the last input. The queue then waits for new input or a
    /// resume, since whoever stops an agent does not want it to start again.
    pub fn queue_held(&self) -> bool {
        self.queue_held
    }

    /// The latest turn, open or ended.
    pub fn last_turn(&self) -> Option<&Turn> {
        self.turn.as_ref()
    }

    /// The open turn.
    pub fn turn(&self) -> Option<&Turn> {
        self.turn.as_ref().filter(|turn| turn.end.is_none())
    }

    /// The request to stop the open turn.
    pub fn cancel(&self) -> Option<&TurnCancel> {
        self.turn()?.cancel.as_deref()
    }

    /// The open step.
    pub fn step(&self) -> Option<&Step> {
        self.step.as_ref()
    }

    /// The approvals that no one has answered, with those inside subagents.
    pub fn waiting(&self) -> Vec<ApprovalRequest> {
        let Some(step) = &self.step else { return Vec::new() };
        step.calls.iter().flat_map(|call| call.undecided()).cloned().collect()
    }

    /// All that the open turn's calls wait for: approvals, deliveries, answers and timers. A turn
    /// that is cancelled waits for nothing.
    pub fn awaited(&self) -> Vec<Awaited> {
        match &self.step {
            Some(step) if self.cancel().is_none() => {
                step.open_calls().flat_map(|call| call.awaited()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The earliest deadline of what is [awaited](Self::awaited), in milliseconds since 1970.
    pub fn deadline(&self) -> Option<u64> {
        self.awaited().iter().filter_map(Awaited::deadline).min()
    }

    /// Whether a turn is open and can go no further until something comes from outside.
    pub fn is_suspended(&self) -> bool {
        let Some(step) = &self.step else { return false };
        let any_call_is = |status| step.calls.iter().any(|call| call.status() == status);
        self.cancel().is_none()
            && any_call_is(CallStatus::Waiting)
            && !any_call_is(CallStatus::Ready)
    }

    /// What the model sees, with each entry's place in the log.
    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    /// What the model sees. A reply and its results join it when their step ends, so every call in
    /// it always has exactly one result.
    pub fn derive_messages(&self) -> History {
        self.surface.messages().clone()
    }

    /// The request that the log stands for at this point.
    pub fn request(&self) -> Request {
        let conversation = self.derive_messages();
        let messages = match &self.step {
            // A new list, since adding to a clone would take the place of the surface's next message.
            Some(step) if !step.context.is_empty() => {
                let earlier = (0..conversation.len()).filter_map(|index| conversation.get(index));
                earlier.chain(&step.context).cloned().collect()
            }
            _ => conversation,
        };
        Request::new(self.header.clone(), messages)
    }

    /// What the whole session has spent.
    pub fn spent(&self) -> Spent {
        self.spent
    }

    /// Checks that this release understands the log well enough to append to it.
    ///
    /// # Errors
    ///
    /// [`SessionError::UnknownEvent`] if the log holds an [`Unknown`](crate::Unknown) event that is
    /// not marked as ignorable. The rest of the state is then as it was just before that event.
    pub fn check_known(&self) -> Result<(), SessionError> {
        match &self.unknown {
            Some(kind) => Err(SessionError::UnknownEvent(kind.clone())),
            None => Ok(()),
        }
    }
}
