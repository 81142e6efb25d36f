//! The pieces from which `request.js` puts any step's request together.

use super::text;
use crate::outline::{Item, Outline};
use crate::words;
use maud::{Markup, html};
use minidsh_message::{Message, Role};
use minidsh_session_api::RequestHeader;

pub(super) fn viewer(outline: &Outline) -> Markup {
    let headers = outline
        .items
        .iter()
        .filter_map(|item| if let Item::Header(header) = item { Some(header) } else { None });
    html! {
        dialog aria-labelledby="request-title" {
            div.head {
                h2 #request-title {}
                button #earlier { "← Earlier" }
                button #later { "Later →" }
                button #close autofocus { "Close" }
            }
            div #request {}
        }
        @for (number, each) in (1..).zip(headers) { template id={ "header-" (number) } { (header(each)) } }
        @for (number, view) in outline.views.all.iter().enumerate() {
            template id={ "view-" (number) } data-base=[view.base] data-drops=(serde_json::json!(view.drops)) {
                @for (seq, each) in &view.adds { (message(*seq, each)) }
            }
        }
    }
}

fn header(header: &RequestHeader) -> Markup {
    html! {
        div.preamble {
            (text::folded("Model and settings", &words::json(&header.model)))
            details {
                summary { (words::count(header.tools.len(), "tool")) }
                @for tool in &header.tools { (text::folded(&tool.name, &words::json(tool))) }
            }
        }
        @if !header.system.is_empty() {
            div.message.system { p.label { "system" } div.mono { (header.system) } }
        }
    }
}

fn message(seq: u64, message: &Message) -> Markup {
    let role = match message.role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::Tool => "tool",
    };
    html! {
        div class={ "message " (role) } data-seq=(seq) {
            p.label {
                (role) " #" (seq)
                @if let Some(id) = &message.tool_call_id { " · result of " (id) }
                @if message.is_error { " · error" }
            }
            @for part in words::parts(&message.content, &message.blocks) { (text::exact(&part)) }
            @for call in &message.tool_calls {
                div.mono.asked {
                    span.dim { (call.id) } " " b { (call.name) } " "
                    @if let Some(raw) = &call.raw_arguments { (raw) } @else { (call.arguments) }
                }
            }
        }
    }
}
