//! Writing the conversation.
//!
//! The protocol has two sides, which take turns, and a turn is a list of blocks. Results are on the
//! user's side. Neighbouring messages of one side become one turn, so the last turn is left open until
//! the request is sent.

use crate::field::text;
use crate::optional::CACHE_MARKS;
use crate::server_calls::ServerCalls;
use minidsh_llm_api::ModelConfig;
use minidsh_llm_http::{
    BytesMut, CacheMarks, CallIds, IdForm, Renderer, not_blank, parts, valid_name, write_item,
};
use minidsh_message::{Block, Message, Role, ToolCall};
use serde_json::{Value, json};
use std::ops::Range;

/// Closes the blocks, and the turn.
const END_OF_TURN: &str = "]}";
/// Closes the turns, and the body.
const END_OF_BODY: &str = "]}";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Side {
    User,
    Assistant,
}

#[derive(Default)]
pub(crate) struct MessagesRenderer {
    ids: CallIds,
    server_calls: ServerCalls,
    /// Whose turn is open. It is `None` before the first.
    open_turn: Option<Side>,
    marks: CacheMarks,
    sends_marks: bool,
}

impl Renderer for MessagesRenderer {
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        let is_own_reply = message.role == Role::Assistant && own;
        if !is_own_reply {
            self.server_calls.abandon_unfinished();
        }
        match message.role {
            Role::Assistant => {
                let blocks = self.reply_blocks(message, own);
                self.write_blocks(out, Side::Assistant, &blocks);
            }
            Role::Tool => {
                let block = self.result_block(message);
                self.write_blocks(out, Side::User, &[block]);
            }
            Role::User | Role::System => self.write_blocks(out, Side::User, &content(message)),
        }
    }

    fn close(&self, written: usize) -> Vec<(Range<usize>, Vec<u8>)> {
        let mut edits = if self.sends_marks { self.marks.edits() } else { Vec::new() };

        let mut end = String::new();
        let mut open_turn = self.open_turn;
        for block in self.server_calls.unfinished() {
            if open_turn == Some(Side::Assistant) {
                end.push(',');
            } else {
                end.push_str(&turn_start(open_turn, Side::Assistant));
                open_turn = Some(Side::Assistant);
            }
            end.push_str(&block.to_string());
        }
        end.push_str(END_OF_TURN);
        end.push_str(END_OF_BODY);
        edits.push((written..written, end.into()));
        edits
    }
}

impl MessagesRenderer {
    pub(crate) fn new(model: &ModelConfig) -> Self {
        MessagesRenderer { sends_marks: CACHE_MARKS.is_taken_by(model), ..Self::default() }
    }

    fn write_blocks(&mut self, out: &mut BytesMut, side: Side, blocks: &[Value]) {
        // A turn may not be empty.
        if blocks.is_empty() {
            return;
        }
        if self.open_turn != Some(side) {
            out.extend_from_slice(turn_start(self.open_turn, side).as_bytes());
            self.open_turn = Some(side);
        }
        for block in blocks {
            write_item(out, block);
        }
        match side {
            Side::User => self.marks.note_part_closing_at(out.len() - "}".len()),
            Side::Assistant => self.marks.note_reply(),
        }
    }

    fn reply_blocks(&mut self, message: &Message, own: bool) -> Vec<Value> {
        let mut blocks = Vec::new();
        for (block, call) in parts(message, own) {
            if let Some(call) = call {
                blocks.push(self.call_block(call));
            } else if let Some(block) = reply_block(block.into_owned()) {
                blocks.push(block);
            }
        }
        let calls_our_tools = !message.tool_calls.is_empty();
        self.server_calls.settle(blocks, calls_our_tools)
    }

    fn call_block(&mut self, call: &ToolCall) -> Value {
        json!({
            "type": "tool_use",
            "id": self.ids.assign(call, IdForm::Word),
            "name": valid_name(&call.name),
            "input": call.arguments,
        })
    }

    fn result_block(&mut self, message: &Message) -> Value {
        let content: Value = if message.has_media() {
            content(message).into()
        } else {
            not_blank(&message.content).into()
        };
        json!({
            "type": "tool_result",
            "tool_use_id": self.ids.answer(message.tool_call_id.as_deref()),
            "is_error": message.is_error,
            "content": content,
        })
    }
}

/// Closes the turn that is open, if one is, and opens one for `side`.
fn turn_start(open_turn: Option<Side>, side: Side) -> String {
    let role = match side {
        Side::User => "user",
        Side::Assistant => "assistant",
    };
    match open_turn {
        Some(_) => format!(r#"{END_OF_TURN},{{"role":"{role}","content":["#),
        None => format!(r#"{{"role":"{role}","content":["#),
    }
}

/// A part of a reply that is no call, if Anthropic takes it.
fn reply_block(block: Block) -> Option<Value> {
    match block {
        Block::Text { text, .. } => Some(json!({"type": "text", "text": text})),
        Block::Reasoning { text, data, .. } => thinking_block(&text, data),
        Block::Provider { data, .. } if data["type"].is_string() => Some(data),
        _ => None,
    }
}

fn thinking_block(thinking: &str, data: Value) -> Option<Value> {
    if data["type"] == "redacted_thinking" {
        return Some(data);
    }
    // Thinking is refused without its signature, which comes last and so can be cut off.
    let signature = text(&data["signature"]);
    if signature.is_empty() {
        return None;
    }
    Some(json!({"type": "thinking", "thinking": thinking, "signature": signature}))
}

/// The blocks of a user message or a result. There is always at least one.
fn content(message: &Message) -> Vec<Value> {
    if !message.has_media() {
        return vec![json!({"type": "text", "text": not_blank(&message.content)})];
    }
    let mut blocks = Vec::new();
    for (block, _) in parts(message, false) {
        match &*block {
            Block::Text { text, .. } => blocks.push(json!({"type": "text", "text": text})),
            Block::Image { media_type, data, .. } => {
                let source = json!({"type": "base64", "media_type": media_type, "data": data});
                blocks.push(json!({"type": "image", "source": source}));
            }
            Block::Document { name, media_type, data, .. } => {
                let source = json!({"type": "base64", "media_type": media_type, "data": data});
                blocks.push(json!({"type": "document", "title": name, "source": source}));
            }
            _ => {}
        }
    }
    blocks
}
