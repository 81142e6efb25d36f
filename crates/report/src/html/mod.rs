//! The HTML page. maud escapes all that is put into it.

mod chart;
mod request;
mod step;
mod text;

use crate::outline::{Item, Outline, ending};
use crate::words;
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use minidsh_session_api::{EndReason, USER};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("request.js");

pub(crate) fn page(outline: &Outline) -> Markup {
    // A checkout may have changed the line ends, which the browser would hash differently.
    let (style, script) = (STYLE.replace('\r', ""), SCRIPT.replace('\r', ""));
    // A second fence behind the escaping: only our script runs, and nothing is fetched.
    let policy = format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src 'unsafe-inline'; \
         script-src 'sha256-{}'",
        BASE64_STANDARD.encode(Sha256::digest(&script))
    );
    let title = outline
        .turns()
        .find_map(|turn| turn.prompt)
        .map(words::gist)
        .filter(|title| !title.is_empty());
    let title = title.unwrap_or_else(|| format!("Session {}", outline.id()));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · minidsh" }
                style { (PreEscaped(style)) }
            }
            body {
                header {
                    p.label { "minidsh session " code { (outline.id()) } }
                    h1 { (title) }
                    dl.facts { (pairs(outline.facts())) }
                    dl.totals { (pairs(outline.totals())) }
                    (chart::chart(outline))
                }
                nav { (contents(outline)) }
                main {
                    @for item in &outline.items { (entry(outline, item)) }
                    @if outline.state.turn().is_some() { p.end.unfinished { "The turn is still open" } }
                }
                (request::viewer(outline))
                script { (PreEscaped(script)) }
            }
        }
    }
}

fn pairs(pairs: Vec<(&str, String)>) -> Markup {
    html! { @for (label, text) in pairs { div { dt { (label) } dd { (text) } } } }
}

fn contents(outline: &Outline) -> Markup {
    let mut files = BTreeMap::<&str, Vec<_>>::new();
    for call in outline.steps().flat_map(|step| &step.calls) {
        if let Some((path, diff)) = call.meta("path").zip(call.meta("diff")) {
            files.entry(path).or_default().push((call.seq, diff));
        }
    }
    let workspace = outline.state.start().and_then(|start| start.workspace.as_deref());
    let short = |path| {
        workspace.and_then(|root| std::path::Path::new(path).strip_prefix(root).ok()?.to_str())
    };
    html! {
        p.label { "Turns" }
        @for turn in outline.turns() {
            a.undone[outline.is_undone(turn.began.seq)] href={ "#turn-" (turn.began.seq) } {
                b { (turn.name()) } span { (words::gist(turn.prompt.unwrap_or_default())) }
            }
        }
        @if !files.is_empty() { p.label { "Changes to files" } }
        @for (path, changes) in files {
            @for (seq, diff) in changes {
                a.file href={ "#call-" (seq) } { code { (short(path).unwrap_or(path)) } (text::tally(diff)) }
            }
        }
    }
}

fn entry(outline: &Outline, item: &Item) -> Markup {
    html! {
        @match item {
            Item::Turn(turn) => h2 id={ "turn-" (turn.began.seq) } {
                (turn.name())
                @if outline.is_undone(turn.began.seq) { span.pill { "rewound" } }
                time { (words::date(turn.began.time)) }
            },
            Item::Said(seq, said) => div.said.plugin[said.source != USER].undone[outline.is_undone(*seq)] {
                p.label { (said.source) }
                (text::prose(&said.content, &said.blocks))
            },
            Item::Header(_) => {},
            Item::Step(step) => (step::step(step, outline.is_undone(step.began.seq))),
            Item::Note(note) => (text::note(note)),
            Item::End(end) => {
                @let (how, detail) = ending(end);
                p.end.unfinished[end.reason != EndReason::Done] {
                    (how) @if let Some(detail) = detail { span.text { (detail) } }
                }
            },
        }
    }
}
