//! What is said to an agent.

use minidsh_message::{Block, Content};
use minidsh_session_api::{Delivery, InputQueued};
use serde_json::Value;

/// What is said to an agent. A string, or any [`Content`], converts to one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Input {
    content: Content,
    id: Option<String>,
    source: Option<String>,
    output_schema: Option<Value>,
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

    pub(crate) fn is_blank(&self) -> bool {
        self.content.text.trim().is_empty() && self.content.blocks.is_empty()
    }

    pub(crate) fn queued(self, seq: u64, delivery: Delivery) -> InputQueued {
        let id = self.id.unwrap_or_else(|| InputQueued::id_at(seq));
        let queued = InputQueued::new(id, self.content.text, delivery).blocks(self.content.blocks);
        queued.source(self.source).output_schema(self.output_schema)
    }
}

impl<T: Into<Content>> From<T> for Input {
    fn from(content: T) -> Self {
        Input::new(content)
    }
}
