//! What comes of a call.

use crate::ToolOutcome;
use minidsh_llm_api::Usage;
use minidsh_message::Block;
use minidsh_session_api::Wait;
use serde_json::{Map, Value};

/// Any error, or a string. When a tool returns one, the model sees its text.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What comes of a call.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolOutput {
    /// How it went.
    pub outcome: ToolOutcome,
    /// The text that the model sees.
    pub text: String,
    /// What the model sees after the text, such as images.
    pub attachments: Vec<Block>,
    /// Facts for people and programs. The model never sees them. Front ends show those that
    /// [`meta`](crate::meta) names.
    pub meta: Map<String, Value>,
    /// Tokens that the tool spent.
    pub usage: Usage,
    /// Set if this is no result yet: the tool waits, and will be called again.
    pub waits_for: Option<Wait>,
}

impl ToolOutput {
    /// An output with any outcome.
    pub fn new(outcome: ToolOutcome, text: impl Into<String>) -> Self {
        ToolOutput {
            outcome,
            text: text.into(),
            attachments: Vec::new(),
            meta: Map::new(),
            usage: Usage::default(),
            waits_for: None,
        }
    }

    /// Success.
    pub fn ok(text: impl Into<String>) -> Self {
        Self::new(ToolOutcome::Ok, text)
    }

    /// A failure that the model can act on.
    pub fn error(text: impl Into<String>) -> Self {
        Self::new(ToolOutcome::Error, text)
    }

    /// A refusal, which reads `Permission denied: ` and the reason.
    pub fn denied(reason: impl std::fmt::Display) -> Self {
        Self::new(ToolOutcome::Denied, format!("Permission denied: {reason}"))
    }

    /// Suspends the turn until what the tool waits for has come. The tool is then called again.
    ///
    /// That needs a session, and a tool whose [effect](crate::Tool::effect) lets it run again.
    /// Anywhere else this output is an error that tells the model so.
    pub fn suspended(waits_for: Wait) -> Self {
        ToolOutput {
            waits_for: Some(waits_for),
            ..Self::error("The tool has to wait, which it cannot do here.")
        }
    }

    /// Adds an image or another block after the text.
    #[must_use]
    pub fn with_attachment(mut self, block: Block) -> Self {
        self.attachments.push(block);
        self
    }

    /// Adds a fact that the model does not see.
    #[must_use]
    pub fn with_meta(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.meta.insert(key.into(), value.into());
        self
    }
}
