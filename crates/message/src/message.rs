//! One entry of a conversation.

use crate::{Block, Content, ToolCall};
use serde::{Deserialize, Serialize};

/// Who speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The instructions.
    System,
    /// The user, or a plugin on their side of the conversation.
    User,
    /// The model.
    Assistant,
    /// A tool, answering a call.
    Tool,
}

/// The model that wrote a reply. Its reasoning and signatures go back to it and to no other.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The name under which its adapter is registered.
    pub provider: String,
    /// The name by which it was asked for.
    pub model: String,
}

impl Origin {
    /// Names a model.
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Origin { provider: provider.into(), model: model.into() }
    }
}

/// One entry of a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// The text.
    pub content: String,
    /// Empty when the text and the calls are the whole message. Otherwise all its parts, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Block>,
    /// The tools that the model asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool message answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// Whether a tool message reports anything but success.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// The model that wrote an assistant message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

impl Message {
    /// A message in any role.
    pub fn new(role: Role, content: impl Into<Content>) -> Self {
        let Content { text, blocks } = content.into();
        Message {
            role,
            content: text,
            blocks,
            tool_calls: Vec::new(),
            tool_call_id: None,
            is_error: false,
            origin: None,
        }
    }

    /// The instructions.
    pub fn system(content: impl Into<Content>) -> Self {
        Self::new(Role::System, content)
    }

    /// What the user says.
    pub fn user(content: impl Into<Content>) -> Self {
        Self::new(Role::User, content)
    }

    /// What the model says.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self::new(Role::Assistant, content)
    }

    /// The result of the call `id`.
    pub fn tool(id: impl Into<String>, content: impl Into<Content>) -> Self {
        Message { tool_call_id: Some(id.into()), ..Self::new(Role::Tool, content) }
    }

    /// Adds a tool call.
    #[must_use]
    pub fn with_call(mut self, call: ToolCall) -> Self {
        self.tool_calls.push(call);
        self
    }

    /// Puts `text` in the place of all its text. Its other blocks stay where they are.
    pub fn replace_text(&mut self, text: impl Into<String>) {
        self.content = text.into();
        if self.blocks.is_empty() {
            return;
        }
        let is_text = |block: &Block| matches!(block, Block::Text { .. });
        let place = self.blocks.iter().position(is_text).unwrap_or(self.blocks.len());
        self.blocks.retain(|block| !is_text(block));
        if !self.content.is_empty() {
            self.blocks.insert(place, Block::text(&self.content));
        }
    }

    /// Whether any block is an image.
    pub fn has_images(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block, Block::Image { .. }))
    }

    /// Whether any block is an image or a document.
    pub fn has_media(&self) -> bool {
        self.blocks.iter().any(Block::is_media)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_message_is_written_without_its_unset_fields_and_read_back() {
        let call = ToolCall::new("c", "look", json!({}));
        let cases = [
            (Message::system("a"), json!({"role": "system", "content": "a"})),
            (Message::user("a"), json!({"role": "user", "content": "a"})),
            (Message::tool("c", "a"), json!({"role": "tool", "content": "a", "tool_call_id": "c"})),
            (
                Message::assistant("a").with_call(call),
                json!({
                    "role": "assistant",
                    "content": "a",
                    "tool_calls": [{"id": "c", "name": "look", "arguments": {}}],
                }),
            ),
        ];
        for (message, written) in cases {
            assert_eq!(json!(message), written);
            assert_eq!(serde_json::from_value::<Message>(written).unwrap(), message);
        }
    }

    #[test]
    fn only_an_image_block_counts_as_an_image() {
        assert!(Message::user(vec![Block::image("image/png", "AAAA")]).has_images());
        assert!(!Message::user(vec![Block::provider(json!({}))]).has_images());
    }
}
