//! A bar for each step: the size of its request, and how much of that a cache had.
//!
//! In the SVG's own units each step has a slot that is 1 wide, and the chart is 100 high.

use crate::outline::Outline;
use crate::step::Step;
use crate::words::{self, number};
use maud::{Markup, html};

/// So that a short session's bars are not as wide as the page.
const MIN_SLOTS: usize = 9;
const MAX_AXIS_LABELS: usize = 9;
const HEIGHT: f64 = 100.0;

pub(super) fn chart(outline: &Outline) -> Markup {
    let steps: Vec<&Step> = outline.steps().collect();
    let largest = steps.iter().max_by_key(|step| step.usage().input_tokens);
    let Some(largest) = largest.filter(|step| step.usage().input_tokens > 0) else {
        return html! {
            p.dim { "There is no chart of the context, since the log has no token counts." }
        };
    };
    let top = round_up(largest.usage().input_tokens);
    let slots = steps.len().max(MIN_SLOTS);
    html! {
        figure {
            (caption(&steps, largest))
            div.scale { span { (number(top)) } span { (number(top / 2)) } span { "0" } }
            svg viewBox={ "0 0 " (slots) " 100" } preserveAspectRatio="none"
                role="group" aria-label="Input tokens by step"
            {
                path.grid d={ "M0 0H" (slots) "M0 50H" (slots) "M0 100H" (slots) } {}
                @for (slot, step) in steps.iter().enumerate() {
                    (column(slot, step, top))
                }
            }
            (axis(steps.len(), slots))
        }
    }
}

fn caption(steps: &[&Step], largest: &Step) -> Markup {
    let has_compaction = steps.iter().any(|step| step.follows_compaction);
    html! {
        figcaption {
            b { "Context by step" }
            span.dim {
                "at most " (number(largest.usage().input_tokens)) " tokens"
                @if let Some(window) = largest.request.context_window {
                    ", of a window of " (number(window))
                }
            }
            span.key.cached { "from cache" }
            span.key.fresh { "not cached" }
            @if has_compaction { span.key.compacted { "compacted" } }
        }
    }
}

/// One step's bars, on a scale that ends at `top` tokens. The cached part is drawn over the whole.
fn column(slot: usize, step: &Step, top: u64) -> Markup {
    let usage = step.usage();
    let cached_tokens = usage.cache_read_tokens.min(usage.input_tokens);
    html! {
        a href={ "#step-" (step.number) } {
            title { "Step " (step.number) ": " (words::tokens(usage)) }
            (bar("fresh", slot, usage.input_tokens, top))
            (bar("cached", slot, cached_tokens, top))
        }
        @if step.follows_compaction {
            path.compacted d={ "M" (slot) " 0V100" } {}
        }
    }
}

/// A bar in the middle of its slot, with a margin of 0.12 on each side.
fn bar(class: &str, slot: usize, tokens: u64, top: u64) -> Markup {
    let height = tokens as f64 / top as f64 * HEIGHT;
    let y = HEIGHT - height;
    html! {
        rect class=(class) x={ (slot) ".12" } width=".76"
            y=(format!("{y:.2}")) height=(format!("{height:.2}")) {}
    }
}

/// The numbers of evenly spaced steps, each under the middle of its slot.
fn axis(step_count: usize, slots: usize) -> Markup {
    let spacing = step_count.div_ceil(MAX_AXIS_LABELS);
    html! {
        div.axis {
            @for slot in (0..step_count).step_by(spacing) {
                @let percent = (slot as f64 + 0.5) / slots as f64 * 100.0;
                span style=(format!("left:{percent:.2}%")) { (slot + 1) }
            }
        }
    }
}

/// A round figure that is at least `peak`, which must be above 0. It is even, so its half is whole.
fn round_up(peak: u64) -> u64 {
    let power_of_ten = 10u64.pow(peak.ilog10());
    let unit = (power_of_ten / 5).max(2);
    peak.div_ceil(unit).saturating_mul(unit)
}

#[cfg(test)]
mod tests {
    use super::round_up;

    #[test]
    fn the_scale_ends_at_a_round_even_figure() {
        let cases = [(1, 2), (9, 10), (101, 120), (1000, 1000), (12_480, 14_000)];
        for (peak, expected) in cases {
            assert_eq!(round_up(peak), expected, "{peak}");
        }
    }
}
