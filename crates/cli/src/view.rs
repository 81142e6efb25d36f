//! An agent's events, for people: the answer as it streams, a line for each call, and a spinner.

use crate::markdown::Markdown;
use crate::screen::{Screen, Style};
use crate::{summary, text};
use minidsh::context::Context;
use minidsh::eventbus::EventBus;
use minidsh::llm_api::{Delta, ErrorKind, StopReason};
use minidsh::session_api::{
    Event, ModelCall, Record, SessionContext, SessionId, ToolOutcome, ToolResult,
};
use minidsh::tools_api::{ToolProgress, ToolsContext, meta};
use minidsh_coding::Coding;
use serde_json::Value;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const SPINNER_FRAME_MS: usize = 80;
const MAX_RUNNING_ROWS: usize = 6;
const MAX_DIFF_LINES: usize = 24;
const ACTIVITY_COLUMNS: usize = 200;
const RETRY_REASON_COLUMNS: usize = 160;
/// What a finished call's line needs for its mark and its time.
const RESULT_MARGIN: usize = 12;
/// What the row of typed text needs for its prompt and an ellipsis.
const TYPED_MARGIN: usize = 4;

/// A handle on what the terminal shows. Clones share it.
#[derive(Clone)]
pub(crate) struct View(Arc<Mutex<ViewState>>);

struct ViewState {
    screen: Screen,
    /// Present when the answer is streamed to a terminal.
    markdown: Option<Markdown>,
    running: Vec<RunningCall>,
    /// What the model is doing, or a tool's last line of output.
    activity: String,
    turn_began: Instant,
}

struct RunningCall {
    call: ShownCall,
    began: Instant,
}

/// A call of the agent or of a subagent. Its id is unique only within its session.
struct ShownCall {
    session: SessionId,
    id: String,
    label: String,
}

impl View {
    pub(crate) fn new(streams_answer: bool) -> View {
        let state = ViewState {
            screen: Screen::new(),
            markdown: if streams_answer { Some(Markdown::default()) } else { None },
            running: Vec::new(),
            activity: String::new(),
            turn_began: Instant::now(),
        };
        View(Arc::new(Mutex::new(state)))
    }

    /// Shows the events of the agent of `ctx`, and of its subagents.
    pub(crate) fn watch(&self, ctx: &Context) {
        let view = self.clone();
        let agent_ctx = ctx.clone();
        ctx.on(move |record: &Record, from| {
            view.lock().on_record(record, from, from.same_scope(&agent_ctx));
        });

        let view = self.clone();
        let agent_ctx = ctx.clone();
        ctx.on(move |delta: &Delta, from| view.lock().on_delta(delta, from.same_scope(&agent_ctx)));

        if self.is_live() {
            let view = self.clone();
            ctx.on(move |progress: &ToolProgress, _| view.lock().on_progress(progress));
        }
    }

    /// `coding`, with its warnings shown here. Printed past the view, they would tear its rows.
    pub(crate) fn take_warnings(&self, coding: &Coding) -> Coding {
        let view = self.clone();
        coding
            .clone()
            .on_warning(move |warning| view.note(Style::Plain, &format!("minidsh: {warning}")))
    }

    /// Whether there is a terminal to redraw.
    pub(crate) fn is_live(&self) -> bool {
        self.lock().screen.is_live
    }

    /// Adds a line to the scrollback.
    pub(crate) fn note(&self, style: Style, line: &str) {
        self.lock().note(style, line);
    }

    /// Adds a whole diff to the scrollback.
    pub(crate) fn note_diff(&self, diff: &str) {
        let screen = &mut self.lock().screen;
        let painted = screen.paint_diff(diff, usize::MAX);
        screen.note(&painted);
    }

    /// Redraws the unfinished row, the running calls, the spinner, and what the user is typing.
    pub(crate) fn redraw(&self, typed: &str) {
        let mut state = self.lock();
        // Drawing would erase the part of the line that is printed.
        if state.is_mid_code() {
            return;
        }
        let rows = state.live_rows(typed);
        state.screen.draw(&rows);
    }

    /// Takes the redrawn rows away, for a prompt or the end.
    pub(crate) fn settle(&self) {
        let mut state = self.lock();
        state.end_reply();
        state.running.clear();
        state.screen.draw(&[]);
    }

    fn lock(&self) -> MutexGuard<'_, ViewState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ViewState {
    /// `is_own` is false for an event of a subagent.
    fn on_record(&mut self, record: &Record, from: &Context, is_own: bool) {
        match &record.event {
            Event::TurnStart(_) if is_own => self.turn_began = Instant::now(),
            Event::AssistantMessage(_) if is_own => self.end_reply(),
            Event::ToolStart(start) => {
                if let Some(call) = ShownCall::find(from, &start.id, is_own) {
                    self.running.push(RunningCall { call, began: Instant::now() });
                }
            }
            Event::ToolResult(result) => {
                if let Some(call) = ShownCall::find(from, &result.id, is_own) {
                    self.on_result(&call, result);
                }
            }
            Event::SurfaceReplace(replace)
                if replace.edits.iter().all(|edit| edit.withheld().is_some()) => {}
            Event::SurfaceReplace(_) if !follows_a_refusal(from) => {
                self.note(Style::Dim, "shortened the conversation to make room");
            }
            Event::ModelCall(call) => {
                if let Some(why) = why_it_failed(call) {
                    self.note(Style::Yellow, &format!("the {} failed: {why}", call.purpose));
                }
            }
            Event::SessionRepair(repair) => {
                self.note(Style::Yellow, &format!("repaired the log: {}", repair.detail));
            }
            _ => {}
        }
    }

    fn on_delta(&mut self, delta: &Delta, is_own: bool) {
        match delta {
            Delta::Text(more) if is_own => {
                let Some(markdown) = &mut self.markdown else { return };
                let rows = markdown.push(more, self.screen.columns, self.screen.has_colour);
                self.activity.clear();
                self.screen.answer(&rows);
            }
            Delta::Reasoning(_) => "thinking".clone_into(&mut self.activity),
            Delta::Call { name, .. } => self.activity = format!("calling {name}"),
            Delta::Discard if is_own && self.markdown.is_some() => {
                self.end_reply();
                self.note(Style::Yellow, "(the reply above broke off, and does not count)");
            }
            Delta::Retry { attempt, wait, error, .. } => {
                let why = text::brief(&error.message, RETRY_REASON_COLUMNS);
                let wait = wait.as_secs_f32();
                let line = format!("attempt {attempt} failed: {why}; trying again in {wait:.1} s");
                self.note(Style::Yellow, &line);
            }
            _ => {}
        }
    }

    fn on_progress(&mut self, progress: &ToolProgress) {
        // A progress bar ends its versions with a return.
        let last_line = progress.text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default();
        self.activity = text::brief(last_line, ACTIVITY_COLUMNS);
    }

    fn on_result(&mut self, call: &ShownCall, result: &ToolResult) {
        let started = self.running.extract_if(.., |running| running.call.is(call)).last();
        // A call that was denied never started, and has no time.
        let time = match started {
            Some(running) => format!(" {:.1}s", running.began.elapsed().as_secs_f32()),
            None => String::new(),
        };
        let lines = result_lines(&self.screen, &call.label, &time, result);
        self.activity.clear();
        self.screen.note(&lines);
    }

    fn note(&mut self, style: Style, line: &str) {
        if self.is_mid_code() {
            self.end_reply();
        }
        let painted = self.screen.paint(style, &text::plain(line));
        self.screen.note(&painted);
    }

    fn end_reply(&mut self) {
        if let Some(markdown) = &mut self.markdown {
            let last_row = markdown.finish(self.screen.has_colour);
            self.screen.answer(&last_row);
        }
        self.activity.clear();
    }

    fn is_mid_code(&self) -> bool {
        self.markdown.as_ref().is_some_and(Markdown::is_mid_code)
    }

    fn live_rows(&self, typed: &str) -> Vec<String> {
        let width = self.screen.columns - 1;
        let mut rows = Vec::new();
        if let Some(markdown) = &self.markdown {
            let unfinished = markdown.unfinished_row(self.screen.has_colour);
            if !unfinished.is_empty() {
                rows.push(unfinished);
            }
        }
        for running in self.running.iter().take(MAX_RUNNING_ROWS) {
            rows.push(self.spinner_row(running.began, &running.call.label, width));
        }
        if self.running.is_empty() || !self.activity.is_empty() {
            rows.push(self.spinner_row(self.turn_began, &self.activity, width));
        }
        if !typed.is_empty() {
            // Of a long line, the end is shown, where the user is typing.
            let start = typed.ceil_char_boundary(typed.len().saturating_sub(width - TYPED_MARGIN));
            rows.push(text::brief(&format!("> {}", &typed[start..]), width));
        }
        rows
    }

    fn spinner_row(&self, since: Instant, label: &str, width: usize) -> String {
        let frame = self.turn_began.elapsed().as_millis() as usize / SPINNER_FRAME_MS;
        let spinner = SPINNER[frame % SPINNER.len()];
        let row = format!("{spinner} {}s {label}", since.elapsed().as_secs());
        self.screen.paint(Style::Dim, &text::brief(&row, width))
    }
}

impl ShownCall {
    /// The call `id` in the open step of the session of `ctx`.
    fn find(ctx: &Context, id: &str, is_own: bool) -> Option<ShownCall> {
        let session = ctx.session().ok()?;
        let state = session.state();
        let step = state.step()?;
        let call = step.call(id)?;
        let called = &call.called;
        // A hook or a person may have changed what runs.
        let changed_args = call.started.as_ref().and_then(|start| start.args.as_ref());
        let args = changed_args.unwrap_or(&called.args);

        let description = ctx.describe_call(&called.name, args);
        let subject = summary::subject(&description, args);
        let indent = if is_own { "" } else { "↳ " };
        let label = format!("{indent}{} {subject}", called.name);
        Some(ShownCall { session: session.id().clone(), id: id.to_owned(), label })
    }

    fn is(&self, other: &ShownCall) -> bool {
        self.session == other.session && self.id == other.id
    }
}

/// Whether the open step's request was refused for what it held, and not for its size.
fn follows_a_refusal(ctx: &Context) -> bool {
    let Ok(session) = ctx.session() else { return false };
    let state = session.state();
    let error = state.step().and_then(|step| step.error.as_ref());
    error.is_some_and(|error| error.kind != ErrorKind::ContextOverflow)
}

/// Why a request that a plugin made, such as one for a summary, gave no usable reply.
fn why_it_failed(call: &ModelCall) -> Option<String> {
    match (&call.error, &call.stop_reason) {
        (Some(error), _) => Some(text::brief(&error.message, RETRY_REASON_COLUMNS)),
        (None, Some(StopReason::MaxTokens)) => Some("its reply was cut off".to_owned()),
        _ => None,
    }
}

/// A finished call: its line, and below it the cause of a failure or a notice, and its diff.
fn result_lines(screen: &Screen, label: &str, time: &str, result: &ToolResult) -> String {
    let width = screen.columns - RESULT_MARGIN;
    let succeeded = result.outcome == ToolOutcome::Ok;
    let mark =
        if succeeded { screen.paint(Style::Green, "✓") } else { screen.paint(Style::Red, "✗") };
    let mut lines =
        format!("{mark} {}{}", text::brief(label, width), screen.paint(Style::Dim, time));

    if let Some(notice) = result.meta.get(meta::NOTICE).and_then(Value::as_str) {
        lines += &format!("\n    {}", screen.paint(Style::Yellow, &text::plain(notice)));
    } else if !succeeded {
        let cause = format!("{}: {}", result.outcome, cause_of_failure(result));
        lines += &format!("\n    {}", screen.paint(Style::Red, &text::brief(&cause, width * 2)));
    }

    if screen.is_live
        && let Some(diff) = result.meta.get(meta::DIFF).and_then(Value::as_str)
        && !diff.is_empty()
    {
        lines += &format!("\n{}", screen.paint_diff(diff, MAX_DIFF_LINES));
    }
    lines
}

/// A command's failure is at the end of its result, and why a call was cut short is at the start.
fn cause_of_failure(result: &ToolResult) -> &str {
    let mut lines = result.result.lines();
    let cause =
        if result.outcome == ToolOutcome::Unknown { lines.next() } else { lines.next_back() };
    cause.unwrap_or_default()
}
