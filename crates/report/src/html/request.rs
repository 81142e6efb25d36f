//! The dialog that shows a step's request, and the templates from which `request.js` fills it.

use super::text;
use crate::outline::Outline;
use crate::parts::parts;
use crate::step::Step;
use crate::views::{Entry, View};
use crate::words;
use maud::{Markup, html};
use minidsh_message::{Role, ToolCall};
use minidsh_session_api::RequestHeader;
use serde_json::json;

pub(crate) fn dialog() -> Markup {
    html! {
        dialog aria-labelledby="request-title" {
            div.head {
                h2 #request-title {}
                button #earlier { "← Earlier" }
                button #later { "Later →" }
                button #close { "Close" }
            }
            div #request tabindex="0" autofocus {}
        }
    }
}

pub(super) fn templates(outline: &Outline) -> Markup {
    html! {
        @for step in outline.steps().filter(|step| !step.context.is_empty()) {
            (context_template(step))
        }
        @for (index, header) in outline.headers().enumerate() {
            (header_template(index + 1, header))
        }
        @for (index, view) in outline.views.all().iter().enumerate() {
            (view_template(index, view))
        }
    }
}

fn header_template(number: usize, header: &RequestHeader) -> Markup {
    html! {
        template id={ "header-" (number) } {
            div.preamble {
                (text::folded("Model and settings", &words::json(&header.model)))
                details {
                    summary { (words::count(header.tools.len(), "tool")) }
                    @for tool in &header.tools {
                        (text::folded(&tool.name, &words::json(tool)))
                    }
                }
            }
            @if !header.system.is_empty() {
                div.message.system { p.label { "system" } div.mono { (header.system) } }
            }
        }
    }
}

fn context_template(step: &Step) -> Markup {
    html! {
        template id={ "context-" (step.number) } {
            @for context in &step.context {
                div.message.user {
                    p.label { "user · for this request only, from " (context.source) }
                    @for part in parts(&context.content, &context.blocks) {
                        (text::verbatim(&part))
                    }
                }
            }
        }
    }
}

fn view_template(index: usize, view: &View) -> Markup {
    let removed: Vec<[u64; 2]> =
        view.removed.iter().map(|range| [*range.start(), *range.end()]).collect();
    html! {
        template id={ "view-" (index) } data-base=[view.base] data-drops=(json!(removed)) {
            @for entry in &view.added {
                (message(entry))
            }
        }
    }
}

fn message(entry: &Entry) -> Markup {
    let Entry { seq, message } = entry;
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
            @for part in parts(&message.content, &message.blocks) {
                (text::verbatim(&part))
            }
            @for call in &message.tool_calls {
                (tool_call(call))
            }
        }
    }
}

fn tool_call(call: &ToolCall) -> Markup {
    html! {
        div.mono.asked {
            span.dim { (call.id) } " " b { (call.name) } " "
            @match &call.raw_arguments {
                Some(raw) => (raw),
                None => (call.arguments),
            }
        }
    }
}
