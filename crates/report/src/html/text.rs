//! Messages, the output of tools, and notes.

use crate::note::Note;
use crate::parts::{Part, parts};
use crate::words;
use maud::{Markup, html};
use minidsh_message::Block;

/// The kinds of image that are shown. SVG is not among them, since it is markup.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

// Output that is longer than either of these is folded until it is clicked.
const MAX_OPEN_LINES: usize = 6;
const MAX_OPEN_BYTES: usize = 600;

/// What a person or a model said, set for reading.
pub(super) fn prose(text: &str, blocks: &[Block]) -> Markup {
    html! {
        @for part in parts(text, blocks) {
            @match part {
                Part::Text(text) => div.text dir="auto" { (with_code(text)) },
                Part::Opaque(_) => {},
                other => (verbatim(&other)),
            }
        }
    }
}

/// A part of a message, with nothing left out.
pub(super) fn verbatim(part: &Part) -> Markup {
    match part {
        Part::Text(text) => html! { div.mono { (text) } },
        Part::Reasoning(text) => html! {
            details { summary { "Reasoning" } div.text.dim { (text) } }
        },
        Part::Image { media_type, data } if IMAGE_TYPES.contains(media_type) => html! {
            img src={ "data:" (media_type) ";base64," (data) } alt="An image in the message";
        },
        Part::Image { media_type, .. } => html! {
            p.dim { "An image that is not shown: " code { (media_type) } }
        },
        Part::Opaque(json) => folded("The provider's own data", json),
    }
}

/// A text that is hidden until its label is clicked.
pub(super) fn folded(label: &str, text: &str) -> Markup {
    html! {
        details { summary { (label) } div.mono { (text) } }
    }
}

/// A tool's text: in sight if it is short, and folded otherwise.
pub(super) fn output(label: &str, text: &str) -> Markup {
    let line_count = text.lines().count();
    if line_count <= MAX_OPEN_LINES && text.len() <= MAX_OPEN_BYTES {
        return html! { div.mono { (text) } };
    }
    let label = format!("{label}, {}", words::count(line_count, "line"));
    folded(&label, text)
}

pub(super) fn note(note: &Note) -> Markup {
    let title = html! {
        (note.title)
        @if let Some(subject) = &note.subject { " " code { (subject) } }
    };
    if note.details.is_empty() {
        return html! { p.note.weighty[note.is_major] id=[&note.anchor] { (title) } };
    }
    html! {
        details.note.weighty[note.is_major] id=[&note.anchor] {
            summary { (title) }
            @for detail in &note.details {
                p.label { (detail.label) }
                @if !detail.text.is_empty() { div.mono { (detail.text) } }
            }
        }
    }
}

/// Sets fenced blocks, and what is between backticks, as code. No character is added or lost.
fn with_code(text: &str) -> Markup {
    let mut lines = Vec::new();
    let mut is_in_block = false;
    for line in text.split_inclusive('\n') {
        let is_fence = line.trim_start().starts_with("```");
        if is_fence {
            is_in_block = !is_in_block;
        }
        if is_fence || is_in_block {
            lines.push(html! { code.line.dim[is_fence] { (line) } });
        } else {
            lines.push(with_code_spans(line));
        }
    }
    concat(&lines)
}

/// Sets what is between each pair of backticks as code. A last one without a partner stays text.
fn with_code_spans(line: &str) -> Markup {
    let mut pieces = Vec::new();
    let mut remaining = line;
    while let Some((before, opened)) = remaining.split_once('`') {
        let Some((code, after)) = opened.split_once('`') else { break };
        pieces.push(html! { (before) code.span { i { "`" } (code) i { "`" } } });
        remaining = after;
    }
    pieces.push(html! { (remaining) });
    concat(&pieces)
}

fn concat(pieces: &[Markup]) -> Markup {
    html! { @for piece in pieces { (piece) } }
}

#[cfg(test)]
mod tests {
    use super::{output, with_code};

    #[test]
    fn only_what_backticks_enclose_is_set_as_code() {
        let cases = [
            ("a `b` c", r#"a <code class="span"><i>`</i>b<i>`</i></code> c"#),
            ("`a` `b", r#"<code class="span"><i>`</i>a<i>`</i></code> `b"#),
            ("`a\nb`", "`a\nb`"),
            (
                "```\n`a`\n```\nb",
                "<code class=\"line dim\">```\n</code><code class=\"line\">`a`\n</code>\
                 <code class=\"line dim\">```\n</code>b",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(with_code(text).into_string(), expected, "{text:?}");
        }
    }

    #[test]
    fn long_output_is_folded() {
        let cases = [
            ("six lines", "x\n".repeat(6), false),
            ("seven lines", "x\n".repeat(7), true),
            ("600 bytes", "x".repeat(600), false),
            ("601 bytes", "x".repeat(601), true),
        ];
        for (case, text, is_folded) in cases {
            let html = output("Result", &text).into_string();
            assert_eq!(html.starts_with("<details>"), is_folded, "{case}");
        }
    }
}
