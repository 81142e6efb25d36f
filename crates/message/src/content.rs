//! Text, and the parts of a message that are more than text.

use crate::media;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;

/// One part of a message.
///
/// A `data` of type [`Value`] is in the provider's own format, and only its adapter reads it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Block {
    /// Text.
    #[non_exhaustive]
    Text {
        /// The text.
        text: String,
    },
    /// An image.
    #[non_exhaustive]
    Image {
        /// Such as `image/png`.
        media_type: String,
        /// The file's bytes in base64.
        data: String,
    },
    /// The model's reasoning.
    #[non_exhaustive]
    Reasoning {
        /// The part that people can read, which may be empty.
        text: String,
        /// Its signature or encrypted form.
        #[serde(default, skip_serializing_if = "Value::is_null")]
        data: Value,
    },
    /// The place of the message's next tool call among its blocks.
    #[non_exhaustive]
    Call {
        /// What the provider attached to the call.
        #[serde(default, skip_serializing_if = "Value::is_null")]
        data: Value,
    },
    /// A block that means something only to the provider, such as a search that it ran itself.
    #[non_exhaustive]
    Provider {
        /// The block as it came.
        data: Value,
    },
    /// A document, such as a PDF.
    #[non_exhaustive]
    Document {
        /// What the model is told that it is called.
        name: String,
        /// Such as `application/pdf`.
        media_type: String,
        /// The file's bytes in base64.
        data: String,
    },
    /// A block written by a later release. It is kept whole, and sent to no model.
    #[non_exhaustive]
    #[serde(untagged, deserialize_with = "deserialize_unknown")]
    Unknown(Value),
}

/// Reads a block that fits no known variant.
///
/// A known block that repeats a field fits none either. It is refused: kept as unknown, it would be
/// written without the repeat, and be read back as another block.
fn deserialize_unknown<'de, D: Deserializer<'de>>(block: D) -> Result<Value, D::Error> {
    block.deserialize_map(UniqueFields)
}

struct UniqueFields;

impl<'de> Visitor<'de> for UniqueFields {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((name, value)) = entries.next_entry()? {
            let earlier = fields.insert(name, value);
            if earlier.is_some() {
                return Err(A::Error::custom("a block repeats a field"));
            }
        }
        Ok(Value::Object(fields))
    }
}

impl Block {
    /// A text block.
    pub fn text(text: impl Into<String>) -> Self {
        Block::Text { text: text.into() }
    }

    /// An image block, from the file's bytes in base64.
    pub fn image(media_type: impl Into<String>, base64: impl Into<String>) -> Self {
        Block::Image { media_type: media_type.into(), data: base64.into() }
    }

    /// A PDF of this `name`, from the file's bytes in base64.
    pub fn pdf(name: impl Into<String>, base64: impl Into<String>) -> Self {
        Block::Document { name: name.into(), media_type: media::PDF.into(), data: base64.into() }
    }

    /// Whether it is an image or a document.
    pub fn is_media(&self) -> bool {
        matches!(self, Block::Image { .. } | Block::Document { .. })
    }

    /// A reasoning block. `data` is null if the provider did not sign it.
    pub fn reasoning(text: impl Into<String>, data: Value) -> Self {
        Block::Reasoning { text: text.into(), data }
    }

    /// The place of a call. `data` is null if the provider attached nothing.
    pub fn call(data: Value) -> Self {
        Block::Call { data }
    }

    /// A block in the provider's own format.
    pub fn provider(data: Value) -> Self {
        Block::Provider { data }
    }
}

/// What is said: made from a string, or from blocks.
///
/// ```
/// use minidsh_message::{Block, Content};
///
/// let question = Content::from("What is this?");
/// assert!(question.blocks.is_empty());
///
/// let with_image = question.with(Block::image("image/png", "iVBORw0KGgo="));
/// assert_eq!(with_image.text, "What is this?");
/// assert_eq!(with_image.blocks.len(), 2);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Content {
    /// All the text.
    pub text: String,
    /// Empty when the text is the whole. Otherwise all the parts, text included.
    pub blocks: Vec<Block>,
}

impl Content {
    /// Adds a block, such as an image, at the end.
    #[must_use]
    pub fn with(mut self, block: Block) -> Self {
        // Once there are blocks they are the whole, so the text must be among them.
        if self.blocks.is_empty() && !self.text.is_empty() {
            self.blocks.push(Block::text(self.text));
        }
        self.blocks.push(block);
        Content::from(self.blocks)
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Content { text, blocks: Vec::new() }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Content {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<Vec<Block>> for Content {
    fn from(blocks: Vec<Block>) -> Self {
        let mut text = String::new();
        let mut needs_blocks = false;
        for block in &blocks {
            match block {
                Block::Text { text: part } => text.push_str(part),
                // A bare place for a call holds nothing that the message's calls do not.
                Block::Call { data: Value::Null } => {}
                _ => needs_blocks = true,
            }
        }
        if needs_blocks { Content { text, blocks } } else { Content::from(text) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn image() -> Block {
        Block::image("image/png", "AAAA")
    }

    #[test]
    fn blocks_are_kept_only_if_they_hold_more_than_text() {
        let cases = [
            ("text", Block::text(""), false),
            ("a bare call", Block::call(Value::Null), false),
            ("a signed call", Block::call(json!("signature")), true),
            ("an image", image(), true),
            ("reasoning", Block::reasoning("hmm", Value::Null), true),
            ("a provider's block", Block::provider(json!({})), true),
        ];
        for (name, middle, are_kept) in cases {
            let blocks = vec![Block::text("a"), middle, Block::text("b")];
            let content = Content::from(blocks.clone());
            assert_eq!(content.text, "ab", "{name}");
            assert_eq!(content.blocks, if are_kept { blocks } else { Vec::new() }, "{name}");
        }
    }

    #[test]
    fn added_blocks_follow_the_text() {
        let content = Content::from("Look:").with(image()).with(image());
        assert_eq!(content.blocks, [Block::text("Look:"), image(), image()]);
        assert_eq!(Content::default().with(image()).blocks, [image()]);
    }

    #[test]
    fn a_block_of_a_later_release_is_written_as_it_was_read() {
        let line = r#"{"type":"video","url":"a.mp4","seconds":3}"#;
        let block: Block = serde_json::from_str(line).unwrap();
        assert!(matches!(block, Block::Unknown(_)), "{block:?}");
        assert_eq!(serde_json::to_string(&block).unwrap(), line);
    }

    #[test]
    fn a_block_that_repeats_a_field_or_is_no_object_is_refused() {
        for line in [r#"{"type":"text","text":"a","text":"b"}"#, "7"] {
            assert!(serde_json::from_str::<Block>(line).is_err(), "{line}");
        }
    }
}
