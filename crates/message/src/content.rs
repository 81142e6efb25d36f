//! Text, and the parts of a message that are more than text.

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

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
    /// A block written by a later release. It is kept whole, and sent to no model.
    #[non_exhaustive]
    #[serde(untagged, deserialize_with = "unambiguous")]
    Unknown(Value),
}

/// Refuses a block that repeats a field, which would be unknown now and known once written again.
fn unambiguous<'de, D: Deserializer<'de>>(block: D) -> Result<Value, D::Error> {
    struct Fields;
    impl<'de> Visitor<'de> for Fields {
        type Value = Value;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut given: A) -> Result<Value, A::Error> {
            let mut fields = Map::new();
            while let Some((name, value)) = given.next_entry()? {
                if fields.insert(name, value).is_some() {
                    return Err(A::Error::custom("a block repeats a field"));
                }
            }
            Ok(fields.into())
        }
    }
    block.deserialize_map(Fields)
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
        if self.blocks.is_empty() && !self.text.is_empty() {
            self.blocks.push(Block::text(self.text));
        }
        self.blocks.push(block);
        self.blocks.into()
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
        let (mut text, mut plain) = (String::new(), true);
        for block in &blocks {
            match block {
                Block::Text { text: part } => text.push_str(part),
                Block::Call { data: Value::Null } => {}
                _ => plain = false,
            }
        }
        Content { text, blocks: if plain { Vec::new() } else { blocks } }
    }
}
