//! Settings that all the agents of a scope begin with.

use minidsh_session_api::SessionConfig;

/// Provide this in a scope, and each agent that is [opened](crate::Agent::open) in it or below it
/// logs these settings. Subagents do not: they get theirs from their parents.
///
/// Only the parts that differ from [`SessionConfig::new`] count, so a session keeps the rest of what
/// it has logged.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SharedSettings(SessionConfig);

impl SharedSettings {
    /// Shares the parts of `config` that are set.
    pub fn new(config: SessionConfig) -> Self {
        SharedSettings(config)
    }

    /// Puts them into `config`.
    pub fn apply(&self, config: &mut SessionConfig) {
        let shared = &self.0;
        let unset = SessionConfig::new();
        if shared.model != unset.model {
            config.model = shared.model.clone();
        }
        if shared.context_window.is_some() {
            config.context_window = shared.context_window;
        }
        if shared.limits != unset.limits {
            config.limits = shared.limits;
        }
        if shared.prices.is_some() || !shared.rates.is_empty() {
            config.prices = shared.prices;
            config.rates = shared.rates.clone();
        }
        config.policy.extend(shared.policy.clone());
    }
}
