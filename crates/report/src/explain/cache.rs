//! Finds the requests that a prompt cache should have had and did not, and their causes.

use super::Finding;
use crate::outline::Outline;
use crate::step::Step;
use crate::words::{self, MINUTE, money, number};
use minidsh_session_api::RequestHeader;
use serde::Serialize;
use similar::TextDiff;
use std::time::Duration;

/// Providers cache no shorter prompt, and round a longer one down by less than this.
const MIN_LOST_TOKENS: u64 = 1024;

/// The shortest time for which providers keep a prompt.
const CACHE_LIFETIME: u64 = 5 * MINUTE;

/// After this long a diff is finished roughly, rather than made as short as it can be.
const DIFF_TIME: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Serialize)]
pub(super) struct Miss {
    step: u64,
    /// The tokens that the request before had too, by their count, and that were read afresh.
    tokens: u64,
    /// What those cost beyond the price of cached tokens.
    pub(super) cost: f64,
    causes: Vec<Cause>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Cause {
    Model { diff: String },
    Prompt { diff: String },
    Tools { diff: String },
    Compaction,
    Rewind,
    RequestContext,
    Pause { ms: u64 },
}

/// Without `has_cache_figures` every request would count, so only those with a cause do.
pub(super) fn misses(outline: &Outline, has_cache_figures: bool) -> Vec<Miss> {
    let headers: Vec<&RequestHeader> = outline.headers().collect();
    let mut misses = Vec::new();
    let mut previous: Option<&Step> = None;
    // The causes that came before a request which failed still hold for the next one.
    let mut causes = Vec::new();
    for step in outline.steps() {
        if step.follows_compaction {
            causes.push(Cause::Compaction);
        }
        if step.follows_rewind {
            causes.push(Cause::Rewind);
        }
        if step.usage().input_tokens == 0 {
            continue;
        }
        let mut causes = std::mem::take(&mut causes);
        let Some(previous) = previous.replace(step) else { continue };

        let repeated = previous.usage().input_tokens.min(step.usage().input_tokens);
        let tokens = repeated.saturating_sub(step.usage().cache_read_tokens);
        if tokens < MIN_LOST_TOKENS {
            continue;
        }
        causes.extend(changes(&headers, previous, step));
        if has_cache_figures || !causes.is_empty() {
            misses.push(Miss { step: step.number, tokens, cost: extra_cost(step, tokens), causes });
        }
    }
    misses
}

/// What came between two requests, apart from compactions and rewinds.
fn changes(headers: &[&RequestHeader], previous: &Step, step: &Step) -> Vec<Cause> {
    let mut causes = Vec::new();
    let header_of = |step: &Step| headers.get(step.request.header.checked_sub(1)?);
    if previous.request.header != step.request.header
        && let Some(old) = header_of(previous)
        && let Some(new) = header_of(step)
    {
        if let Some(diff) = diff(&words::json(&old.model), &words::json(&new.model)) {
            causes.push(Cause::Model { diff });
        }
        if let Some(diff) = diff(&old.system, &new.system) {
            causes.push(Cause::Prompt { diff });
        }
        if let Some(diff) = diff(&words::json(&old.tools), &words::json(&new.tools)) {
            causes.push(Cause::Tools { diff });
        }
    }
    if !previous.context.is_empty() {
        causes.push(Cause::RequestContext);
    }
    // From request to request, since a wait for an approval lies inside the earlier step.
    let ms = step.start_time.saturating_sub(previous.start_time);
    if ms > CACHE_LIFETIME {
        causes.push(Cause::Pause { ms });
    }
    causes
}

fn diff(before: &str, after: &str) -> Option<String> {
    if before == after {
        return None;
    }
    // With a last line end, the diff has no note that one is missing.
    let before = format!("{before}\n");
    let after = format!("{after}\n");
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
    Some(diff.unified_diff().context_radius(1).to_string())
}

/// What the step's request cost, less what it would have cost with `lost` more tokens cached.
fn extra_cost(step: &Step, lost: u64) -> f64 {
    let Some(config) = step.config else { return 0.0 };
    let Some(reply) = &step.reply else { return 0.0 };
    let paid = reply.event.usage;
    let mut with_a_hit = paid;
    with_a_hit.cache_read_tokens += lost;
    with_a_hit.cache_write_tokens = paid.cache_write_tokens.saturating_sub(lost);
    let model = &reply.event.model;
    (config.cost_of(model, paid) - config.cost_of(model, with_a_hit)).max(0.0)
}

impl Miss {
    pub(super) fn finding(&self) -> Finding {
        let mut text =
            format!("Step {}: {} tokens were read again", self.step, number(self.tokens));
        if self.cost > 0.0 {
            text += &format!(", for {} more", money(self.cost));
        }
        let reasons: Vec<String> = self.causes.iter().map(Cause::reason).collect();
        if reasons.is_empty() {
            text += ". The log shows no cause; the provider may have dropped its cache";
        } else {
            text += &format!(", because {}", reasons.join(" and "));
        }
        let diffs = self.causes.iter().filter_map(Cause::diff).cloned().collect();
        Finding { text, anchor: Some(format!("step-{}", self.step)), diffs }
    }
}

impl Cause {
    fn reason(&self) -> String {
        match self {
            Cause::Model { .. } => "the model or its settings changed".into(),
            Cause::Prompt { .. } => "the system prompt changed".into(),
            Cause::Tools { .. } => "the tools changed".into(),
            Cause::Compaction => "the conversation was compacted".into(),
            Cause::Rewind => "the conversation was rewound".into(),
            Cause::RequestContext => "the request before it ended in context of its own".into(),
            Cause::Pause { ms } => format!("{} had passed", words::elapsed(0, *ms)),
        }
    }

    fn diff(&self) -> Option<&String> {
        match self {
            Cause::Model { diff } | Cause::Prompt { diff } | Cause::Tools { diff } => Some(diff),
            _ => None,
        }
    }
}
