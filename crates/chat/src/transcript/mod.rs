//! The conversation as rows: those that are finished, and the live ones of what is going on.

mod calls;
mod diff;

pub(crate) use calls::{Folded, output_rows};
pub(crate) use diff::diff_rows;

use crate::activity::{Activity, CallEnd, Detail, ShownCall};
use crate::markdown::{Layout, Markdown};
use crate::row::{Paint, Row, style};
use crate::text;
use calls::RunningCall;
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use std::{fmt, mem};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
pub(crate) const SPINNER_FRAME: Duration = Duration::from_millis(80);

const MAX_RUNNING_SHOWN: usize = 6;
const MAX_PROMPT_LINES: usize = 12;
const MAX_PROMPT_LINE_COLUMNS: usize = 2000;
const LIVE_REASONING_ROWS: usize = 3;
/// Only the latest folds can be opened, and only the start of very long reasoning.
const MAX_FOLDS: usize = 50;
const MAX_REASONING_BYTES: usize = 256 << 10;

/// A finished row.
#[derive(Debug)]
pub struct Printed {
    /// The row.
    pub row: Row,
    /// Whether it is of the model's reply, and not a remark about the work.
    pub is_reply: bool,
}

/// A blank row parts one kind of section from the next.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Section {
    Prompt,
    Reply,
    Work,
    Note,
}

/// Turns activities into rows.
pub struct Transcript {
    detail: Detail,
    layout: Layout,
    finished: Vec<Printed>,
    section: Option<Section>,
    reply: Markdown,
    reasoning: String,
    unfolds_reasoning: bool,
    /// The tool whose call the model is writing.
    calling: Option<String>,
    running: Vec<RunningCall>,
    /// The hunks that approvals have shown, and whose calls have not ended.
    shown_diffs: Vec<String>,
    /// The latest last.
    folds: VecDeque<Folded>,
}

impl Transcript {
    /// An empty one, for a screen that is painted so.
    pub fn new(detail: Detail, paint: Paint) -> Transcript {
        Transcript {
            detail,
            layout: Layout { columns: 80, has_colours: paint == Paint::Colours },
            finished: Vec::new(),
            section: None,
            reply: Markdown::default(),
            reasoning: String::new(),
            unfolds_reasoning: false,
            calling: None,
            running: Vec::new(),
            shown_diffs: Vec::new(),
            folds: VecDeque::new(),
        }
    }

    /// Sets the width of the rows to come.
    pub fn set_columns(&mut self, columns: usize) {
        self.layout.columns = columns;
    }

    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    /// Takes in one activity.
    pub fn add(&mut self, activity: Activity) {
        match activity {
            Activity::Prompt(text) => self.add_prompt(&text),
            Activity::Text(more) => {
                self.end_reasoning();
                let rows = self.reply.push(&more, self.layout);
                self.print(Section::Reply, rows);
            }
            Activity::Reasoning(more) if self.reasoning.len() < MAX_REASONING_BYTES => {
                self.reasoning += &more;
            }
            Activity::Reasoning(_) => {}
            Activity::Calling(name) => self.calling = Some(name),
            Activity::ReplyEnded => self.end_reply(),
            Activity::CallBegan(call) => self.running.push(RunningCall::new(call)),
            Activity::Progress(key, more) => {
                if let Some(running) =
                    self.running.iter_mut().find(|running| running.call.key == key)
                {
                    running.add_output(&more);
                }
            }
            Activity::CallEnded(call, end) => self.add_call(&call, *end),
            Activity::DiffShown(diff) => self.shown_diffs.push(diff::hunks_of(&diff).to_owned()),
            Activity::Note(rows) => self.print(Section::Note, rows),
        }
    }

    /// Ends all that is open, for when the work has stopped.
    pub fn settle(&mut self) {
        self.end_reply();
        self.running.clear();
    }

    /// Gives the rows that have been finished since it was last asked.
    pub fn take_finished(&mut self) -> Vec<Printed> {
        mem::take(&mut self.finished)
    }

    pub(crate) fn finished_count(&self) -> usize {
        self.finished.len()
    }

    /// The rows of what is going on in work that has run `since` then. `hint` follows the spinner.
    pub fn live_rows(&self, since: Instant, hint: &str) -> Vec<Row> {
        let columns = self.layout.columns;
        let mut rows = self.reply.open_rows(self.layout);
        if !rows.is_empty() && self.needs_gap_before(Section::Reply) {
            rows.insert(0, Row::default());
        }
        if self.detail == Detail::Conversation {
            rows.push(Row::default());
        }
        rows.extend(self.live_reasoning());

        let frame = since.elapsed().as_millis() / SPINNER_FRAME.as_millis();
        let spinner = Row::new(style::ACCENT, SPINNER[frame as usize % SPINNER.len()]);
        for running in self.running.iter().take(MAX_RUNNING_SHOWN) {
            rows.extend(running.rows(&spinner, columns));
        }
        if self.running.is_empty() {
            let doing = match &self.calling {
                Some(name) => format!("calling {}", text::brief(name, columns)),
                None if self.reasoning.is_empty() => "working".to_owned(),
                None => "thinking".to_owned(),
            };
            let seconds = since.elapsed().as_secs();
            rows.push(spinner.with(style::DIM, &format!(" {doing} {seconds}s{hint}")));
        }
        rows
    }

    /// Shows the latest fold whole. Each call goes one further back.
    pub(crate) fn unfold(&mut self) {
        let rows = match self.folds.pop_back() {
            Some(folded) => folded.rows(self.layout.columns),
            None => Row::lines(style::DIM, "nothing more is folded"),
        };
        self.print(Section::Note, rows);
    }

    pub(crate) fn keep_fold(&mut self, folded: Folded) {
        if self.folds.len() == MAX_FOLDS {
            self.folds.pop_front();
        }
        self.folds.push_back(folded);
    }

    /// Switches whether reasoning is shown whole from now on, and says whether it is.
    pub(crate) fn toggle_reasoning(&mut self) -> bool {
        self.unfolds_reasoning = !self.unfolds_reasoning;
        self.unfolds_reasoning
    }

    fn add_prompt(&mut self, prompt: &str) {
        let mut rows = Vec::new();
        let mut lines = prompt.trim().lines();
        for line in lines.by_ref().take(MAX_PROMPT_LINES) {
            let mark = Row::new(style::ACCENT, if rows.is_empty() { "› " } else { "  " });
            let line = Row::new(style::BOLD, &text::brief(line, MAX_PROMPT_LINE_COLUMNS));
            rows.extend(line.hanging_from(&mark, self.layout.columns));
        }
        match lines.count() {
            0 => {}
            more => rows.push(Row::new(style::DIM, &format!("  … {more} more lines"))),
        }
        self.print(Section::Prompt, rows);
    }

    fn add_call(&mut self, call: &ShownCall, mut end: CallEnd) {
        let started = self.running.extract_if(.., |running| running.call.key == call.key).last();
        let hunks = end.diff.as_deref().map(diff::hunks_of);
        if let Some(place) = self.shown_diffs.iter().position(|shown| Some(&**shown) == hunks) {
            self.shown_diffs.remove(place);
            end.diff = Some(String::new());
        }
        let call = started.as_ref().map_or(call, |running| &running.call);
        let time = started.as_ref().map(|running| running.began.elapsed());
        let (rows, folded) = calls::finished(call, end, time, self.detail, self.layout.columns);
        self.print(Section::Work, rows);
        if let Some(folded) = folded.filter(|_| self.detail == Detail::Conversation) {
            self.keep_fold(folded);
        }
    }

    fn end_reply(&mut self) {
        self.end_reasoning();
        let rows = self.reply.finish(self.layout);
        self.print(Section::Reply, rows);
        self.calling = None;
    }

    fn end_reasoning(&mut self) {
        let reasoning = mem::take(&mut self.reasoning).trim().to_owned();
        if reasoning.is_empty() || self.detail < Detail::Conversation {
            return;
        }
        let columns = self.layout.columns;
        let mut rows = reasoning_rows(&reasoning, columns);
        if !self.unfolds_reasoning && rows.len() > 1 {
            let hint = " (ctrl-o)";
            let start = text::brief(&reasoning, columns - REASONING_MARK.len() - hint.len());
            rows = vec![Row::new(REASONING_STYLE, &format!("{REASONING_MARK}{start}{hint}"))];
            self.keep_fold(Folded::Reasoning(reasoning));
        }
        self.print(Section::Work, rows);
    }

    fn live_reasoning(&self) -> Vec<Row> {
        let columns = self.layout.columns;
        // Enough for the rows that are shown, however long all of it is.
        let start = self.reasoning.len().saturating_sub(4 * columns * LIVE_REASONING_ROWS);
        let mut rows =
            reasoning_rows(&self.reasoning[self.reasoning.floor_char_boundary(start)..], columns);
        rows.split_off(rows.len().saturating_sub(LIVE_REASONING_ROWS))
    }

    fn print(&mut self, section: Section, rows: Vec<Row>) {
        if rows.is_empty() {
            return;
        }
        if self.needs_gap_before(section) {
            self.finished.push(Printed { row: Row::default(), is_reply: false });
        }
        self.section = Some(section);
        let is_reply = section == Section::Reply;
        self.finished.extend(rows.into_iter().map(|row| Printed { row, is_reply }));
    }

    fn needs_gap_before(&self, section: Section) -> bool {
        let Some(last) = self.section.filter(|_| self.detail == Detail::Conversation) else {
            return false;
        };
        // What a slash command says stands right below it.
        let is_answer_to_command = last == Section::Prompt && section == Section::Note;
        section == Section::Prompt || (last != section && !is_answer_to_command)
    }
}

impl fmt::Debug for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transcript").field("detail", &self.detail).finish_non_exhaustive()
    }
}

const REASONING_MARK: &str = "~ ";
const REASONING_STYLE: anstyle::Style = style::DIM.italic();

fn reasoning_rows(reasoning: &str, columns: usize) -> Vec<Row> {
    let mark = Row::new(style::DIM, REASONING_MARK);
    let lines = reasoning.lines().filter(|line| !line.trim().is_empty());
    lines.flat_map(|line| Row::new(REASONING_STYLE, line).hanging_from(&mark, columns)).collect()
}

#[cfg(test)]
mod tests;
