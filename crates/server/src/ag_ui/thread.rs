//! A log as AG-UI's messages, and each new record as the events that add to them.

use crate::internals::make_public;
use minidsh_host::Update;
use minidsh_host::message::Block;
use minidsh_host::session_api::{Event, Record, ToolCalled};
use serde_json::{Value, json};
use std::collections::HashSet;

pub(super) struct Thread {
    /// Each with the `seq` of the record that made it.
    messages: Vec<(u64, Value)>,
    /// The inputs that no step has taken. The client shows them already.
    queued: Vec<Value>,
    /// The ids of the messages that the client has whole.
    known: HashSet<String>,
    /// Whether the client was sent text that is void. No event takes text back but a snapshot.
    has_void_text: bool,
    draft: Option<Draft>,
    draft_count: usize,
    seq: u64,
    step_seq: u64,
    /// The last input that a step has taken.
    last_claimed: Option<String>,
}

/// The reply that is being streamed.
struct Draft {
    id: String,
    text: String,
}

impl Thread {
    /// `known` are the ids of the messages that the client sent.
    pub(super) fn new(known: HashSet<String>) -> Self {
        Thread {
            messages: Vec::new(),
            queued: Vec::new(),
            known,
            has_void_text: false,
            draft: None,
            draft_count: 0,
            seq: 0,
            step_seq: 0,
            last_claimed: None,
        }
    }

    pub(super) fn seq(&self) -> u64 {
        self.seq
    }

    pub(super) fn last_input(&self) -> Option<String> {
        self.last_queued().or(self.last_claimed.clone())
    }

    pub(super) fn last_queued(&self) -> Option<String> {
        Some(self.queued.last()?["id"].as_str()?.to_owned())
    }

    /// Takes in what happened before the run.
    pub(super) fn recall(&mut self, update: Update) {
        if let Update::Record(mut record) = update {
            self.add(&mut record);
        }
    }

    /// Takes in what happens during the run, and returns the events that tell the client.
    pub(super) fn follow(&mut self, update: Update) -> Vec<Value> {
        let mut record = match update {
            Update::Record(record) => record,
            Update::Text(text) => return self.write(&text),
            Update::Discard => return self.discard(),
            _ => return Vec::new(),
        };
        let is_public = self.add(&mut record);
        match &record.event {
            Event::AssistantMessage(reply) if is_public => self.finish_reply(&reply.content),
            Event::AssistantMessage(_) | Event::RequestError(_) | Event::StepEnd(_) => {
                self.discard()
            }
            Event::ToolCalled(call) => {
                let id = &call.id;
                vec![
                    json!({"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": call.name, "parentMessageId": self.reply_id()}),
                    json!({"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": call.args.to_string()}),
                    json!({"type": "TOOL_CALL_END", "toolCallId": id}),
                ]
            }
            Event::ToolResult(result) => {
                let id = result_id(&result.id);
                self.known.insert(id.clone());
                vec![
                    json!({"type": "TOOL_CALL_RESULT", "messageId": id, "toolCallId": result.id, "content": result.result}),
                ]
            }
            _ => Vec::new(),
        }
    }

    /// The events that leave the client with the same messages as the log.
    pub(super) fn close(&mut self) -> Vec<Value> {
        let mut events = self.discard();
        let logged = self.messages.iter().map(|(_, message)| message);
        let messages: Vec<&Value> =
            logged.filter(|message| !is_blank(message)).chain(&self.queued).collect();
        let is_known =
            |message: &&Value| message["id"].as_str().is_some_and(|id| self.known.contains(id));
        if self.has_void_text || !messages.iter().all(is_known) {
            events.push(json!({"type": "MESSAGES_SNAPSHOT", "messages": messages}));
        }
        events
    }

    /// Brings the messages up to date, and says whether the record is public.
    fn add(&mut self, record: &mut Record) -> bool {
        self.seq = record.seq;
        if !make_public(record) {
            return false;
        }
        match &record.event {
            Event::StepStart(_) => {
                self.step_seq = record.seq;
                self.draft_count = 0;
            }
            Event::InputQueued(input) => {
                self.queued.push(user_message(&input.id, &input.content, &input.blocks));
            }
            Event::InputCancel(cancel) => {
                self.queued.retain(|queued| queued["id"] != *cancel.input)
            }
            Event::UserMessage(message) => {
                if let Some(input) = &message.input {
                    self.last_claimed = Some(input.clone());
                }
                let id = message.input.clone().unwrap_or_else(|| format!("message_{}", record.seq));
                self.queued.retain(|queued| queued["id"] != *id);
                self.messages
                    .push((record.seq, user_message(&id, &message.content, &message.blocks)));
            }
            Event::AssistantMessage(reply) => {
                let message =
                    json!({"id": self.reply_id(), "role": "assistant", "content": reply.content});
                self.messages.push((record.seq, message));
            }
            Event::ToolCalled(call) => self.add_call(call),
            Event::ToolResult(result) => {
                let id = result_id(&result.id);
                let message = json!({"id": id, "role": "tool", "toolCallId": result.id, "content": result.result});
                self.messages.push((record.seq, message));
            }
            Event::SessionRewind(rewind) => self.rewind(rewind.to),
            _ => {}
        }
        true
    }

    fn add_call(&mut self, call: &ToolCalled) {
        let reply = self.messages.iter_mut().rfind(|(_, message)| message["role"] == "assistant");
        let Some((_, Value::Object(reply))) = reply else { return };
        if let Value::Array(calls) = reply.entry("toolCalls").or_insert(json!([])) {
            let function = json!({"name": call.name, "arguments": call.args.to_string()});
            calls.push(json!({"id": call.id, "type": "function", "function": function}));
        }
    }

    fn rewind(&mut self, to: u64) {
        let kept = self.messages.partition_point(|(seq, _)| *seq <= to);
        for (_, undone) in self.messages.split_off(kept) {
            self.has_void_text |= undone["id"].as_str().is_some_and(|id| self.known.contains(id));
        }
    }

    fn reply_id(&self) -> String {
        format!("reply_{}", self.step_seq)
    }

    fn write(&mut self, text: &str) -> Vec<Value> {
        let mut events = Vec::new();
        // A client adds text to any message of the same id, so a second attempt needs another.
        let mut id = self.reply_id();
        if self.draft_count > 0 || self.known.contains(&id) {
            id = format!("{id}_{}_{}", self.seq, self.draft_count);
        }
        let draft = self.draft.get_or_insert_with(|| {
            events
                .push(json!({"type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant"}));
            Draft { id, text: String::new() }
        });
        draft.text.push_str(text);
        events.push(json!({"type": "TEXT_MESSAGE_CONTENT", "messageId": draft.id, "delta": text}));
        events
    }

    fn finish_reply(&mut self, reply: &str) -> Vec<Value> {
        let streamed = self.draft.as_ref().map_or("", |draft| &draft.text);
        let mut events = Vec::new();
        let rest = match reply.strip_prefix(streamed) {
            Some(rest) => rest,
            None => {
                events.extend(self.discard());
                reply
            }
        };
        if !rest.is_empty() {
            events.extend(self.write(rest));
        }
        if let Some(draft) = self.draft.take() {
            self.has_void_text |= draft.id != self.reply_id();
            events.push(text_end(&draft));
        }
        self.known.insert(self.reply_id());
        events
    }

    fn discard(&mut self) -> Vec<Value> {
        let Some(draft) = self.draft.take() else { return Vec::new() };
        self.has_void_text = true;
        self.draft_count += 1;
        vec![text_end(&draft)]
    }
}

fn text_end(draft: &Draft) -> Value {
    json!({"type": "TEXT_MESSAGE_END", "messageId": draft.id})
}

fn result_id(call: &str) -> String {
    format!("result_{call}")
}

/// No event makes a message of a reply with neither text nor calls.
fn is_blank(message: &Value) -> bool {
    message["role"] == "assistant" && message["content"] == "" && message.get("toolCalls").is_none()
}

fn user_message(id: &str, text: &str, blocks: &[Block]) -> Value {
    let mut parts = vec![json!({"type": "text", "text": text})];
    for block in blocks {
        let (kind, media_type, data) = match block {
            Block::Image { media_type, data, .. } => ("image", media_type, data),
            Block::Document { media_type, data, .. } => ("document", media_type, data),
            _ => continue,
        };
        parts.push(json!({"type": kind, "source": {"type": "data", "mimeType": media_type, "value": data}}));
    }
    let content = if parts.len() > 1 { json!(parts) } else { json!(text) };
    json!({"id": id, "role": "user", "content": content})
}
