//! Writing the conversation.

use super::{reasoning, settings};
use crate::conventions::data_url;
use crate::presets::{Preset, Reasoning};
use minidsh_llm_api::Header;
use minidsh_llm_http::{
    BytesMut, CacheMarks, CallIds, Renderer, not_blank, parts, valid_name, write_item,
};
use minidsh_message::{Block, Message, Role, ToolCall};
use serde_json::{Value, json};
use std::ops::Range;

pub(super) struct ChatRenderer {
    preset: Preset,
    ids: CallIds,
    /// A tool message takes no images or documents, so they wait for a user message after the last result.
    waiting_media: Vec<Value>,
    /// Whether a user message or a result has come since the last reply.
    unanswered: bool,
    marks: CacheMarks,
}

impl ChatRenderer {
    pub(super) fn begin(out: &mut BytesMut, header: &Header, preset: Preset) -> Self {
        let preset = preset.for_model(&header.model);
        settings::write(out, header, preset);
        let mut renderer = ChatRenderer {
            preset,
            ids: CallIds::default(),
            waiting_media: Vec::new(),
            unanswered: false,
            marks: CacheMarks::default(),
        };
        let system = settings::system_prompt(header, preset);
        if !system.trim().is_empty() {
            renderer.write_with_content(out, json!({"role": "system"}), system.into());
            renderer.marks.keep_latest_for_good();
        }
        renderer
    }

    /// Writes a message that is not the model's, with `content` as its last field.
    fn write_with_content(&mut self, out: &mut BytesMut, mut item: Value, content: Value) {
        if !self.preset.cache_marks {
            item["content"] = content;
            return write_item(out, &item);
        }
        // A mark goes inside a part, so even plain text must be one.
        item["content"] = match content {
            Value::String(text) => json!([{"type": "text", "text": text}]),
            parts => parts,
        };
        write_item(out, &item);
        self.marks.note_part_closing_at(out.len() - "}]}".len());
    }

    fn write_user(&mut self, out: &mut BytesMut, role: Role, content: Value) {
        if self.unanswered && self.preset.alternates {
            write_item(out, &json!({"role": "assistant", "content": "Noted."}));
        }
        self.write_with_content(out, json!({"role": role}), content);
        self.unanswered = true;
    }

    fn write_reply(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        let has_text = !message.content.trim().is_empty();
        // The protocol wants a text or a call.
        if !has_text && message.tool_calls.is_empty() {
            return;
        }
        let mut item = json!({"role": "assistant", "content": null});
        if has_text {
            item["content"] = message.content.as_str().into();
        }

        let returns_reasoning = self.preset.reasoning != Reasoning::Never;
        let mut calls = Vec::new();
        for (block, call) in parts(message, own) {
            match (&*block, call) {
                (Block::Reasoning { text, data, .. }, _) if returns_reasoning => {
                    reasoning::put_back(&mut item, text, data);
                }
                (Block::Call { data, .. }, Some(call)) => {
                    let is_first = calls.is_empty();
                    calls.push(self.call(call, data, is_first));
                }
                _ => {}
            }
        }
        if !calls.is_empty() {
            item["tool_calls"] = calls.into();
        }
        // DeepSeek refuses a reply without the field, even another model's.
        if self.preset.reasoning == Reasoning::Required && item.get("reasoning_content").is_none() {
            item["reasoning_content"] = "".into();
        }
        write_item(out, &item);
        self.unanswered = false;
        self.marks.note_reply();
    }

    /// `attached` is what the provider attached to the call, and is null for another model's.
    fn call(&mut self, call: &ToolCall, attached: &Value, is_first: bool) -> Value {
        let mut item = json!({
            "id": self.ids.assign(call, self.preset.ids),
            "type": "function",
            "function": {"name": valid_name(&call.name), "arguments": call.arguments.to_string()},
        });
        // Gemini signs the first call of a reply, and wants a signature there even if it made none.
        if let Some(signed) = attached.get("extra_content") {
            item["extra_content"] = signed.clone();
        } else if is_first && let Some(stand_in) = self.preset.foreign_signature {
            item["extra_content"] = json!({"google": {"thought_signature": stand_in}});
        }
        item
    }

    fn write_result(&mut self, out: &mut BytesMut, message: &Message) {
        let id = self.ids.answer(message.tool_call_id.as_deref());
        let content = not_blank(&message.content);
        self.write_with_content(out, json!({"role": "tool", "tool_call_id": id}), content.into());
        self.unanswered = true;

        if message.has_media() {
            let label = json!({"type": "text", "text": format!("From the tool call {id}:")});
            let media = content_parts(message).into_iter().filter(|part| part["type"] != "text");
            self.waiting_media.push(label);
            self.waiting_media.extend(media);
        }
        // Nothing may come between the results of one reply.
        if self.ids.all_answered() && !self.waiting_media.is_empty() {
            let media = std::mem::take(&mut self.waiting_media);
            self.write_user(out, Role::User, media.into());
        }
    }
}

impl Renderer for ChatRenderer {
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        match message.role {
            Role::Assistant => self.write_reply(out, message, own),
            Role::Tool => self.write_result(out, message),
            Role::User | Role::System => self.write_user(out, message.role, user_content(message)),
        }
    }

    fn close(&self, written: usize) -> Vec<(Range<usize>, Vec<u8>)> {
        let mut edits = self.marks.edits();
        edits.push((written..written, "]}".into()));
        edits
    }
}

/// A plain string where that will do, since not every server takes a list of parts.
fn user_content(message: &Message) -> Value {
    if message.has_media() {
        return content_parts(message).into();
    }
    not_blank(&message.content).into()
}

fn content_parts(message: &Message) -> Vec<Value> {
    let mut content = Vec::new();
    for (block, _) in parts(message, false) {
        match &*block {
            Block::Text { text, .. } => content.push(json!({"type": "text", "text": text})),
            Block::Image { media_type, data, .. } => {
                let url = data_url(media_type, data);
                content.push(json!({"type": "image_url", "image_url": {"url": url}}));
            }
            Block::Document { name, media_type, data, .. } => {
                let file = json!({"filename": name, "file_data": data_url(media_type, data)});
                content.push(json!({"type": "file", "file": file}));
            }
            _ => {}
        }
    }
    content
}
