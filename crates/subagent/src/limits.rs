//! How many children there may be, and what each may spend.

use minidsh_context::Context;
use minidsh_session_api::{
    Cacheable, Event, Projection, Record, SessionConfig, State, SubagentLink,
};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// A service in a subagent's scope: how many agents are above it.
pub(crate) struct Depth(pub(crate) usize);

impl Depth {
    /// The depth of the agent whose context is `ctx`. The top agent's is 0.
    pub(crate) fn of(ctx: &Context) -> usize {
        match ctx.get::<Depth>() {
            Ok(depth) => depth.0,
            Err(_) => 0,
        }
    }
}

/// The calls of the current turn that have started a child.
///
/// It is read from the log, so the count survives a crash.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StartedCalls(HashSet<String>);

impl StartedCalls {
    pub(crate) fn contains(&self, call_id: &str) -> bool {
        self.0.contains(call_id)
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }
}

impl Projection for StartedCalls {
    fn apply(&mut self, record: &Record) {
        if let Event::TurnStart(_) = record.event {
            self.0.clear();
        } else if let Some(link) = SubagentLink::from_event(&record.event) {
            self.0.insert(link.call);
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

/// The parent's settings, with the tokens and money that its turn has left as the limits.
pub(crate) fn inherited_config(parent: &State) -> SessionConfig {
    let spent = parent.turn().map(|turn| turn.spent).unwrap_or_default();
    let mut config = parent.config().clone();
    if let Some(tokens) = &mut config.limits.tokens {
        *tokens = tokens.saturating_sub(spent.usage.total());
    }
    if let Some(cost) = &mut config.limits.cost {
        *cost = (*cost - spent.cost).max(0.0);
    }
    // The parent's clock keeps running, and its time limit reaches the child as a cancel.
    config.limits.time_ms = None;
    config
}

/// The `inherited` settings after `change`, which cannot allow more tokens or money than they do.
pub(crate) fn changed_config(
    inherited: &SessionConfig,
    change: impl Fn(&mut SessionConfig),
) -> SessionConfig {
    let mut config = inherited.clone();
    change(&mut config);
    if let Some(left) = inherited.limits.tokens {
        config.limits.tokens = Some(config.limits.tokens.map_or(left, |own| own.min(left)));
    }
    if let Some(left) = inherited.limits.cost {
        config.limits.cost = Some(config.limits.cost.map_or(left, |own| own.min(left)));
    }
    config
}

/// Whether a child with these settings could spend nothing.
pub(crate) fn is_exhausted(config: &SessionConfig) -> bool {
    config.limits.tokens == Some(0) || config.limits.cost == Some(0.0)
}
