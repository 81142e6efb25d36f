//! Responses: writing the request.

use crate::{Endpoint, data_url, responses_stream::ResponsesDecoder, text};
use minidsh_llm_api::{ChunkStream, Header, LlmAdapter, Request, ToolChoice};
use minidsh_llm_http::{
    Body, BytesMut, CallIds, IdForm, Renderer, not_blank, open_body, parts, valid_name, write_item,
};
use minidsh_message::{Block, Message, Role};
use serde_json::{Value, json};
use std::collections::HashSet;

/// The adapter for OpenAI's Responses. The provider stores nothing: reasoning comes back encrypted,
/// and is sent along with the history.
#[derive(Debug, Clone)]
pub struct Responses(Endpoint);

impl Responses {
    /// Talks to `endpoint`.
    pub fn new(endpoint: Endpoint) -> Self {
        Responses(endpoint)
    }
}

impl LlmAdapter for Responses {
    fn stream(&self, request: Request) -> ChunkStream {
        let body = Body::render(&request, "", |out| Items::begin(out, request.header()));
        crate::post(&self.0, "responses", body, ResponsesDecoder::default())
    }
}

#[derive(Default)]
struct Items {
    ids: CallIds,
    item_ids: HashSet<Box<str>>,
}

impl Items {
    fn begin(out: &mut BytesMut, header: &Header) -> Self {
        let model = &header.model;
        // Strict is the default here, and refuses most schemas that have an optional field.
        let tools = Vec::from_iter(header.tools.iter().map(|tool| {
            json!({
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": false,
            })
        }));
        let choice =
            model.tool_choice.as_ref().filter(|_| !tools.is_empty()).map(|choice| match choice {
                ToolChoice::Tool(name) => json!({"type": "function", "name": name}),
                plain => json!(plain),
            });
        let format = |schema| json!({"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": false}});
        let fields = json!({
            "model": model.name,
            "stream": true,
            "store": false,
            // Models that do not reason refuse this.
            "include": (!["gpt-3", "gpt-4", "chatgpt-4"].iter().any(|old| model.name.trim_start_matches("ft:").starts_with(old))).then_some(["reasoning.encrypted_content"]),
            "instructions": Some(&header.system).filter(|system| !system.trim().is_empty()),
            "max_output_tokens": model.max_output_tokens,
            "temperature": model.temperature,
            "reasoning": model.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})),
            "text": model.output_schema.as_ref().map(format),
            "tool_choice": choice,
            "tools": (!tools.is_empty()).then_some(tools),
        });
        open_body(out, fields, &model.extra, "input");
        Items::default()
    }

    fn assistant(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        let (mut items, mut about) = (Vec::new(), Value::Null);
        for (block, call) in parts(message, own) {
            items.push(match (block.into_owned(), call) {
                // With nothing stored, an item without its encrypted content names nothing.
                (Block::Reasoning { data, .. }, _) if !text(&data["encrypted_content"]).is_empty() => data,
                (Block::Provider { data, .. }, _) if data["type"] == "message" => {
                    about = data;
                    continue;
                }
                (Block::Provider { data, .. }, _) if data["type"].is_string() => data,
                (Block::Text { text, .. }, _) => {
                    let (content, about) = (json!([{"type": "output_text", "text": text, "annotations": []}]), about.take());
                    json!({"type": "message", "role": "assistant", "id": about["id"], "phase": about["phase"], "content": content})
                }
                (Block::Call { data, .. }, Some(call)) => json!({
                    "type": "function_call",
                    "id": data["id"],
                    "call_id": self.ids.assign(call, IdForm::Word),
                    "name": valid_name(&call.name),
                    "arguments": call.arguments.to_string(),
                }),
                _ => continue,
            });
        }
        // Reasoning is refused without the item that it led to, and that item's id without it.
        while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
        let reasoned = items.iter().any(|item| item["type"] == "reasoning");
        for mut item in items {
            let id = text(&item["id"]);
            let needed = reasoned || !matches!(text(&item["type"]), "message" | "function_call");
            let keep_id = needed && IdForm::Word.accepts(id) && self.item_ids.insert(id.into());
            if let Value::Object(fields) = &mut item {
                fields.retain(|key, value| !value.is_null() && (keep_id || key != "id"));
            }
            write_item(out, &item);
        }
    }
}

impl Renderer for Items {
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        let item = match message.role {
            Role::Assistant => return self.assistant(out, message, own),
            Role::Tool => {
                let id = self.ids.answer(message.tool_call_id.as_deref());
                json!({"type": "function_call_output", "call_id": id, "output": content(message)})
            }
            role => json!({"role": role, "content": content(message)}),
        };
        write_item(out, &item);
    }
}

fn content(message: &Message) -> Value {
    if !message.has_images() {
        return not_blank(&message.content).into();
    }
    Value::from_iter(parts(message, false).into_iter().filter_map(|(block, _)| match &*block {
        Block::Text { text, .. } => Some(json!({"type": "input_text", "text": text})),
        Block::Image { media_type, data, .. } => Some(json!({"type": "input_image", "image_url": data_url(media_type, data), "detail": "auto"})),
        _ => None,
    }))
}
