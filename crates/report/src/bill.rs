//! What a step spent, with all that was spent on its behalf.

use crate::words;
use minidsh_llm_api::Usage;
use minidsh_session_api::Event;

/// Every token of a session is on exactly one step's bill, so the bills add up to its totals.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bill {
    /// What its tools asked of models, as subagents do.
    pub(crate) subagents: Usage,
    /// The requests that were no step, such as those for summaries.
    pub(crate) summaries: Usage,
    /// The price of both, and of the step's own request.
    pub(crate) cost: f64,
}

impl Bill {
    /// Takes in an event, and what it added to the session's cost.
    pub(crate) fn follow(&mut self, event: &Event, cost: f64) {
        self.cost += cost;
        match event {
            Event::ToolResult(result) => self.subagents += result.usage,
            Event::ModelCall(call) => self.summaries += call.usage,
            _ => {}
        }
    }

    pub(crate) fn add(&mut self, other: Bill) {
        self.subagents += other.subagents;
        self.summaries += other.summaries;
        self.cost += other.cost;
    }

    /// Such as `2,400 tokens in subagents` and `cost 0.0310`. What is zero is left out.
    pub(crate) fn facts(&self) -> Vec<String> {
        let mut facts = Vec::new();
        for (usage, place) in [(self.subagents, "subagents"), (self.summaries, "summaries")] {
            if usage.total() > 0 {
                facts.push(format!("{} tokens in {place}", words::number(usage.total())));
            }
        }
        if self.cost > 0.0 {
            facts.push(format!("cost {}", words::money(self.cost)));
        }
        facts
    }
}
