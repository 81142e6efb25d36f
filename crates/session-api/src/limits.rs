//! What a turn may spend, and what tokens cost.

use minidsh_llm_api::Usage;
use serde::{Deserialize, Serialize};

const DEFAULT_STEP_LIMIT: u64 = 200;

/// Prices are quoted for this many tokens.
const TOKENS_PER_PRICE: f64 = 1e6;

/// What one turn may spend. A resumed turn starts counting afresh.
///
/// Steps, tokens and cost are checked between steps, so the last step can go over.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Model replies; 200 unless set.
    pub steps: u64,
    /// Input and output tokens, with those of summaries and subagents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Money, in the currency of the [`Prices`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// Milliseconds of running without a pause. It interrupts the step in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { steps: DEFAULT_STEP_LIMIT, tokens: None, cost: None, time_ms: None }
    }
}

/// The price of a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prices {
    /// Input that no cache had a part in.
    pub input: f64,
    /// Output.
    pub output: f64,
    /// Input read from a cache.
    pub cache_read: f64,
    /// Input written to a cache.
    pub cache_write: f64,
}

/// The prices of one model, for requests of some size and above.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rate {
    /// The name by which the model is asked for.
    pub model: String,
    /// The least input of a request that these prices are for.
    pub from_tokens: u64,
    /// They hold for the whole of such a request.
    pub prices: Prices,
}

impl Rate {
    /// Puts a rate together.
    pub fn new(model: impl Into<String>, from_tokens: u64, prices: Prices) -> Self {
        Rate { model: model.into(), from_tokens, prices }
    }
}

impl Prices {
    /// Prices at which cached input costs the same as any other.
    pub fn new(input: f64, output: f64) -> Self {
        Prices { input, output, cache_read: input, cache_write: input }
    }

    /// What `usage` costs.
    pub fn of(&self, usage: Usage) -> f64 {
        let read_tokens = usage.cache_read_tokens as f64;
        let written_tokens = usage.cache_write_tokens as f64;
        // The figures come from a provider, and may not add up.
        let plain_tokens = (usage.input_tokens as f64 - read_tokens - written_tokens).max(0.0);

        let input_cost = plain_tokens * self.input
            + read_tokens * self.cache_read
            + written_tokens * self.cache_write;
        let output_cost = usage.output_tokens as f64 * self.output;
        (input_cost + output_cost) / TOKENS_PER_PRICE
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SessionConfig;

    #[test]
    fn a_request_is_priced_by_its_model_and_its_size() {
        let rate =
            |model, from_tokens, price| Rate::new(model, from_tokens, Prices::new(price, 0.0));
        let rates = vec![
            rate("main", 2_000_000, 2.0),
            rate("spare", 0, 30.0),
            rate("spare", 2_000_000, 40.0),
        ];
        let config = SessionConfig::new().prices(Prices::new(1.0, 0.0)).rates(rates);
        let cases = [
            ("main", 1, 1.0),
            ("main", 2, 4.0),
            ("spare", 1, 30.0),
            ("spare", 2, 80.0),
            ("other", 2, 2.0),
        ];
        for (model, millions, cost) in cases {
            let usage = Usage::new(millions * 1_000_000, 0);
            assert_eq!(config.cost_of(model, usage), cost, "{millions} million to {model}");
        }
    }

    fn cached_usage(input: u64, read: u64, written: u64) -> Usage {
        let mut usage = Usage::new(input, 1_000_000);
        usage.cache_read_tokens = read;
        usage.cache_write_tokens = written;
        usage
    }

    #[test]
    fn each_kind_of_token_has_its_own_price() {
        let prices = Prices { input: 2.0, output: 30.0, cache_read: 400.0, cache_write: 5000.0 };
        let usage = cached_usage(6_000_000, 2_000_000, 1_000_000);
        assert_eq!(prices.of(usage), 6.0 + 30.0 + 800.0 + 5000.0);
    }

    #[test]
    fn cached_input_costs_the_same_as_other_input_unless_it_is_priced() {
        let usage = cached_usage(6_000_000, 2_000_000, 1_000_000);
        assert_eq!(Prices::new(2.0, 30.0).of(usage), 12.0 + 30.0);
    }

    #[test]
    fn more_cached_tokens_than_input_tokens_earn_no_refund() {
        let usage = cached_usage(0, 1_000_000, 0);
        assert_eq!(Prices::new(2.0, 30.0).of(usage), 2.0 + 30.0);
    }

    #[test]
    fn only_steps_are_limited_by_default() {
        let limits: Limits = serde_json::from_str("{}").unwrap();
        assert_eq!(limits, Limits { steps: 200, tokens: None, cost: None, time_ms: None });
    }
}
