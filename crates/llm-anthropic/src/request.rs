//! Writing the request.

use crate::{schema, text};
use minidsh_llm_api::{Header, ToolChoice};
use minidsh_llm_http::{
    BytesMut, CallIds, IdForm, Renderer, not_blank, open_body, parts, valid_name, write_item,
};
use minidsh_message::{Block, Message, Role};
use serde_json::{Value, json};
use std::ops::Range;

/// The protocol requires a limit. Every current model allows this much.
const DEFAULT_MAX_TOKENS: u64 = 16_384;
/// Models before 4.6 think within a budget, and refuse adaptive thinking.
const BUDGETED: [&str; 5] = ["claude-3", "-4-0", "-4-1", "-4-20", "-4-5"];
const BREAKPOINT: &str = r#","cache_control":{"type":"ephemeral"}"#;

/// Neighbouring messages of one side become one turn, so the last turn is left open.
#[derive(Default)]
pub(crate) struct Turns {
    ids: CallIds,
    /// Whether the open turn is the model's.
    open: Option<bool>,
    /// Where the last block closes in each of the last two turns of the user's side. The newer one
    /// writes the cache. The older one finds it, since the provider looks only 20 blocks back.
    breakpoints: [Option<usize>; 2],
    /// Calls of the provider's own tools that have no result. They may only end a request.
    unfinished: Vec<Value>,
    /// The ids in the last reply. A provider's call that came with one of ours is answered in the next.
    last_called: Vec<Value>,
}

impl Turns {
    pub(crate) fn begin(out: &mut BytesMut, header: &Header) -> Self {
        let model = &header.model;
        let mut tools = Vec::from_iter(header.tools.iter().map(
            |t| json!({"name": t.name, "description": t.description, "input_schema": t.parameters}),
        ));
        let mut system = (!header.system.trim().is_empty())
            .then(|| json!({"type": "text", "text": header.system}));
        // Tools come first in the cached prefix, so this one covers both.
        if let Some(last) = system.as_mut().or(tools.last_mut()) {
            last["cache_control"] = json!({"type": "ephemeral"});
        }
        let choice =
            model.tool_choice.as_ref().filter(|_| !tools.is_empty()).map(|choice| match choice {
                ToolChoice::Tool(name) => json!({"type": "tool", "name": name}),
                ToolChoice::Required => json!({"type": "any"}),
                plain => json!({"type": plain}),
            });
        let (mut output, mut thinking) = (Value::Null, Value::Null);
        let max_tokens = model.max_output_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
        match model.reasoning_effort.as_deref() {
            None => {}
            Some(effort) if BUDGETED.iter().any(|old| model.name.contains(old)) => {
                let eighths = match effort {
                    "low" => 1,
                    "medium" => 3,
                    _ => 6,
                };
                thinking = json!({"type": "enabled", "budget_tokens": (max_tokens / 8 * eighths).max(1024)});
            }
            Some(effort) => {
                (thinking, output["effort"]) = (json!({"type": "adaptive"}), effort.into())
            }
        }
        if let Some(schema) = &model.output_schema {
            output["format"] = json!({"type": "json_schema", "schema": schema::for_output(schema)});
        }
        let fields = json!({
            "model": model.name,
            "stream": true,
            "max_tokens": max_tokens,
            "temperature": model.temperature,
            "thinking": thinking,
            "output_config": output,
            "tool_choice": choice,
            "tools": (!tools.is_empty()).then_some(tools),
            "system": system.map(|system| [system]),
        });
        open_body(out, fields, &model.extra, "messages");
        Turns::default()
    }

    fn assistant(&mut self, message: &Message, own: bool) -> Vec<Value> {
        let mut blocks = std::mem::take(&mut self.unfinished);
        blocks.extend(parts(message, own).into_iter().filter_map(|(block, call)| match (block.into_owned(), call) {
            (Block::Text { text, .. }, _) => Some(json!({"type": "text", "text": text})),
            (Block::Reasoning { data, .. }, _) if data["type"] == "redacted_thinking" => Some(data),
            (Block::Reasoning { text: thinking, data, .. }, _) if !text(&data["signature"]).is_empty() => {
                Some(json!({"type": "thinking", "thinking": thinking, "signature": data["signature"]}))
            }
            (Block::Provider { data, .. }, _) if data["type"].is_string() => Some(data),
            (_, Some(call)) => {
                let id = self.ids.assign(call, IdForm::Word);
                Some(json!({"type": "tool_use", "id": id, "name": valid_name(&call.name), "input": call.arguments}))
            }
            _ => None,
        }));
        let field =
            |name: &str| Vec::from_iter(blocks.iter().filter_map(|block| block.get(name)).cloned());
        let (called, answered) = (field("id"), field("tool_use_id"));
        blocks.retain(|block| {
            block
                .get("tool_use_id")
                .is_none_or(|id| called.contains(id) || self.last_called.contains(id))
        });
        let deferred = !message.tool_calls.is_empty();
        self.last_called = if deferred { called } else { Vec::new() };
        let unanswered = |block: &mut Value| {
            !deferred
                && text(&block["type"]).ends_with("_tool_use")
                && !answered.contains(&block["id"])
        };
        self.unfinished = blocks.extract_if(.., unanswered).collect();
        // A turn may not end in thinking, as one that was cut off does.
        while self.unfinished.is_empty() && blocks.pop_if(is_thinking).is_some() {}
        let thoughts =
            blocks.iter_mut().rev().map(is_thinking).take_while(|thinking| *thinking).count();
        self.unfinished.splice(..0, blocks.drain(blocks.len() - thoughts..));
        blocks
    }
}

impl Renderer for Turns {
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        let from_model = message.role == Role::Assistant;
        if !(from_model && own) {
            self.unfinished.clear();
        }
        let blocks = match message.role {
            Role::Assistant => self.assistant(message, own),
            Role::Tool => {
                let id = self.ids.answer(message.tool_call_id.as_deref());
                let content = if message.has_images() {
                    content(message).into()
                } else {
                    json!(not_blank(&message.content))
                };
                vec![
                    json!({"type": "tool_result", "tool_use_id": id, "is_error": message.is_error, "content": content}),
                ]
            }
            _ => content(message),
        };
        if !blocks.is_empty() && self.open != Some(from_model) {
            out.extend_from_slice(turn_start(self.open.replace(from_model), from_model).as_bytes());
            if !from_model {
                self.breakpoints.rotate_left(1);
            }
        }
        blocks.iter().for_each(|block| write_item(out, block));
        if !from_model {
            self.breakpoints[1] = Some(out.len() - 1);
        }
    }

    fn close(&self, written: usize) -> Vec<(Range<usize>, Vec<u8>)> {
        let mut end = String::new();
        for (count, block) in self.unfinished.iter().enumerate() {
            let opens = count == 0 && self.open != Some(true);
            end +=
                &format!("{}{block}", if opens { turn_start(self.open, true) } else { ",".into() });
        }
        let marks = self.breakpoints.iter().flatten().map(|at| (*at..*at, BREAKPOINT.into()));
        marks.chain([(written..written, (end + "]}]}").into())]).collect()
    }
}

fn turn_start(open: Option<bool>, from_model: bool) -> String {
    let (close, role) =
        (if open.is_some() { "]}," } else { "" }, if from_model { "assistant" } else { "user" });
    format!(r#"{close}{{"role":"{role}","content":["#)
}

fn is_thinking(block: &mut Value) -> bool {
    text(&block["type"]).ends_with("thinking")
}

fn content(message: &Message) -> Vec<Value> {
    if !message.has_images() {
        return vec![json!({"type": "text", "text": not_blank(&message.content)})];
    }
    Vec::from_iter(parts(message, false).into_iter().filter_map(|(block, _)| match &*block {
        Block::Text { text, .. } => Some(json!({"type": "text", "text": text})),
        Block::Image { media_type, data, .. } => {
            Some(json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}))
        }
        _ => None,
    }))
}
