//! One step of the timeline: its reply, and its calls with their approvals and results.

use super::lanes::lanes;
use super::{diff, text};
use crate::call::{Approval, Call};
use crate::outline::Outline;
use crate::parts::{Part, parts};
use crate::step::Step;
use crate::words;
use maud::{Markup, html};
use minidsh_session_api::ToolResult;

pub(super) fn step(step: &Step, is_undone: bool) -> Markup {
    html! {
        section.step.undone[is_undone] id={ "step-" (step.number) } {
            (heading(step))
            @if let Some(reply) = &step.reply {
                (text::prose(&reply.event.content, &reply.event.blocks))
            }
            @if let Some(error) = step.error {
                div.text.failure { (error) }
            }
            @if !step.calls.is_empty() {
                (lanes(step))
            }
            @for group in step.concurrent_groups() {
                div.calls {
                    @for call in group {
                        article.call id={ "call-" (call.seq) } { (call_card(call)) }
                    }
                }
            }
            @for note in &step.notes {
                (text::note(note))
            }
        }
    }
}

fn heading(step: &Step) -> Markup {
    let has_reply = step.reply.is_some();
    html! {
        div.head {
            h3 { "Step " (step.number) }
            span.dim {
                (words::elapsed(step.start_time, step.end_time))
                @for fact in step.spending() { " · " (fact) }
            }
            @if let Some(shortfall) = step.shortfall() {
                span.pill.error { (shortfall) }
            }
            // `request.js` puts the request together from the templates that these name.
            button data-step=(step.number) data-header=(step.request.header) data-view=(step.request.view) {
                @if has_reply { "What the model saw" } @else { "The request as it stood" }
            }
        }
    }
}

fn call_card(call: &Call) -> Markup {
    let outcome = call.outcome();
    html! {
        details.what {
            summary {
                b { (call.called.name) }
                code { (call.subject()) }
                span class={ "pill " (outcome) } { (outcome.replace('_', " ")) }
            }
            @for arguments in call.arguments() {
                p.label { (arguments.label) }
                div.mono { (arguments.text) }
            }
        }
        @for approval in &call.approvals {
            (approval_box(call, approval))
        }
        @if let Some(what) = &call.waited_for {
            p.dim { "Waited for " (what) }
        }
        @if let Some(outline) = &call.subagent {
            (subagent(outline))
        }
        @if let Some(change) = call.diff() {
            (diff::diff("Diff", change))
        }
        @if let Some(result) = &call.result {
            (result_parts(result.event))
        }
        @if let Some(child) = call.child_session() {
            p.dim { "Its own log is session " code { (child) } }
        }
    }
}

/// A subagent's replies and calls, folded. They have no ids, which would clash with the parent's.
fn subagent(outline: &Outline) -> Markup {
    let call_count = outline.steps().map(|step| step.calls.len()).sum();
    html! {
        details.subagent {
            summary {
                "Its subagent: " (words::count(call_count, "call"))
                " in " (words::count(outline.steps().count(), "step"))
                " · " (words::tokens(outline.state.spent().usage))
            }
            @for step in outline.steps() {
                @if let Some(reply) = &step.reply {
                    (text::prose(&reply.event.content, &reply.event.blocks))
                }
                @if let Some(error) = step.error {
                    div.text.failure { (error) }
                }
                @for call in &step.calls {
                    article.call { (call_card(call)) }
                }
            }
        }
    }
}

fn result_parts(result: &ToolResult) -> Markup {
    html! {
        @for part in parts(&result.result, &result.blocks) {
            @match part {
                Part::Text(output) => (text::output("Result", output)),
                other => (text::verbatim(&other)),
            }
        }
    }
}

fn approval_box<'a>(call: &Call<'a>, approval: &Approval<'a>) -> Markup {
    let request = approval.request;
    let is_a_subagents = request.id != call.called.id;
    html! {
        div.approval {
            p {
                b { (approval.verdict()) }
                @if is_a_subagents { " · a subagent's " code { (request.name) } }
                @if !request.reason.is_empty() { span.dim { " · asked because " (request.reason) } }
            }
            @if let Some(remark) = approval.remark() {
                q.text { (remark) }
            }
            @if request.args != call.called.args {
                (text::folded("Arguments shown", &words::json(&request.args)))
            }
            @if let Some(preview) = call.preview(approval) {
                @if diff::is_diff(preview) {
                    (diff::diff("Proposed diff", preview))
                } @else if preview != call.subject() {
                    (text::output("Preview", preview))
                }
            }
        }
    }
}
