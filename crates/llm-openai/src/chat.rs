//! Chat Completions: writing the request.

use crate::presets::{OPENAI, Reasoning};
use crate::{Endpoint, Preset, chat_stream::ChatDecoder, data_url, text};
use minidsh_llm_api::{ChunkStream, Header, LlmAdapter, Request, ToolChoice};
use minidsh_llm_http::{
    Body, BytesMut, CallIds, Renderer, not_blank, open_body, parts, valid_name, write_item,
};
use minidsh_message::{Block, Message, Role};
use serde_json::{Value, json};

/// The adapter for Chat Completions, from OpenAI or any server that speaks it.
#[derive(Debug, Clone)]
pub struct ChatCompletions {
    endpoint: Endpoint,
    preset: Preset,
}

impl ChatCompletions {
    /// Talks to `endpoint` as to OpenAI, and sends a model back whatever reasoning it sent.
    pub fn new(endpoint: Endpoint) -> Self {
        ChatCompletions { endpoint, preset: OPENAI }
    }

    /// Allows for the differences of `preset`. The endpoint stays as it is.
    #[must_use]
    pub fn with_preset(self, preset: Preset) -> Self {
        ChatCompletions { preset, ..self }
    }
}

/// The service at its usual address, with the key from its variable.
impl From<Preset> for ChatCompletions {
    fn from(preset: Preset) -> Self {
        ChatCompletions { endpoint: preset.endpoint(), preset }
    }
}

impl LlmAdapter for ChatCompletions {
    fn stream(&self, request: Request) -> ChunkStream {
        let body = Body::render(&request, self.preset.name(), |out| {
            Chat::begin(out, request.header(), self.preset)
        });
        crate::post(&self.endpoint, "chat/completions", body, ChatDecoder::default())
    }
}

struct Chat {
    preset: Preset,
    ids: CallIds,
    /// A tool message takes no images, so they wait for a user message after the last result.
    images: Vec<Value>,
    /// Whether a user message or a result has come since the last reply.
    unanswered: bool,
}

impl Chat {
    fn begin(out: &mut BytesMut, header: &Header, mut preset: Preset) -> Self {
        let model = &header.model;
        // A router passes on its upstream's refusals.
        preset.alternates |= model.name.starts_with("mistralai/");
        let tools = Vec::from_iter(
            header.tools.iter().map(|tool| json!({"type": "function", "function": tool})),
        );
        let choice =
            model.tool_choice.as_ref().filter(|_| !tools.is_empty()).map(|choice| match choice {
                ToolChoice::Tool(name) => json!({"type": "function", "function": {"name": name}}),
                plain => json!(plain),
            });
        let mut system = header.system.clone();
        let format = model.output_schema.as_ref().and_then(|schema| {
            let takes_format = tools.is_empty() || preset.format_with_tools;
            if takes_format && preset.json_schema {
                return Some(json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}));
            }
            system += &format!("\n\nGive your final answer as JSON that follows this schema: {schema}");
            takes_format.then(|| json!({"type": "json_object"}))
        });
        let fields = json!({
            "model": model.name,
            "stream": true,
            "stream_options": preset.stream_options.then(|| json!({"include_usage": true})),
            preset.max_tokens_field: model.max_output_tokens,
            "temperature": model.temperature,
            "reasoning_effort": model.reasoning_effort,
            "response_format": format,
            "tool_choice": choice,
            "tools": (!tools.is_empty()).then_some(tools),
        });
        open_body(out, fields, &model.extra, "messages");
        if !system.trim().is_empty() {
            write_item(out, &json!({"role": "system", "content": system}));
        }
        Chat { preset, ids: CallIds::default(), images: Vec::new(), unanswered: false }
    }

    fn user(&mut self, out: &mut BytesMut, role: Role, content: Value) {
        if std::mem::replace(&mut self.unanswered, true) && self.preset.alternates {
            write_item(out, &json!({"role": "assistant", "content": "Noted."}));
        }
        write_item(out, &json!({"role": role, "content": content}));
    }

    fn assistant(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        let said = Some(message.content.as_str()).filter(|text| !text.trim().is_empty());
        if said.is_none() && message.tool_calls.is_empty() {
            return;
        }
        let (mut item, mut calls) = (json!({"role": "assistant", "content": said}), Vec::new());
        for (block, call) in parts(message, own) {
            match (&*block, call) {
                (Block::Reasoning { text, data, .. }, _)
                    if self.preset.reasoning != Reasoning::Never =>
                {
                    return_reasoning(&mut item, text, data);
                }
                (Block::Call { data, .. }, Some(call)) => {
                    let function = json!({"name": valid_name(&call.name), "arguments": call.arguments.to_string()});
                    let id = self.ids.assign(call, self.preset.ids);
                    let mut sent = json!({"id": id, "type": "function", "function": function});
                    let stand_in = self.preset.foreign_signature.filter(|_| calls.is_empty());
                    let stand_in = stand_in
                        .map(|signature| json!({"google": {"thought_signature": signature}}));
                    if let Some(extra) = data.get("extra_content").cloned().or(stand_in) {
                        sent["extra_content"] = extra;
                    }
                    calls.push(sent);
                }
                _ => {}
            }
        }
        if !calls.is_empty() {
            item["tool_calls"] = calls.into();
        }
        if self.preset.reasoning == Reasoning::Required && item.get("reasoning_content").is_none() {
            item["reasoning_content"] = "".into();
        }
        self.unanswered = false;
        write_item(out, &item);
    }

    fn result(&mut self, out: &mut BytesMut, message: &Message) {
        let id = self.ids.answer(message.tool_call_id.as_deref());
        write_item(
            out,
            &json!({"role": "tool", "tool_call_id": id, "content": not_blank(&message.content)}),
        );
        self.unanswered = true;
        if message.has_images() {
            self.images.push(json!({"type": "text", "text": format!("From the tool call {id}:")}));
            self.images.extend(content_parts(message).filter(|part| part["type"] != "text"));
        }
        if self.ids.all_answered() && !self.images.is_empty() {
            let images = std::mem::take(&mut self.images);
            self.user(out, Role::User, images.into());
        }
    }
}

impl Renderer for Chat {
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        match message.role {
            Role::Assistant => self.assistant(out, message, own),
            Role::Tool => self.result(out, message),
            role if message.has_images() => self.user(out, role, content_parts(message).collect()),
            role => self.user(out, role, not_blank(&message.content).into()),
        }
    }
}

/// Puts reasoning where the stream had it.
fn return_reasoning(item: &mut Value, reasoning: &str, data: &Value) {
    if let Some(details) = data.get("reasoning_details") {
        item["reasoning_details"] = details.clone();
        return;
    }
    match text(&data["field"]) {
        field @ ("reasoning_content" | "reasoning") => item[field] = reasoning.into(),
        "thinking" => {
            let thinking =
                json!({"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]});
            let said = item["content"].as_str().map(|text| json!({"type": "text", "text": text}));
            item["content"] = [thinking].into_iter().chain(said).collect();
        }
        _ => {}
    }
}

fn content_parts(message: &Message) -> impl Iterator<Item = Value> {
    parts(message, false).into_iter().filter_map(|(block, _)| match &*block {
        Block::Text { text, .. } => Some(json!({"type": "text", "text": text})),
        Block::Image { media_type, data, .. } => {
            Some(json!({"type": "image_url", "image_url": {"url": data_url(media_type, data)}}))
        }
        _ => None,
    })
}
