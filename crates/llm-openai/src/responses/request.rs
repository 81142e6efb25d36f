//! Writing the conversation.

use crate::conventions::data_url;
use crate::field::text;
use minidsh_llm_http::{
    BytesMut, CallIds, IdForm, Renderer, not_blank, parts, valid_name, write_item,
};
use minidsh_message::{Block, Message, Role, ToolCall};
use serde_json::{Value, json};
use std::collections::HashSet;

#[derive(Default)]
pub(super) struct ResponsesRenderer {
    call_ids: CallIds,
    /// The ids of the items so far, which are not those of calls. None is sent twice.
    item_ids: HashSet<Box<str>>,
}

impl Renderer for ResponsesRenderer {
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        match message.role {
            Role::Assistant => self.write_reply(out, message, own),
            Role::Tool => self.write_result(out, message),
            Role::User | Role::System => {
                write_item(out, &json!({"role": message.role, "content": content(message)}));
            }
        }
    }
}

impl ResponsesRenderer {
    fn write_reply(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        let mut items = self.reply_items(message, own);

        // OpenAI refuses reasoning without the item that it led to, and that item's id without it.
        while items.last().is_some_and(is_reasoning) {
            items.pop();
        }
        let has_reasoning = items.iter().any(is_reasoning);

        for mut item in items {
            let id_is_optional = matches!(text(&item["type"]), "message" | "function_call");
            let wants_id = has_reasoning || !id_is_optional;
            let keeps_id = wants_id && self.claim_item_id(text(&item["id"]));
            if let Value::Object(fields) = &mut item {
                fields.retain(|key, value| !value.is_null() && (keeps_id || key != "id"));
            }
            if item["type"] == "message" {
                item = in_declared_form(item);
            }
            write_item(out, &item);
        }
    }

    /// The items of a reply, each with the id that it came with, or a null one.
    fn reply_items(&mut self, message: &Message, own: bool) -> Vec<Value> {
        let mut items = Vec::new();
        // A message's id and phase are kept in a block of their own, before its text.
        let mut about_next_text = Value::Null;
        for (block, call) in parts(message, own) {
            match (block.into_owned(), call) {
                (Block::Reasoning { data, .. }, _) if is_encrypted(&data) => items.push(data),
                (Block::Provider { data, .. }, _) if data["type"] == "message" => {
                    about_next_text = data;
                }
                (Block::Provider { data, .. }, _) if data["type"].is_string() => items.push(data),
                (Block::Text { text, .. }, _) => {
                    items.push(message_item(&text, &about_next_text.take()));
                }
                (Block::Call { data, .. }, Some(call)) => items.push(self.call_item(call, &data)),
                _ => {}
            }
        }
        items
    }

    fn call_item(&mut self, call: &ToolCall, attached: &Value) -> Value {
        json!({
            "type": "function_call",
            "id": attached["id"],
            "call_id": self.call_ids.assign(call, IdForm::Word),
            "name": valid_name(&call.name),
            "arguments": call.arguments.to_string(),
        })
    }

    /// Whether `id` is valid and was still free.
    fn claim_item_id(&mut self, id: &str) -> bool {
        IdForm::Word.accepts(id) && self.item_ids.insert(id.into())
    }

    fn write_result(&mut self, out: &mut BytesMut, message: &Message) {
        let id = self.call_ids.answer(message.tool_call_id.as_deref());
        let output = content(message);
        write_item(out, &json!({"type": "function_call_output", "call_id": id, "output": output}));
    }
}

fn is_reasoning(item: &Value) -> bool {
    item["type"] == "reasoning"
}

/// With nothing stored at the provider, reasoning without its encrypted content names nothing.
fn is_encrypted(reasoning: &Value) -> bool {
    !text(&reasoning["encrypted_content"]).is_empty()
}

/// The protocol has two forms for a reply's message: with an id and a status, or with plain text.
fn in_declared_form(mut message: Value) -> Value {
    if message.get("id").is_some() {
        message["status"] = "completed".into();
    } else {
        message["content"] = message["content"][0]["text"].take();
    }
    message
}

fn message_item(text: &str, about: &Value) -> Value {
    json!({
        "type": "message",
        "role": "assistant",
        "id": about["id"],
        "phase": about["phase"],
        "content": [{"type": "output_text", "text": text, "annotations": []}],
    })
}

/// What a user message or a result says: a string, or a list of parts if it has images or documents.
fn content(message: &Message) -> Value {
    if !message.has_media() {
        return not_blank(&message.content).into();
    }
    let mut content = Vec::new();
    for (block, _) in parts(message, false) {
        match &*block {
            Block::Text { text, .. } => content.push(json!({"type": "input_text", "text": text})),
            Block::Image { media_type, data, .. } => {
                let url = data_url(media_type, data);
                content.push(json!({"type": "input_image", "image_url": url, "detail": "auto"}));
            }
            Block::Document { name, media_type, data, .. } => {
                let url = data_url(media_type, data);
                content.push(json!({"type": "input_file", "filename": name, "file_data": url}));
            }
            _ => {}
        }
    }
    content.into()
}
