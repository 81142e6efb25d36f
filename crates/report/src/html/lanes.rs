//! When things happened within a step: one lane for the model, and one for each call.

use crate::call::Call;
use crate::step::Step;
use crate::words;
use maud::{Markup, html};

/// Each lane is a row of three cells: a name, the bars, and a duration.
pub(super) fn lanes(step: &Step) -> Markup {
    let replied_at = step.reply.as_ref().map_or(step.end_time, |reply| reply.time);
    html! {
        div.lanes {
            span { "model" }
            div { (bar(step, "model", "The reply", step.start_time, replied_at)) }
            span { (words::elapsed(step.start_time, replied_at)) }
            @for call in &step.calls {
                (call_lane(step, call))
            }
        }
    }
}

fn call_lane(step: &Step, call: &Call) -> Markup {
    let ended_at = call.result.as_ref().map_or(step.end_time, |result| result.time);
    html! {
        span { (words::excerpt(&call.called.name)) }
        div {
            @if let Some(start) = &call.start {
                (bar(step, &call.outcome(), "Running", start.time, ended_at))
            }
            @for approval in &call.approvals {
                @let decided_at = approval.decision.as_ref().map_or(ended_at, |decision| decision.time);
                (bar(step, "waiting", "Waiting for approval", approval.asked_at, decided_at))
            }
        }
        span { (call.duration().unwrap_or_default()) }
    }
}

/// A bar between two times, in a lane whose full width is the step.
fn bar(step: &Step, class: &str, label: &str, from: u64, to: u64) -> Markup {
    let left = percent_through(step, from);
    // A clock that was set back can put the end before the start.
    let width = (percent_through(step, to) - left).max(0.0);
    let style = format!("left:{left:.1}%;width:{width:.1}%");
    html! {
        i class=(class) style=(style) title={ (label) ", " (words::elapsed(from, to)) } {}
    }
}

/// How far through `step` the moment `time` is, from 0 to 100.
fn percent_through(step: &Step, time: u64) -> f64 {
    let whole = step.end_time.saturating_sub(step.start_time).max(1);
    let part = time.saturating_sub(step.start_time);
    (part as f64 / whole as f64 * 100.0).min(100.0)
}
