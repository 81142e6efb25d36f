//! A message of the client's, as a prompt.
//!
//! A part that cannot be used is skipped, and is no error. The client would send it again with every
//! later run.

use super::input::Ignored;
use crate::commands::media_block;
use minidsh_host::Command;
use minidsh_host::message::{Block, Content};
use serde::Deserialize;
use serde_json::Value;
use std::fmt::Display;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
pub(super) struct Message {
    pub(super) id: String,
    pub(super) role: String,
    /// A text, or a list of parts.
    #[serde(default)]
    content: Value,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Part {
    Text { text: String },
    Image { source: Source },
    Document { source: Source },
}

/// The server fetches no URL on a caller's word, and tells the type by the bytes.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Source {
    Data { value: String },
}

impl Message {
    pub(super) fn is_from_user(&self) -> bool {
        self.role == "user"
    }

    /// None if it has parts, and nothing of them can be used.
    pub(super) fn to_prompt(&self, ignored: &mut Vec<Ignored>) -> Option<Command> {
        let Value::Array(parts) = &self.content else {
            let text = self.content.as_str().unwrap_or_default();
            return Some(self.prompt(text.into()));
        };
        let (text, files) = self.usable_parts(parts, ignored);

        if !files.is_empty() {
            let mut content = Content::from(text.as_str());
            for file in files {
                content = content.with(file);
            }
            let with_files = self.prompt(content);
            match with_files.validate() {
                Ok(()) => return Some(with_files),
                Err(why) => ignored.push(self.ignored_part(&why)),
            }
        }
        if text.trim().is_empty() { None } else { Some(self.prompt(text.into())) }
    }

    pub(super) fn ignored_part(&self, why: &dyn Display) -> Ignored {
        Ignored::new("part", format!("a part of message {}: {why}", self.id))
    }

    /// The text of `parts`, and their files.
    fn usable_parts(&self, parts: &[Value], ignored: &mut Vec<Ignored>) -> (String, Vec<Block>) {
        let mut texts = Vec::new();
        let mut files = Vec::new();
        for part in parts {
            match Part::deserialize(part) {
                Ok(Part::Text { text }) => texts.push(text),
                Ok(Part::Image { source } | Part::Document { source }) => {
                    let Source::Data { value } = source;
                    match media_block(value, None) {
                        Ok(file) => files.push(file),
                        Err(why) => ignored.push(self.ignored_part(&why)),
                    }
                }
                Err(why) => ignored.push(self.ignored_part(&why)),
            }
        }
        (texts.join("\n"), files)
    }

    fn prompt(&self, content: Content) -> Command {
        Command::prompt(content).with_id(&self.id)
    }
}
