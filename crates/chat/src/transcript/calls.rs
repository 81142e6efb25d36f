//! A call's rows, while it runs and once it has ended.

use super::diff::diff_rows;
use crate::activity::{CallEnd, Detail, ShownCall};
use crate::row::{Row, style};
use crate::text;
use minidsh_session_api::ToolOutcome;
use minidsh_tools_api::CallKind;
use std::time::{Duration, Instant};

pub(super) const INDENT: usize = 4;

const LIVE_LINES: usize = 4;
const LINES_AFTER_SUCCESS: usize = 4;
const LINES_AFTER_FAILURE: usize = 12;
const MAX_DIFF_LINES: usize = 24;
const KEPT_OUTPUT_BYTES: usize = 4 << 10;

/// What was left out of the transcript, and can be asked for.
pub(crate) enum Folded {
    Output { title: Row, text: String },
    Diff { title: Row, text: String },
    Reasoning(String),
}

impl Folded {
    pub(super) fn rows(self, columns: usize) -> Vec<Row> {
        match self {
            Folded::Output { title, text } => {
                [vec![title], Row::lines(style::PLAIN, &text)].concat()
            }
            Folded::Diff { title, text } => [vec![title], diff_rows(&text, false)].concat(),
            Folded::Reasoning(text) => super::reasoning_rows(&text, columns),
        }
    }
}

pub(super) struct RunningCall {
    pub(super) call: ShownCall,
    pub(super) began: Instant,
    /// The end of what it has printed.
    output: String,
}

impl RunningCall {
    pub(super) fn new(call: ShownCall) -> RunningCall {
        RunningCall { call, began: Instant::now(), output: String::new() }
    }

    pub(super) fn add_output(&mut self, more: &str) {
        self.output += more;
        let start = self.output.len().saturating_sub(KEPT_OUTPUT_BYTES);
        self.output.drain(..self.output.ceil_char_boundary(start));
    }

    pub(super) fn rows(&self, spinner: &Row, columns: usize) -> Vec<Row> {
        let time = format!(" {}s", self.began.elapsed().as_secs());
        let mut rows = vec![title(spinner.clone(), &self.call, &time, columns)];
        rows.extend(last_lines(&self.output, LIVE_LINES, columns));
        rows
    }
}

/// A call that has ended: its title, and below it what there is to say. `time` is `None` for a call
/// that never started.
pub(super) fn finished(
    call: &ShownCall,
    end: CallEnd,
    time: Option<Duration>,
    detail: Detail,
    columns: usize,
) -> (Vec<Row>, Option<Folded>) {
    let succeeded = end.outcome == ToolOutcome::Ok;
    let mark = if succeeded { Row::new(style::GOOD, "✓") } else { Row::new(style::BAD, "✗") };
    // In a conversation, a time that no one has noticed is only clutter.
    let time = time.filter(|time| detail < Detail::Conversation || time.as_secs() > 0);
    let time = time.map(|time| format!(" {:.1}s", time.as_secs_f32())).unwrap_or_default();
    let title = title(mark, call, &time, columns);

    let mut rows = vec![title.clone()];
    let mut folded = None;
    let shows_output = detail >= Detail::Output && call.kind == CallKind::Execute;
    if detail >= Detail::Output
        && let Some(diff) = end.diff
    {
        let mut lines = diff_rows(&diff, false);
        let left_out = lines.len().saturating_sub(MAX_DIFF_LINES);
        lines.truncate(MAX_DIFF_LINES);
        rows.extend(lines.into_iter().map(|line| line.clipped(columns)));
        rows.extend(fold_row(left_out, "more", detail));
        if left_out > 0 {
            folded = Some(Folded::Diff { title, text: diff });
        }
    } else if shows_output {
        // That it has succeeded is said by the mark.
        let output = end.output.strip_suffix("[exit status 0]").unwrap_or(&end.output);
        let (lines, whole) = output_rows(title, output, succeeded, detail, columns);
        rows.extend(lines);
        folded = whole;
    } else if !succeeded && end.notice.is_none() {
        let cause = format!("{}: {}", end.outcome, cause_of_failure(&end.output, end.outcome));
        rows.push(Row::new(style::BAD, &text::brief(&cause, columns * 2)).indented(INDENT));
    }
    if let Some(notice) = &end.notice {
        rows.extend(Row::lines(style::WARNING, notice).into_iter().map(|row| row.indented(INDENT)));
    }
    (rows, folded)
}

/// The last lines of a command's output, and all of it if those are not all.
pub(crate) fn output_rows(
    title: Row,
    output: &str,
    succeeded: bool,
    detail: Detail,
    columns: usize,
) -> (Vec<Row>, Option<Folded>) {
    let output = output.trim_end();
    let count = if succeeded { LINES_AFTER_SUCCESS } else { LINES_AFTER_FAILURE };
    let left_out = output.lines().count().saturating_sub(count);
    let mut rows = Vec::from_iter(fold_row(left_out, "earlier", detail));
    rows.extend(last_lines(output, count, columns));

    let is_cut = left_out > 0 || output.lines().any(|line| line.len() > columns - INDENT);
    (rows, if is_cut { Some(Folded::Output { title, text: output.to_owned() }) } else { None })
}

fn title(mark: Row, call: &ShownCall, time: &str, columns: usize) -> Row {
    let title = mark.with(style::BOLD, &format!(" {}", call.name));
    let title = title.with(style::PLAIN, format!(" {}", call.subject).trim_end());
    title.clipped(columns.saturating_sub(time.len())).with(style::DIM, time)
}

fn last_lines(output: &str, count: usize, columns: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for line in output.trim_end().lines().rev().take(count) {
        // A progress bar ends its versions with a return.
        let latest = line.rsplit('\r').next().unwrap_or_default();
        rows.push(Row::new(style::DIM, &text::brief(latest, columns - INDENT)).indented(INDENT));
    }
    rows.reverse();
    rows
}

fn fold_row(left_out: usize, which: &str, detail: Detail) -> Option<Row> {
    if left_out == 0 {
        return None;
    }
    let lines = if left_out == 1 { "line" } else { "lines" };
    let key = if detail == Detail::Conversation { " (ctrl-o)" } else { "" };
    Some(Row::new(style::DIM, &format!("… {left_out} {which} {lines}{key}")).indented(INDENT))
}

/// A command's failure is at the end of its result, and why a call was cut short is at the start.
fn cause_of_failure(output: &str, outcome: ToolOutcome) -> &str {
    let mut lines = output.lines();
    let cause = if outcome == ToolOutcome::Unknown { lines.next() } else { lines.next_back() };
    cause.unwrap_or_default()
}
