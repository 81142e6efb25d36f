//! The links at the side of the page: to each changed file, turn and compaction.

use super::diff;
use crate::call::Call;
use crate::outline::Outline;
use crate::words;
use maud::{Markup, html};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Default)]
struct ChangedFile<'a> {
    diffs: Vec<&'a str>,
    /// The call that changed it last, or that started the subagent which did.
    last_call: u64,
}

pub(super) fn contents(outline: &Outline) -> Markup {
    html! {
        (changed_files(outline))
        p.label { "Turns" }
        div.links {
            @for turn in outline.turns() {
                a.undone[outline.is_undone(turn.seq)] href={ "#turn-" (turn.seq) } {
                    b { (turn.title()) }
                    span { (words::excerpt(turn.prompt.unwrap_or_default())) }
                }
            }
        }
        @if !outline.compactions.is_empty() {
            p.label { "Compactions" }
            div.links {
                @for compaction in &outline.compactions {
                    a href={ "#compaction-" (compaction.seq) } { "At step " (compaction.step) }
                }
            }
        }
    }
}

fn changed_files(outline: &Outline) -> Markup {
    let mut files = BTreeMap::new();
    for call in outline.steps().flat_map(|step| &step.calls) {
        add_changes(&mut files, call, call.seq);
    }
    let has_calls = outline.steps().any(|step| !step.calls.is_empty());
    html! {
        @if !files.is_empty() {
            p.label { "Changed files" }
            div.links {
                @for (path, file) in &files {
                    a.file href={ "#call-" (file.last_call) } {
                        code { (path_in_workspace(outline, path).unwrap_or(path)) }
                        (diff::tally(&file.diffs))
                    }
                }
            }
        }
        @if has_calls {
            p.aside { "Files that commands changed are not listed." }
        }
    }
}

fn add_changes<'a>(files: &mut BTreeMap<&'a str, ChangedFile<'a>>, call: &Call<'a>, card: u64) {
    if let Some(path) = call.path()
        && let Some(diff) = call.diff()
    {
        let file = files.entry(path).or_default();
        file.diffs.push(diff);
        file.last_call = card;
    }
    if let Some(subagent) = &call.subagent {
        for inner in subagent.steps().flat_map(|step| &step.calls) {
            add_changes(files, inner, card);
        }
    }
}

/// `path` relative to the session's workspace, if it lies there.
fn path_in_workspace<'a>(outline: &Outline, path: &'a str) -> Option<&'a str> {
    let workspace = outline.workspace()?;
    let relative = Path::new(path).strip_prefix(workspace).ok()?;
    relative.to_str()
}
