//! What is said to an agent, and the records that it becomes.

use crate::AgentError;
use minidsh_message::{Block, Content};
use minidsh_session_api::{Delivery, EndReason, Event, InputQueued, State, TurnCancel, USER};
use serde_json::Value;

/// What is said to an agent. A string, or any [`Content`], converts to one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Input {
    content: Content,
    id: Option<String>,
    source: Option<String>,
    output_schema: Option<Value>,
    sender: Option<Value>,
    owner: Option<String>,
}

impl Input {
    /// An input from the user.
    pub fn new(content: impl Into<Content>) -> Self {
        Input { content: content.into(), ..Self::default() }
    }

    /// Adds an image or another block after what is there.
    #[must_use]
    pub fn with_block(self, block: Block) -> Self {
        Input { content: self.content.with(block), ..self }
    }

    /// Makes sending it twice safe: a session ignores an id that it has seen.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Input { id: Some(id.into()), ..self }
    }

    /// Says that a plugin of this name speaks, not the user.
    #[must_use]
    pub fn with_source(self, source: impl Into<String>) -> Self {
        Input { source: Some(source.into()), ..self }
    }

    /// Asks the provider for an answer that follows this JSON Schema.
    #[must_use]
    pub fn with_output_schema(self, schema: Value) -> Self {
        Input { output_schema: Some(schema), ..self }
    }

    /// Says who sends it: a name, or up to 4 KiB of JSON. It is logged, and the model never sees it.
    ///
    /// Tools and guards get it from `Call::sender`, in the turn that takes this input and in that
    /// turn's subagents. A turn never takes the inputs of two senders.
    #[must_use]
    pub fn with_sender(self, sender: impl Into<Value>) -> Self {
        Input { sender: Some(sender.into()), ..self }
    }

    /// Says whose session this must be, such as a tenant. A session belongs to the owner of its
    /// first input, and refuses an input that names another.
    #[must_use]
    pub fn with_owner(self, owner: impl Into<String>) -> Self {
        Input { owner: Some(owner.into()), ..self }
    }

    /// A later input of the same request, such as a correction. It has the same sender and owner,
    /// and an id made from this one's and `number`, so that repeating the request repeats nothing.
    #[must_use]
    pub fn sequel(&self, number: usize, content: impl Into<Content>) -> Input {
        Input {
            id: self.id.as_ref().map(|id| format!("{id}#{number}")),
            sender: self.sender.clone(),
            owner: self.owner.clone(),
            ..Input::new(content)
        }
    }

    pub(crate) fn check_not_blank(&self) -> Result<(), AgentError> {
        if self.content.text.trim().is_empty() && self.content.blocks.is_empty() {
            return Err(AgentError::EmptyInput);
        }
        Ok(())
    }

    /// The batch that queues this input at the end of the log in `state`.
    pub(crate) fn into_batch(self, state: &State, delivery: Delivery) -> Vec<Event> {
        vec![self.into_queued(default_id(state, &[]), delivery).into()]
    }

    /// The batch that interrupts the open turn, and queues this input for the next.
    pub(crate) fn into_interrupting_batch(self, state: &State) -> Vec<Event> {
        let mut cancel = TurnCancel::new(USER, EndReason::Interrupted);
        let default_id = default_id(state, &[cancel.clone().into()]);
        let queued = self.into_queued(default_id.clone(), Delivery::NextTurn);
        // An id of the sender's goes on the cancel too. If the input is sent again, the session
        // then leaves out both, so that the input does not interrupt its own turn.
        if queued.id != default_id {
            cancel.id = Some(queued.id.clone());
        }
        vec![cancel.into(), queued.into()]
    }

    fn into_queued(self, default_id: String, delivery: Delivery) -> InputQueued {
        InputQueued::new(self.id.unwrap_or(default_id), self.content.text, delivery)
            .blocks(self.content.blocks)
            .source(self.source)
            .output_schema(self.output_schema)
            .sender(self.sender)
            .owner(self.owner)
    }
}

/// An input without an id is named after its place in the log, which is behind the records of
/// `state` and those `earlier_in_batch`. A batch is chosen and appended under one lock, so nothing
/// else can take that place.
fn default_id(state: &State, earlier_in_batch: &[Event]) -> String {
    let records_before = state.seq() + earlier_in_batch.len() as u64;
    InputQueued::id_at(records_before + 1)
}

impl<T: Into<Content>> From<T> for Input {
    fn from(content: T) -> Self {
        Input::new(content)
    }
}
