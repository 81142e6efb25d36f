//! An agent's events, for people.

use crate::screen::{Screen, Style};
use crate::{markdown::Markdown, text};
use minidsh::prelude::*;
use minidsh::session_api::{State, ToolOutcome, ToolResult};
use minidsh::tools_api::ToolProgress;
use serde_json::Value;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

struct Running {
    /// The session and the call.
    key: (String, String),
    label: String,
    began: Instant,
}

struct Shown {
    screen: Screen,
    /// Present when the answer is streamed to a terminal.
    markdown: Option<Markdown>,
    running: Vec<Running>,
    /// What the model is doing, or a tool's last line of output.
    activity: String,
    began: Instant,
}

#[derive(Clone)]
pub(crate) struct View(Arc<Mutex<Shown>>);

impl View {
    pub(crate) fn new(streams_answer: bool) -> View {
        let (markdown, began) = (streams_answer.then(Markdown::default), Instant::now());
        View(Arc::new(Mutex::new(Shown {
            screen: Screen::new(),
            markdown,
            running: Vec::new(),
            activity: String::new(),
            began,
        })))
    }

    pub(crate) fn watch(&self, ctx: &Context) {
        let (view, root) = (self.clone(), ctx.clone());
        ctx.on(move |record: &Record, from| {
            view.lock().record(record, from, from.same_scope(&root))
        });
        let (view, root) = (self.clone(), ctx.clone());
        ctx.on(move |delta: &Delta, from| view.lock().delta(delta, from.same_scope(&root)));
        if self.is_live() {
            let view = self.clone();
            ctx.on(move |more: &ToolProgress, _| {
                view.lock().activity = text::brief(
                    more.text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default(),
                    200,
                );
            });
        }
    }

    pub(crate) fn is_live(&self) -> bool {
        self.lock().screen.live
    }

    /// Adds a line to the scrollback.
    pub(crate) fn note(&self, style: Style, line: &str) {
        self.lock().note(style, line);
    }

    pub(crate) fn note_diff(&self, diff: &str) {
        let screen = &mut self.lock().screen;
        screen.note(&screen.diff(diff, usize::MAX));
    }

    /// Redraws the unfinished row, the running calls, the spinner, and what the user is typing.
    pub(crate) fn redraw(&self, typed: &str) {
        let Shown { screen, markdown, running, activity, began } = &mut *self.lock();
        let Some(unfinished) =
            markdown.as_ref().map_or(Some(String::new()), |md| md.unfinished(screen.colour))
        else {
            return;
        };
        let (width, spinner) = (
            screen.columns - 1,
            SPINNER[began.elapsed().as_millis() as usize / 80 % SPINNER.len()],
        );
        let row = |since: &Instant, what: &str| {
            screen.paint(
                Style::Dim,
                &text::brief(&format!("{spinner} {}s {what}", since.elapsed().as_secs()), width),
            )
        };
        let mut rows = Vec::from_iter(Some(unfinished).filter(|row| !row.is_empty()));
        rows.extend(running.iter().take(6).map(|call| row(&call.began, &call.label)));
        rows.extend((running.is_empty() || !activity.is_empty()).then(|| row(began, activity)));
        if !typed.is_empty() {
            let end = &typed[typed.ceil_char_boundary(typed.len().saturating_sub(width - 4))..];
            rows.push(text::brief(&format!("> {end}"), width));
        }
        screen.draw(&rows);
    }

    /// Takes the redrawn rows away, for a prompt or the end.
    pub(crate) fn settle(&self) {
        let mut shown = self.lock();
        shown.end_reply();
        shown.running.clear();
        shown.screen.draw(&[]);
    }

    fn lock(&self) -> MutexGuard<'_, Shown> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shown {
    fn note(&mut self, style: Style, line: &str) {
        if self.markdown.as_ref().is_some_and(Markdown::is_mid_code) {
            self.end_reply();
        }
        self.screen.note(&self.screen.paint(style, &text::plain(line)));
    }

    fn end_reply(&mut self) {
        let last = self.markdown.as_mut().map(|markdown| markdown.finish(self.screen.colour));
        self.screen.answer(&last.unwrap_or_default());
        self.activity.clear();
    }

    fn delta(&mut self, delta: &Delta, own: bool) {
        match (delta, &mut self.markdown) {
            (Delta::Text(more), Some(markdown)) if own => {
                self.activity.clear();
                self.screen.answer(&markdown.push(more, self.screen.columns, self.screen.colour));
            }
            (Delta::Reasoning(_), _) => "thinking".clone_into(&mut self.activity),
            (Delta::Call { name, .. }, _) => self.activity = format!("calling {name}"),
            (Delta::Discard, Some(_)) if own => {
                self.end_reply();
                self.note(Style::Yellow, "(the reply above broke off, and does not count)");
            }
            (Delta::Retry { attempt, wait, error, .. }, _) => {
                let why = text::brief(&error.message, 160);
                self.note(
                    Style::Yellow,
                    &format!(
                        "attempt {attempt} failed: {why}; trying again in {:.1} s",
                        wait.as_secs_f32()
                    ),
                );
            }
            _ => {}
        }
    }

    fn record(&mut self, record: &Record, from: &Context, own: bool) {
        let call = |id: &str| {
            let session = from.session().ok()?;
            let called = session.state().step()?.call(id)?.called.clone();
            let label =
                format!("{}{} {}", if own { "" } else { "↳ " }, called.name, gist(&called.args));
            Some(Running {
                key: (session.id().to_string(), id.into()),
                label,
                began: Instant::now(),
            })
        };
        match &record.event {
            Event::TurnStart(_) if own => self.began = Instant::now(),
            Event::AssistantMessage(_) if own => self.end_reply(),
            Event::ToolStart(start) => self.running.extend(call(&start.id)),
            Event::ToolResult(result) => {
                call(&result.id).into_iter().for_each(|call| self.result(call, result))
            }
            Event::SurfaceReplace(_) => {
                self.note(Style::Dim, "shortened the conversation to make room")
            }
            Event::SessionRepair(repair) => {
                self.note(Style::Yellow, &format!("repaired the log: {}", repair.detail))
            }
            _ => {}
        }
    }

    fn result(&mut self, call: Running, result: &ToolResult) {
        let ran = self.running.extract_if(.., |running| running.key == call.key).last();
        let time = ran
            .map(|ran| format!(" {:.1}s", ran.began.elapsed().as_secs_f32()))
            .unwrap_or_default();
        let (screen, width) = (&self.screen, self.screen.columns - 12);
        let mark = if result.outcome == ToolOutcome::Ok {
            screen.paint(Style::Green, "✓")
        } else {
            screen.paint(Style::Red, "✗")
        };
        let mut lines = format!(
            "{mark} {}{}",
            text::brief(&call.label, width),
            screen.paint(Style::Dim, &time)
        );
        let notice = result.meta.get("notice").and_then(Value::as_str);
        if result.outcome != ToolOutcome::Ok && notice.is_none() {
            // A command's failure is at its end, and why a call was cut short at its start.
            let mut said = result.result.lines();
            let cause =
                if result.outcome == ToolOutcome::Unknown { said.next() } else { said.next_back() };
            let cause = cause.unwrap_or_default();
            lines += &format!(
                "\n    {}",
                screen.paint(
                    Style::Red,
                    &text::brief(&format!("{}: {cause}", result.outcome), width * 2)
                )
            );
        }
        lines.extend(
            notice.map(|notice| {
                format!("\n    {}", screen.paint(Style::Yellow, &text::plain(notice)))
            }),
        );
        let diff = result
            .meta
            .get("diff")
            .and_then(Value::as_str)
            .filter(|diff| screen.live && !diff.is_empty());
        lines.extend(diff.map(|diff| format!("\n{}", screen.diff(diff, 24))));
        self.activity.clear();
        self.screen.note(&lines);
    }
}

/// The argument that says most about a call.
pub(crate) fn gist(args: &Value) -> String {
    let main =
        ["command", "pattern", "path", "prompt"].into_iter().find_map(|key| args[key].as_str());
    main.map_or_else(|| text::brief(&args.to_string(), 200), |main| text::brief(main, 200))
}

/// Tokens, cache hits, cost, and how full the window is.
pub(crate) fn usage(state: &State) -> String {
    let (spent, config) = (state.spent(), state.config());
    let percent = |part: u64, whole: u64| (part as f64 * 100.0 / whole.max(1) as f64).round();
    let (input, output) = (spent.usage.input_tokens, spent.usage.output_tokens);
    let mut line = format!(
        "{input} tokens in ({}% cached), {output} out",
        percent(spent.usage.cache_read_tokens, input)
    );
    line.extend(config.prices.map(|_| format!(", cost {:.4}", spent.cost)));
    let full = state.surface().measured().zip(config.context_window);
    line.extend(
        full.map(|((_, tokens), window)| format!(", window {}% full", percent(tokens, window))),
    );
    line
}
