//! Writing the conversation.
//!
//! It is a list of *contents*, each with a role and a list of parts. Neighbouring messages of one kind
//! become one content, so the last is left open until the request is sent.

use crate::settings::is_before_gemini_3;
use crate::stream::SIGNATURE;
use minidsh_llm_api::ModelConfig;
use minidsh_llm_http::{BytesMut, Renderer, not_blank, parts, valid_name, write_item};
use minidsh_message::{Block, Message, Role, ToolCall};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::ops::Range;

/// Gemini refuses a reply whose first call has no signature, and documents this for one it did not write.
const STAND_IN_SIGNATURE: &str = "skip_thought_signature_validator";

/// Closes the parts, and the content.
const END_OF_CONTENT: &str = "]}";
/// Closes the contents, and the body.
const END_OF_BODY: &str = "]}";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    User,
    Model,
    /// They have the user's role, but must stand apart from what the user says.
    Results,
}

pub(crate) struct ContentsRenderer {
    takes_media_in_results: bool,
    /// For a model that takes none in a result, until the reply's last result is written.
    waiting_media: Vec<Value>,
    /// It is `None` before the first content.
    open_content: Option<Kind>,
    /// For each call that has no result yet, by our id: the fields by which a result names it.
    open_calls: HashMap<String, Value>,
}

impl Renderer for ContentsRenderer {
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        match message.role {
            Role::Assistant => {
                let parts = self.reply_parts(message, own);
                self.write_parts(out, Kind::Model, &parts);
            }
            Role::Tool => {
                let part = self.result_part(message);
                self.write_parts(out, Kind::Results, &[part]);
                // Nothing may stand among the results of one reply.
                if self.open_calls.is_empty() {
                    let media = std::mem::take(&mut self.waiting_media);
                    self.write_parts(out, Kind::User, &media);
                }
            }
            Role::User | Role::System => self.write_parts(out, Kind::User, &user_parts(message)),
        }
    }

    fn close(&self, written: usize) -> Vec<(Range<usize>, Vec<u8>)> {
        vec![(written..written, format!("{END_OF_CONTENT}{END_OF_BODY}").into())]
    }
}

impl ContentsRenderer {
    pub(crate) fn new(model: &ModelConfig) -> Self {
        ContentsRenderer {
            takes_media_in_results: !is_before_gemini_3(model),
            waiting_media: Vec::new(),
            open_content: None,
            open_calls: HashMap::new(),
        }
    }

    fn write_parts(&mut self, out: &mut BytesMut, kind: Kind, parts: &[Value]) {
        // A content may not be empty.
        if parts.is_empty() {
            return;
        }
        if self.open_content != Some(kind) {
            if self.open_content.is_some() {
                out.extend_from_slice(format!("{END_OF_CONTENT},").as_bytes());
            }
            let role = if kind == Kind::Model { "model" } else { "user" };
            out.extend_from_slice(format!(r#"{{"role":"{role}","parts":["#).as_bytes());
            self.open_content = Some(kind);
        }
        for part in parts {
            write_item(out, part);
        }
    }

    fn reply_parts(&mut self, message: &Message, own: bool) -> Vec<Value> {
        let mut written: Vec<Value> = Vec::new();
        for (block, call) in parts(message, own) {
            match (block.into_owned(), call) {
                (Block::Call { data, .. }, Some(call)) => {
                    let mut part = self.call_part(call, own);
                    let is_first = written.iter().all(|part| part.get("functionCall").is_none());
                    if let Some(signature) = data.get(SIGNATURE) {
                        part[SIGNATURE] = signature.clone();
                    } else if is_first {
                        part[SIGNATURE] = STAND_IN_SIGNATURE.into();
                    }
                    written.push(part);
                }
                (Block::Text { text, .. }, _) => written.push(json!({"text": text})),
                // A thought is only a summary for people, unless it is signed.
                (Block::Reasoning { text, data, .. }, _) if data[SIGNATURE].is_string() => {
                    written
                        .push(json!({"text": text, "thought": true, SIGNATURE: data[SIGNATURE]}));
                }
                (Block::Provider { data, .. }, _) => put_back(data, &mut written),
                _ => {}
            }
        }
        written
    }

    fn call_part(&mut self, call: &ToolCall, own: bool) -> Value {
        let mut naming = json!({"name": valid_name(&call.name)});
        // Gemini pairs results with calls by their order, and also by id where it has given one.
        if own && let Some(id) = &call.provider_id {
            naming["id"] = id.as_str().into();
        }
        self.open_calls.insert(call.id.clone(), naming.clone());
        naming["args"] = call.arguments.clone();
        json!({"functionCall": naming})
    }

    fn result_part(&mut self, message: &Message) -> Value {
        let call = message.tool_call_id.as_deref().and_then(|id| self.open_calls.remove(id));
        let mut result = call.unwrap_or_else(|| json!({"name": valid_name("")}));
        let key = if message.is_error { "error" } else { "output" };
        result["response"] = json!({key: not_blank(&message.content)});

        let media = message.blocks.iter().filter_map(media_part);
        if !self.takes_media_in_results {
            self.waiting_media.extend(media);
        } else if message.has_media() {
            result["parts"] = media.collect();
        }
        json!({"functionResponse": result})
    }
}

/// Adds a part that only Gemini understands. A bare signature belongs to the text before it.
fn put_back(part: Value, written: &mut Vec<Value>) {
    let Value::Object(fields) = &part else { return };
    if fields.keys().any(|key| key != SIGNATURE) {
        written.push(part);
    } else if let Some(last) = written.last_mut().filter(|last| last["text"].is_string()) {
        last[SIGNATURE] = part[SIGNATURE].clone();
    }
}

/// There is always at least one.
fn user_parts(message: &Message) -> Vec<Value> {
    if !message.has_media() {
        return vec![json!({"text": not_blank(&message.content)})];
    }
    let mut written = Vec::new();
    for (block, _) in parts(message, false) {
        match &*block {
            Block::Text { text, .. } => written.push(json!({"text": text})),
            other => written.extend(media_part(other)),
        }
    }
    written
}

fn media_part(block: &Block) -> Option<Value> {
    match block {
        Block::Image { media_type, data, .. } | Block::Document { media_type, data, .. } => {
            Some(json!({"inlineData": {"mimeType": media_type, "data": data}}))
        }
        _ => None,
    }
}
