//! The size of each request, and how much of it a cache had.

use crate::outline::{Outline, Step};
use crate::words::{self, number};
use maud::{Markup, html};
use minidsh_llm_api::Usage;

/// So that a short session's bars are not as wide as the page.
const LEAST_SLOTS: usize = 9;

pub(super) fn chart(outline: &Outline) -> Markup {
    let usage = |step: &Step| step.reply.map_or(Usage::default(), |(_, reply)| reply.usage);
    let largest = outline.steps().max_by_key(|step| usage(step).input_tokens);
    let Some(largest) = largest.filter(|step| usage(step).input_tokens > 0) else {
        return html! { p.dim { "There is no chart of the context, since the log has no token counts." } };
    };
    let (peak, steps) = (usage(largest).input_tokens, outline.steps().count());
    let (top, slots) = (round_up(peak), steps.max(LEAST_SLOTS));
    let bar = |class: &str, at: usize, tokens: u64| {
        let height = tokens as f64 / top as f64 * 100.0;
        html! { rect class=(class) x={ (at) ".12" } width=".76" y=(format!("{:.2}", 100.0 - height)) height=(format!("{height:.2}")) {} }
    };
    html! {
        figure {
            figcaption {
                b { "Context by step" }
                span.dim {
                    "at most " (number(peak)) " tokens"
                    @if let Some(window) = largest.sent.window { ", of a window of " (number(window)) }
                }
                span.key.cached { "from cache" }
                span.key.fresh { "not cached" }
                @if outline.steps().any(|step| step.compacted) { span.key.compacted { "compacted" } }
            }
            div.scale { span { (number(top)) } span { (number(top / 2)) } span { "0" } }
            svg viewBox={ "0 0 " (slots) " 100" } preserveAspectRatio="none" role="group" aria-label="Input tokens by step" {
                path.grid d={ "M0 0H" (slots) "M0 50H" (slots) "M0 100H" (slots) } {}
                @for (at, step) in outline.steps().enumerate() {
                    @let usage = usage(step);
                    a href={ "#step-" (step.number) } {
                        title { "Step " (step.number) ": " (words::tokens(usage)) }
                        (bar("fresh", at, usage.input_tokens))
                        (bar("cached", at, usage.cache_read_tokens.min(usage.input_tokens)))
                    }
                    @if step.compacted { path.compacted d={ "M" (at) " 0V100" } {} }
                }
            }
            div.axis {
                @for at in (0..steps).step_by(steps.div_ceil(LEAST_SLOTS)) {
                    span style=(format!("left:{:.2}%", (at as f64 + 0.5) / slots as f64 * 100.0)) { (at + 1) }
                }
            }
        }
    }
}

/// A round, even figure that is at least `peak`, which is above 0.
fn round_up(peak: u64) -> u64 {
    let unit = (10u64.pow(peak.ilog10()) / 5).max(2);
    peak.div_ceil(unit).saturating_mul(unit)
}
