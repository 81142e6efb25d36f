//! Messages, output and diffs.

use crate::{note::Note, words, words::Part};
use maud::{Markup, html};
use minidsh_message::Block;

/// The kinds of image that are shown. SVG is not among them, since it is markup.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// What a person or a model said.
pub(super) fn prose(text: &str, blocks: &[Block]) -> Markup {
    html! {
        @for part in words::parts(text, blocks) {
            @match part {
                Part::Text(text) => div.text dir="auto" { (with_code(text)) },
                Part::Opaque(_) => {},
                other => (exact(&other)),
            }
        }
    }
}

/// A part, with nothing left out.
pub(super) fn exact(part: &Part) -> Markup {
    html! {
        @match part {
            Part::Text(text) => div.mono { (text) },
            Part::Reasoning(text) => details { summary { "Reasoning" } div.text.dim { (text) } },
            Part::Image { media_type, data } => {
                @if IMAGES.contains(media_type) {
                    img src={ "data:" (media_type) ";base64," (data) } alt="An image in the message";
                } @else {
                    p.dim { "An image that is not shown: " code { (media_type) } }
                }
            },
            Part::Opaque(json) => (folded("The provider's own data", json)),
        }
    }
}

/// Sets what is between backticks as code. No character is added or lost.
fn with_code(text: &str) -> Markup {
    let mut fenced = false;
    html! {
        @for line in text.split_inclusive('\n') {
            @let fence = line.trim_start().starts_with("```");
            @let () = fenced ^= fence;
            @if fenced || fence {
                code.line.dim[fence] { (line) }
            } @else {
                @let pieces = Vec::from_iter(line.split('`'));
                @for pair in pieces.chunks(2).enumerate() {
                    @match pair {
                        (at, [plain, code]) if 2 * at + 2 < pieces.len() => { (plain) code.span { i { "`" } (code) i { "`" } } },
                        (_, rest) => (rest.join("`")),
                    }
                }
            }
        }
    }
}

pub(super) fn folded(label: &str, text: &str) -> Markup {
    html! { details { summary { (label) } div.mono { (text) } } }
}

/// A tool's text: in sight if it is short, and folded otherwise.
pub(super) fn output(label: &str, text: &str) -> Markup {
    match text.lines().count() {
        ..=6 if text.len() <= 600 => html! { div.mono { (text) } },
        lines => folded(&format!("{label}, {}", words::count(lines, "line")), text),
    }
}

/// The lines of a unified diff from its first hunk on, each with its class.
fn hunks(diff: &str) -> impl Iterator<Item = (&'static str, &str)> {
    let lines = diff
        .split_inclusive('\n')
        .skip_while(|line| line.starts_with("--- ") || line.starts_with("+++ "));
    lines.map(|line| match line.as_bytes().first() {
        Some(b'+') => ("added", line),
        Some(b'-') => ("removed", line),
        Some(b'@') => ("hunk", line),
        _ => ("same", line),
    })
}

/// Such as `+3 −1`.
pub(super) fn tally(diff: &str) -> Markup {
    let count = |of| hunks(diff).filter(|(class, _)| *class == of).count();
    html! { span.tally { ins { "+" (count("added")) } " " del { "−" (count("removed")) } } }
}

pub(super) fn diff(label: &str, diff: &str) -> Markup {
    html! {
        details open[diff.lines().count() <= 60] {
            summary { (label) " " (tally(diff)) }
            div.mono.diff { @for (class, line) in hunks(diff) { div class=(class) { (line) } } }
        }
    }
}

pub(super) fn note(note: &Note) -> Markup {
    let title =
        html! { (note.title) @if let Some(subject) = &note.subject { " " code { (subject) } } };
    html! {
        @if note.parts.is_empty() {
            p.note.weighty[note.weighty] { (title) }
        } @else {
            details.note.weighty[note.weighty] {
                summary { (title) }
                @for (label, text) in &note.parts {
                    p.label { (label) }
                    @if !text.is_empty() { div.mono { (text) } }
                }
            }
        }
    }
}
