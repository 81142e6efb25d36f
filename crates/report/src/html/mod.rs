//! The HTML page. maud escapes all that is put into it, except what is marked `PreEscaped`.

mod chart;
mod contents;
mod diff;
mod lanes;
mod overview;
mod request;
mod step;
mod text;

use crate::embed::{SCRIPT, STYLE};
use crate::explain::Explanation;
use crate::outline::{Item, Outline};
use crate::standing::Standing;
use crate::summary;
use crate::words::{self, Labelled};
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use minidsh_session_api::{EndReason, USER};
use sha2::{Digest, Sha256};

pub(crate) use request::dialog;

pub(crate) fn page(outline: &Outline) -> Markup {
    // A checkout may have changed the line ends.
    let style = STYLE.replace('\r', "");
    let script = SCRIPT.replace('\r', "");
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(security_policy(&script));
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title(outline)) " · minidsh" }
                style { (PreEscaped(style)) }
            }
            body.report {
                (body(outline))
                (dialog())
                script { (PreEscaped(script)) }
            }
        }
    }
}

pub(crate) fn body(outline: &Outline) -> Markup {
    html! {
        header {
            p.label { "minidsh session " code { (outline.session_id()) } }
            h1 { (title(outline)) }
            dl.facts { (definitions(&summary::facts(outline))) }
            (overview::standing(&Standing::of(outline)))
            dl.totals { (definitions(&summary::totals(outline))) }
            (chart::chart(outline))
            (overview::explanation(&Explanation::of(outline)))
        }
        nav { (contents::contents(outline)) }
        main {
            @for item in &outline.items {
                (timeline_item(outline, item))
            }
            @if outline.has_open_turn() {
                p.end.unfinished { "The turn is still open" }
            }
        }
        (request::templates(outline))
    }
}

pub(crate) fn preview(text: &str) -> Markup {
    if diff::is_diff(text) {
        diff::diff("Proposed diff", text)
    } else {
        html! { div.mono { (text) } }
    }
}

/// A second defence behind the escaping: only `script` runs, and nothing is fetched.
fn security_policy(script: &str) -> String {
    format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; \
         style-src 'unsafe-inline'; script-src {}",
        script_source(script)
    )
}

pub(crate) fn script_source(script: &str) -> String {
    // A browser takes the carriage returns out before it hashes.
    let hash = BASE64_STANDARD.encode(Sha256::digest(script.replace('\r', "")));
    format!("'sha256-{hash}'")
}

/// The start of the first prompt, or else the session's id.
fn title(outline: &Outline) -> String {
    let first_prompt = outline.turns().find_map(|turn| turn.prompt);
    let excerpt = words::excerpt(first_prompt.unwrap_or_default());
    if excerpt.is_empty() { format!("Session {}", outline.session_id()) } else { excerpt }
}

fn definitions(entries: &[Labelled]) -> Markup {
    html! {
        @for entry in entries {
            div { dt { (entry.label) } dd { (entry.text) } }
        }
    }
}

fn timeline_item(outline: &Outline, item: &Item) -> Markup {
    match item {
        Item::Turn(turn) => html! {
            h2 id={ "turn-" (turn.seq) } {
                (turn.title())
                @if outline.is_undone(turn.seq) { span.pill { "rewound" } }
                time { (words::date(turn.time)) }
            }
        },
        Item::Input { seq, message } => html! {
            div.said.plugin[message.source != USER].undone[outline.is_undone(*seq)] {
                p.label { (message.source) }
                (text::prose(&message.content, &message.blocks))
            }
        },
        // The request viewer shows it.
        Item::Header(_) => html! {},
        Item::Step(step) => step::step(step, outline.is_undone(step.seq)),
        Item::Note(note) => text::note(note),
        Item::Ending(ending) => html! {
            p.end.unfinished[ending.reason != EndReason::Done] {
                (ending.title())
                @if let Some(detail) = &ending.detail { span.text { (detail) } }
            }
        },
    }
}
