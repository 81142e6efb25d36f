//! From an agent's records and live events to what a person is shown of them.

use crate::row::{Row, style};
use crate::text;
use anstyle::Style;
use minidsh_agent_api::RoomMade;
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{Delta, StopReason};
use minidsh_message::{Block, Role};
use minidsh_session_api::{
    AssistantMessage, Delivery, Event, ModelCall, Record, SessionContext, SessionId, State,
    ToolOutcome, ToolResult, USER,
};
use minidsh_tools_api::{CallKind, PreviewForm, ToolProgress, ToolsContext, meta};
use serde_json::Value;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Text is passed on in pieces no longer than this, so that keys are read between them.
const PIECE_BYTES: usize = 2 << 10;
const SUBJECT_COLUMNS: usize = 200;
const REASON_COLUMNS: usize = 160;

const RECENT_TURNS: usize = 3;
const RECENT_MESSAGES: usize = 40;
const RECENT_REPLY_BYTES: usize = 8 << 10;

/// How much of an agent's work is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// A line for each call, as a file of progress should have.
    Calls,
    /// Also what calls print and change.
    Output,
    /// Also the replies.
    Replies,
    /// Also the user's own messages, and keys that show what is folded.
    Conversation,
}

/// Something to show.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the names say all")]
pub enum Activity {
    Prompt(String),
    Text(String),
    Reasoning(String),
    /// The model has begun to write a call of this tool.
    Calling(String),
    ReplyEnded,
    CallBegan(ShownCall),
    Progress(CallKey, String),
    CallEnded(ShownCall, Box<CallEnd>),
    /// A diff was shown for an approval, and need not be again.
    DiffShown(String),
    Note(Vec<Row>),
}

impl Activity {
    /// A note of one style.
    pub fn note(style: Style, text: &str) -> Activity {
        Activity::Note(Row::lines(style, text))
    }
}

/// A call's id is unique only within its session.
pub(crate) type CallKey = (SessionId, String);

/// A call of the agent or of a subagent.
#[derive(Debug, Clone)]
pub struct ShownCall {
    pub(crate) key: CallKey,
    pub(crate) name: String,
    pub(crate) subject: String,
    pub(crate) kind: CallKind,
}

/// How a call ended.
#[derive(Debug, Clone)]
pub struct CallEnd {
    pub(crate) outcome: ToolOutcome,
    pub(crate) output: String,
    pub(crate) notice: Option<String>,
    pub(crate) diff: Option<String>,
}

/// Calls `show` with what the agent of `ctx` and its subagents do from now on.
pub fn watch(ctx: &Context, detail: Detail, show: impl Fn(Activity) + Send + Sync + 'static) {
    let watcher = Arc::new(Watcher { ctx: ctx.clone(), detail, show, memory: Mutex::default() });

    let of_records = watcher.clone();
    ctx.on(move |record: &Record, from| of_records.on_event(&record.event, from));
    let of_deltas = watcher.clone();
    ctx.on(move |delta: &Delta, from| of_deltas.on_delta(delta, from));
    let of_room = watcher.clone();
    ctx.on(move |room: &RoomMade, _| of_room.note(style::DIM, &room.to_string()));
    if detail >= Detail::Output {
        ctx.on(move |progress: &ToolProgress, from| {
            let Ok(session) = from.session() else { return };
            let key = (session.id().clone(), progress.id.clone());
            (watcher.show)(Activity::Progress(key, progress.text.clone()));
        });
    }
}

struct Watcher<F> {
    /// The agent's own context. An event from any other is a subagent's.
    ctx: Context,
    detail: Detail,
    show: F,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// Whether any text of the reply that is on its way has been shown.
    has_streamed: bool,
    /// The inputs that were shown when they were queued.
    shown_inputs: HashSet<String>,
}

impl<F: Fn(Activity)> Watcher<F> {
    fn on_event(&self, event: &Event, from: &Context) {
        let is_own = from.same_scope(&self.ctx);
        match event {
            Event::ToolStart(start) => {
                if let Some(call) = ShownCall::latest(from, &start.id, is_own) {
                    (self.show)(Activity::CallBegan(call));
                }
            }
            Event::ToolResult(result) => {
                if let Some(call) = ShownCall::latest(from, &result.id, is_own) {
                    (self.show)(Activity::CallEnded(call, Box::new(self.end_of(result))));
                }
            }
            Event::ModelCall(call) => {
                if let Some(why) = why_it_failed(call) {
                    self.note(style::WARNING, &format!("the {} failed: {why}", call.purpose));
                }
            }
            Event::SessionRepair(repair) => {
                self.note(style::WARNING, &format!("repaired the log: {}", repair.detail));
            }
            Event::AssistantMessage(reply) if is_own => self.on_reply(reply),
            _ if is_own && self.detail == Detail::Conversation => self.on_input(event),
            _ => {}
        }
    }

    /// A prompt is shown as it is sent, and steering once the model is about to see it.
    fn on_input(&self, event: &Event) {
        match event {
            Event::InputQueued(input)
                if input.delivery == Delivery::NextTurn && input.source.is_none() =>
            {
                self.memory().shown_inputs.insert(input.id.clone());
                (self.show)(Activity::Prompt(input.content.clone()));
            }
            Event::UserMessage(message) if message.source == USER => {
                let id = message.input.as_deref().unwrap_or_default();
                if !self.memory().shown_inputs.remove(id) {
                    (self.show)(Activity::Prompt(message.content.clone()));
                }
            }
            _ => {}
        }
    }

    fn on_reply(&self, reply: &AssistantMessage) {
        let has_streamed = std::mem::take(&mut self.memory().has_streamed);
        let is_replaced = has_streamed && reply.draft.is_some();
        if is_replaced {
            self.note(style::WARNING, "(a check has replaced the reply above)");
        }
        // Not every model streams, and a hook may answer in the model's place.
        if self.detail >= Detail::Replies && (!has_streamed || is_replaced) {
            in_pieces(&reply.content).map(Activity::Text).for_each(&self.show);
        }
        (self.show)(Activity::ReplyEnded);
    }

    fn on_delta(&self, delta: &Delta, from: &Context) {
        let shows_reply = self.detail >= Detail::Replies && from.same_scope(&self.ctx);
        match delta {
            Delta::Text(text) if shows_reply && !text.is_empty() => {
                self.memory().has_streamed = true;
                in_pieces(text).map(Activity::Text).for_each(&self.show);
            }
            Delta::Reasoning(text) if shows_reply => {
                in_pieces(text).map(Activity::Reasoning).for_each(&self.show);
            }
            Delta::Call { name, .. } if shows_reply => (self.show)(Activity::Calling(name.clone())),
            Delta::Discard if shows_reply => {
                self.memory().has_streamed = false;
                (self.show)(Activity::ReplyEnded);
                self.note(style::WARNING, "(the reply above broke off, and does not count)");
            }
            Delta::Retry { attempt, wait, error, .. } => {
                let why = text::brief(&error.message, REASON_COLUMNS);
                let wait = wait.as_secs_f32();
                let line = format!("attempt {attempt} failed: {why}; trying again in {wait:.1} s");
                self.note(style::WARNING, &line);
            }
            _ => {}
        }
    }

    fn end_of(&self, result: &ToolResult) -> CallEnd {
        let text_at = |key| result.meta.get(key).and_then(Value::as_str).map(str::to_owned);
        let is_wanted = self.detail >= Detail::Output || result.outcome != ToolOutcome::Ok;
        CallEnd {
            outcome: result.outcome,
            output: if is_wanted { result.result.clone() } else { String::new() },
            notice: text_at(meta::NOTICE),
            diff: if is_wanted { text_at(meta::DIFF) } else { None },
        }
    }

    fn note(&self, style: Style, text: &str) {
        (self.show)(Activity::note(style, text));
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ShownCall {
    fn new(ctx: &Context, key: CallKey, name: &str, args: &Value) -> ShownCall {
        let description = ctx.describe_call(name, args);
        let subject = match description.subject() {
            // The plan was shown whole when it was proposed.
            Some(_) if description.preview_form() == Some(PreviewForm::Plan) => String::new(),
            Some(subject) => text::brief(subject, SUBJECT_COLUMNS),
            None => text::brief(&args.to_string(), SUBJECT_COLUMNS),
        };
        ShownCall { key, name: name.to_owned(), subject, kind: description.kind() }
    }

    /// The call `id` in the latest step with calls, of the session of `ctx`.
    fn latest(ctx: &Context, id: &str, is_own: bool) -> Option<ShownCall> {
        let session = ctx.session().ok()?;
        let state = session.state();
        let (name, args) = match state.step().and_then(|step| step.call(id)) {
            Some(call) => {
                // A hook or a person may have changed what runs.
                let changed_args = call.started.as_ref().and_then(|start| start.args.as_ref());
                (&call.called.name, changed_args.unwrap_or(&call.called.args))
            }
            // The step has ended in the same batch as its last result.
            None => {
                let reply = state
                    .surface()
                    .messages()
                    .iter()
                    .rfind(|message| message.role == Role::Assistant)?;
                let call = reply.tool_calls.iter().find(|call| call.id == id)?;
                (&call.name, &call.arguments)
            }
        };

        let key = (session.id().clone(), id.to_owned());
        let mut shown = ShownCall::new(ctx, key, name, args);
        if !is_own {
            shown.name.insert_str(0, "↳ ");
        }
        Some(shown)
    }
}

/// The end of the conversation, for a person who returns to it. It reads no log.
pub(crate) fn recent(ctx: &Context, session: &SessionId, state: &State) -> Vec<Activity> {
    let messages = state.surface().messages();
    let places = state.surface().places();
    let is_prompt = |index: &usize| places.get(*index).is_some_and(|place| place.from_user);
    let earliest = messages.len().saturating_sub(RECENT_MESSAGES);
    let first = (earliest..messages.len()).rev().filter(is_prompt).take(RECENT_TURNS).last();
    let first = first.unwrap_or(earliest);

    let mut shown = Vec::new();
    if first > 0 {
        shown.push(Activity::note(style::DIM, &format!("… {first} earlier messages")));
    }
    let mut calls = Vec::new();
    for (message, index) in messages.iter_from(first).zip(first..) {
        match message.role {
            Role::User if is_prompt(&index) => {
                shown.push(Activity::Prompt(message.content.clone()))
            }
            Role::Assistant => {
                for block in &message.blocks {
                    if let Block::Reasoning { text, .. } = block {
                        shown.push(Activity::Reasoning(start_of(text)));
                    }
                }
                shown.extend([Activity::Text(start_of(&message.content)), Activity::ReplyEnded]);
                calls = message.tool_calls.iter().collect();
            }
            Role::Tool => {
                let id = message.tool_call_id.as_deref().unwrap_or_default();
                let Some(call) = calls.iter().find(|call| call.id == id) else { continue };
                let call = ShownCall::new(
                    ctx,
                    (session.clone(), id.to_owned()),
                    &call.name,
                    &call.arguments,
                );
                let outcome = if message.is_error { ToolOutcome::Error } else { ToolOutcome::Ok };
                let end =
                    CallEnd { outcome, output: message.content.clone(), notice: None, diff: None };
                shown.push(Activity::CallEnded(call, Box::new(end)));
            }
            _ => {}
        }
    }
    shown
}

fn start_of(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(RECENT_REPLY_BYTES)];
    if start.len() < text.len() { format!("{start}…") } else { start.to_owned() }
}

fn in_pieces(mut text: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
        text = rest;
        if piece.is_empty() { None } else { Some(piece.to_owned()) }
    })
}

/// Why a request that a plugin made, such as one for a summary, gave no usable reply.
fn why_it_failed(call: &ModelCall) -> Option<String> {
    match (&call.error, &call.stop_reason) {
        (Some(error), _) => Some(text::brief(&error.message, REASON_COLUMNS)),
        (None, Some(StopReason::MaxTokens)) => Some("its reply was cut off".to_owned()),
        _ => None,
    }
}
