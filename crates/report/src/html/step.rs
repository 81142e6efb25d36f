//! One step of the timeline: its reply, when each call ran, and the calls themselves.

use super::text;
use crate::call::{Approval, Call, side_by_side};
use crate::outline::{Step, cut_short};
use crate::words::{self, Part};
use maud::{Markup, html};

pub(super) fn step(step: &Step, undone: bool) -> Markup {
    html! {
        section.step.undone[undone] id={ "step-" (step.number) } {
            div.head {
                h3 { "Step " (step.number) }
                span.dim {
                    (words::lapse(step.began.time, step.until))
                    @if let Some((_, reply)) = step.reply { " · " (words::tokens(reply.usage)) }
                }
                @if let Some(how) = cut_short(step) { span.pill.error { (how) } }
                button data-step=(step.number) data-header=(step.sent.header) data-view=(step.sent.view) {
                    @if step.reply.is_some() { "What the model saw" } @else { "The request as it stood" }
                }
            }
            @if let Some((_, reply)) = step.reply { (text::prose(&reply.content, &reply.blocks)) }
            @if let Some(error) = step.error { div.text.failure { (error) } }
            @if !step.calls.is_empty() { (lanes(step)) }
            @for group in side_by_side(&step.calls) {
                div.calls { @for each in group { (call(each)) } }
            }
            @for note in &step.notes { (text::note(note)) }
        }
    }
}

/// A bar for the model and for each call, on the step's own scale of time.
fn lanes(step: &Step) -> Markup {
    let whole = step.until.saturating_sub(step.began.time).max(1) as f64;
    let percent =
        |time: u64| (time.saturating_sub(step.began.time) as f64 / whole * 100.0).min(100.0);
    let bar = |class: &str, what: &str, from: u64, to: u64| {
        let style = format!(
            "left:{:.1}%;width:{:.1}%",
            percent(from),
            (percent(to) - percent(from)).max(0.0)
        );
        html! { i class=(class) style=(style) title={ (what) ", " (words::lapse(from, to)) } {} }
    };
    let replied = step.reply.map_or(step.until, |(at, _)| at.time);
    html! {
        div.lanes {
            span { "model" }
            div { (bar("model", "The reply", step.began.time, replied)) }
            span { (words::lapse(step.began.time, replied)) }
            @for call in &step.calls {
                @let ended = call.result.map_or(step.until, |(at, _)| at.time);
                span { (words::gist(&call.called.name)) }
                div {
                    @if let Some((at, _)) = call.start { (bar(&call.outcome(), "Running", at.time, ended)) }
                    @for approval in &call.approvals {
                        (bar("waiting", "Waiting for approval", approval.asked, approval.answer.map_or(ended, |(time, _)| time)))
                    }
                }
                span { (call.took().unwrap_or_default()) }
            }
        }
    }
}

fn call(call: &Call) -> Markup {
    html! {
        article.call id={ "call-" (call.seq) } {
            details.what {
                summary {
                    b { (call.called.name) }
                    code { (call.gist()) }
                    span class={ "pill " (call.outcome()) } { (call.outcome().replace('_', " ")) }
                }
                @for (label, json) in call.arguments() { p.label { (label) } div.mono { (json) } }
            }
            @for each in &call.approvals { (approval(call, each)) }
            @if let Some(what) = call.waited_for { p.dim { "Waited for " (what) } }
            @if let Some(diff) = call.meta("diff") { (text::diff("Diff", diff)) }
            @if let Some((_, result)) = call.result {
                @for part in words::parts(&result.result, &result.blocks) {
                    @match part {
                        Part::Text(output) => (text::output("Result", output)),
                        other => (text::exact(&other)),
                    }
                }
            }
            @if let Some(child) = call.meta("session") { p.dim { "Its own log is session " code { (child) } } }
        }
    }
}

fn approval<'a>(call: &Call<'a>, approval: &Approval<'a>) -> Markup {
    let request = approval.request;
    html! {
        div.approval {
            p {
                b { (approval.verdict()) }
                @if request.id != call.called.id { " · a subagent's " code { (request.name) } }
                @if !request.reason.is_empty() { span.dim { " · " (request.reason) } }
            }
            @if let Some(remark) = approval.remark() { q.text { (remark) } }
            @if request.args != call.called.args { (text::folded("Arguments shown", &words::json(&request.args))) }
            @match call.preview(approval) {
                Some(diff) if diff.starts_with("--- ") && diff.contains("\n@@ ") => (text::diff("Proposed diff", diff)),
                Some(shown) if shown != call.gist() => (text::output("Preview", shown)),
                _ => {},
            }
        }
    }
}
