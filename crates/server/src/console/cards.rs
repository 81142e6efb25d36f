//! A form for each thing that a session waits for.
//!
//! A button's `value` says what the script posts: `approve`, `deny`, `text`, `json` or `choice`.

use super::lists::date;
use maud::{Markup, PreEscaped, html};
use minidsh_host::message::escape;
use minidsh_host::session_api::{ApprovalRequest, Expected, Question};
use minidsh_host::{Awaited, Summary};
use minidsh_report::embed;
use serde_json::Value;

/// `origin` says which session it is in, where the page does not.
pub(super) fn card(session: &Summary, awaited: &Awaited, origin: Option<Markup>) -> Markup {
    html! {
        form.card.waits data-session=(session.id) data-awaited=(awaited.id()) {
            @if let Some(origin) = origin { p.origin { (origin) } }
            @match awaited {
                Awaited::Approval(request) => (approval(request)),
                Awaited::Delivery(Expected { question: Some(asked), .. }) => (question(asked)),
                Awaited::Delivery(expected) if !Expected::is_call_key(&expected.key) => {
                    h2 { "Waiting for " (awaited) }
                    (answer_box("Value, as JSON", "json", "Deliver"))
                },
                other => h2 { "Waiting for " (other) },
            }
            @if let Some(deadline) = awaited.deadline() { p.dim { "Until " (date(deadline)) } }
            p.problem role="alert" {}
        }
    }
}

fn approval(request: &ApprovalRequest) -> Markup {
    let args = json_of(&request.args);
    html! {
        h2 { "Approve " code { (request.name) } "?" }
        @if !request.reason.is_empty() { p.dim { "Asked because " (request.reason) } }
        div.call { (PreEscaped(embed::preview(request.preview.as_deref().unwrap_or(&args)))) }
        details.edit {
            summary { "See and edit the arguments" }
            textarea.mono name="args" rows=(args.lines().count().clamp(3, 12)) spellcheck="false"
                aria-label="Arguments, as JSON" { (args) }
        }
        div.row {
            // The first, so that Enter in the box for a reason never approves.
            button value="deny" { "Deny" }
            input name="reason" aria-label="Reason" placeholder="Reason";
            button.main value="approve" { "Approve" }
        }
    }
}

fn question(question: &Question) -> Markup {
    html! {
        h2.text dir="auto" { (question.text) }
        @if let Some(choices) = question.schema["enum"].as_array() {
            div.row {
                @for choice in choices {
                    button value="choice" data-choice=(json_of(choice)) { (label_of(choice)) }
                }
            }
        } @else if question.schema["type"] == "string" {
            (answer_box("Answer", "text", "Answer"))
        } @else {
            p.dim { "The answer is JSON that fits " code { (question.schema) } }
            (answer_box("Answer, as JSON", "json", "Answer"))
        }
    }
}

fn answer_box(label: &str, form: &str, verb: &str) -> Markup {
    html! {
        div.row {
            input name="answer" aria-label=(label) placeholder=(label) required;
            button.main value=(form) { (verb) }
        }
    }
}

fn label_of(choice: &Value) -> String {
    choice.as_str().map_or_else(|| choice.to_string(), str::to_owned)
}

/// JSON that the script can read back. The view would spell hidden characters out in a way that
/// JSON does not know, so they are given JSON's own escapes first.
fn json_of(value: &Value) -> String {
    let mut json = String::new();
    for c in format!("{value:#}").chars() {
        let text = c.to_string();
        if c.is_ascii_graphic() || escape::visible(&text) == text {
            json.push(c);
        } else {
            json.extend(text.encode_utf16().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    json
}
