//! The facts and totals at the top of a page.

use crate::outline::Outline;
use crate::words::{self, Labelled, number};

/// Where the session comes from. The texts are the log's, so a page must escape them.
pub(crate) fn facts(outline: &Outline) -> Vec<Labelled> {
    let mut facts = Vec::new();
    let model = &outline.state.header().model.name;
    if !model.is_empty() {
        facts.push(Labelled::new("Model", model));
    }
    if let Some(start) = outline.state.start() {
        if let Some(workspace) = &start.workspace {
            facts.push(Labelled::new("Workspace", workspace));
        }
        if let Some(parent) = &start.parent {
            facts.push(Labelled::new("Subagent of", parent));
        }
        if let Some(original) = &start.forked_from {
            facts.push(Labelled::new("Forked from", original));
        }
    }
    if let Some(first) = outline.records.first() {
        facts.push(Labelled::new("Started", words::date(first.time)));
    }
    facts
}

/// What the session has spent.
pub(crate) fn totals(outline: &Outline) -> Vec<Labelled> {
    let spent = outline.state.spent();
    let turn_count = outline.state.last_turn().map_or(0, |turn| turn.number);
    let call_count: usize = outline.steps().map(|step| step.calls.len()).sum();
    let start_time = outline.records.first().map_or(0, |record| record.time);
    let end_time = outline.records.last().map_or(0, |record| record.time);

    let mut totals = vec![
        Labelled::new("Turns", number(turn_count)),
        Labelled::new("Steps", number(spent.steps)),
        Labelled::new("Tool calls", number(call_count as u64)),
        Labelled::new("Tokens in", number(spent.usage.input_tokens)),
        Labelled::new("From cache", words::cached_share(spent.usage)),
        Labelled::new("Tokens out", number(spent.usage.output_tokens)),
        Labelled::new("Elapsed", words::elapsed(start_time, end_time)),
    ];
    // Without prices the cost is zero, which would read as free.
    if spent.cost > 0.0 {
        totals.push(Labelled::new("Cost", words::money(spent.cost)));
    }
    totals
}
