//! Where a session's tokens and money went, worked out from its log alone.

mod cache;
mod window;

pub(crate) use window::{Compaction, Window};

use crate::outline::Outline;
use crate::words::{self, count, money, number};
use cache::Miss;
use minidsh_llm_api::Usage;
use minidsh_message::escape;
use serde::Serialize;
use std::fmt;
use window::Share;

/// What fills a session's window, why its prompt cache was missed, and what compactions dropped.
///
/// `Display` gives it as text that is safe for a terminal, and `Serialize` as figures.
#[derive(Debug, Clone, Serialize)]
pub struct Explanation {
    usage: Usage,
    cost: f64,
    subagent_tokens: u64,
    summary_tokens: u64,
    context_window: Option<u64>,
    window: Vec<Share>,
    /// Whether the provider ever said that it read or wrote a cache.
    has_cache_figures: bool,
    cache_misses: Vec<Miss>,
    compactions: Vec<Compaction>,
}

/// One part of an explanation, in words that any form of page can show.
pub(crate) struct Section {
    pub(crate) title: String,
    pub(crate) findings: Vec<Finding>,
}

#[derive(Default)]
pub(crate) struct Finding {
    /// It may hold the log's words, such as a tool's name.
    pub(crate) text: String,
    /// The place in the timeline that it is about.
    pub(crate) anchor: Option<String>,
    pub(crate) diffs: Vec<String>,
}

impl Finding {
    fn new(text: impl Into<String>) -> Self {
        Finding { text: text.into(), ..Finding::default() }
    }
}

impl Explanation {
    pub(crate) fn of(outline: &Outline) -> Self {
        let spent = outline.state.spent();
        let has_cache_figures = outline.steps().any(|step| {
            let usage = step.usage();
            usage.cache_read_tokens > 0 || usage.cache_write_tokens > 0
        });
        let bills = || outline.steps().map(|step| step.bill);
        Explanation {
            usage: spent.usage,
            cost: spent.cost,
            subagent_tokens: sum(bills().map(|bill| bill.subagents.total())),
            summary_tokens: sum(bills().map(|bill| bill.summaries.total())),
            context_window: outline.state.config().context_window,
            window: Window::of(&outline.state).shares(),
            has_cache_figures,
            cache_misses: cache::misses(outline, has_cache_figures),
            compactions: outline.compactions.clone(),
        }
    }

    pub(crate) fn sections(&self) -> Vec<Section> {
        let mut sections = vec![self.spending(), self.window(), self.cache()];
        if !self.compactions.is_empty() {
            let findings = self.compactions.iter().map(Compaction::finding).collect();
            sections.push(Section { title: count(self.compactions.len(), "compaction"), findings });
        }
        sections
    }

    fn spending(&self) -> Section {
        let mut title = format!("Spent: {}", words::tokens(self.usage));
        if self.cost > 0.0 {
            title += &format!(", at a cost of {}", money(self.cost));
        }
        let mut findings = Vec::new();
        for (tokens, place) in
            [(self.subagent_tokens, "subagents"), (self.summary_tokens, "summaries")]
        {
            if tokens > 0 {
                findings
                    .push(Finding::new(format!("{} of these tokens in {place}", number(tokens))));
            }
        }
        Section { title, findings }
    }

    fn window(&self) -> Section {
        let total = sum(self.window.iter().map(|share| share.tokens));
        let mut title = format!("In the window at the end: about {} tokens", number(total));
        if let Some(size) = self.context_window {
            title += &format!(", of {}", number(size));
        }
        let finding = |share: &Share| {
            let percent = share.tokens as f64 / total.max(1) as f64 * 100.0;
            Finding::new(format!("{percent:.0}% {share}"))
        };
        Section { title, findings: self.window.iter().map(finding).collect() }
    }

    fn cache(&self) -> Section {
        let mut findings: Vec<Finding> = self.cache_misses.iter().map(Miss::finding).collect();
        if !self.has_cache_figures {
            let title = "The provider reported no use of a prompt cache".to_owned();
            if !findings.is_empty() {
                findings.insert(0, Finding::new("A cache would have been missed in these steps."));
            }
            return Section { title, findings };
        }
        let mut title = format!("Misses of the prompt cache: {}", findings.len());
        let cost: f64 = self.cache_misses.iter().map(|miss| miss.cost).sum();
        if cost > 0.0 {
            title += &format!(", which cost {}", money(cost));
        }
        Section { title, findings }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for section in self.sections() {
            if !lines.is_empty() {
                lines.push(String::new());
            }
            lines.push(section.title);
            for finding in section.findings {
                lines.push(format!("  {}", finding.text));
                let diff_lines = finding.diffs.iter().flat_map(|diff| diff.lines());
                lines.extend(diff_lines.map(|line| format!("      {line}")));
            }
        }
        f.write_str(&escape::visible(&lines.join("\n")))
    }
}

/// The figures come from a provider, and may be of any size.
fn sum(tokens: impl Iterator<Item = u64>) -> u64 {
    tokens.fold(0, u64::saturating_add)
}
