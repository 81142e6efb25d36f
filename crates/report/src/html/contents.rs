//! The links at the side of the page: to each turn, and to each change to a file.

use super::diff;
use crate::outline::Outline;
use crate::words;
use maud::{Markup, html};
use std::path::Path;

struct FileChange<'a> {
    path: &'a str,
    diff: &'a str,
    call_seq: u64,
}

pub(super) fn contents(outline: &Outline) -> Markup {
    let changes = file_changes(outline);
    html! {
        p.label { "Turns" }
        @for turn in outline.turns() {
            a.undone[outline.is_undone(turn.seq)] href={ "#turn-" (turn.seq) } {
                b { (turn.title()) }
                span { (words::excerpt(turn.prompt.unwrap_or_default())) }
            }
        }
        @if !changes.is_empty() {
            p.label { "Changes to files" }
        }
        @for change in &changes {
            a.file href={ "#call-" (change.call_seq) } {
                code { (path_in_workspace(outline, change.path).unwrap_or(change.path)) }
                (diff::tally(change.diff))
            }
        }
    }
}

/// Sorted by path, with the changes to one file in the order of the log.
fn file_changes<'a>(outline: &Outline<'a>) -> Vec<FileChange<'a>> {
    let mut changes = Vec::new();
    for call in outline.steps().flat_map(|step| &step.calls) {
        if let Some(path) = call.path()
            && let Some(diff) = call.diff()
        {
            changes.push(FileChange { path, diff, call_seq: call.seq });
        }
    }
    changes.sort_by_key(|change| change.path);
    changes
}

/// `path` relative to the session's workspace, if it lies there.
fn path_in_workspace<'a>(outline: &Outline, path: &'a str) -> Option<&'a str> {
    let workspace = outline.workspace()?;
    let relative = Path::new(path).strip_prefix(workspace).ok()?;
    relative.to_str()
}
