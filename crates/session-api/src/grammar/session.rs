//! The rules for records about the session as a whole.

use super::{Checked, require};
use crate::{Edit, EndReason, SessionConfig, SessionStart, State, Turn, TurnEnd, Unknown};
use std::sync::Arc;

impl State {
    /// `session/start`
    pub(super) fn start_session(&mut self, start: &SessionStart) {
        self.start = Some(Arc::new(start.clone()));
    }

    /// `session/config`
    pub(super) fn configure(&mut self, config: &SessionConfig) -> Checked {
        // JSON has no NaN or infinity, so such a number would not be read back as it was written.
        require(
            has_only_valid_numbers(config),
            "a price, cost or temperature is negative or not finite",
        )?;
        // Without prices everything costs nothing, and the limit would never be reached.
        if config.limits.cost.is_some() {
            require(config.prices.is_some(), "a cost limit needs prices")?;
        }
        // A turn that may take no step could never answer, however often it was resumed.
        require(config.limits.steps > 0, "the step limit must be at least 1")?;

        self.config = Arc::new(config.clone());
        self.mend_failed_request();
        Ok(())
    }

    /// `session/repair`. Records were lost, and the start of any call may have been among them.
    pub(super) fn doubt_calls(&mut self) {
        let Some(step) = &mut self.step else { return };
        for call in &mut step.calls {
            Arc::make_mut(call).in_doubt = true;
        }
    }

    /// `session/rewind`
    pub(super) fn rewind(&mut self, seq: u64, to: u64) -> Checked {
        // An open turn would go on with a history that it did not begin with.
        require(self.turn().is_none(), "a turn is open")?;
        require((1..seq).contains(&to), "it must go back to an earlier record")?;

        self.surface.rewind(seq, to);
        // The last turn's work may be gone from the surface, so it must not be resumed. Only its
        // number stays, for the next turn to count on from.
        if let Some(turn) = &mut self.turn {
            let end = Arc::new(TurnEnd::new(EndReason::Done));
            *turn = Turn { number: turn.number, end: Some(end), ..Turn::default() };
        }
        Ok(())
    }

    /// `surface/replace`
    pub(super) fn edit_surface(&mut self, seq: u64, edits: &[Edit]) -> Checked {
        // A reply joins the surface when its step ends, and must follow the messages that it
        // answered, which are also those that its count of tokens measures.
        if let Some(step) = &self.step {
            require(step.reply.is_none(), "the step's reply is not settled")?;
        }

        self.surface.edit(seq, edits)?;
        self.mend_failed_request();
        Ok(())
    }

    /// A record of a later release. Only its writer knows whether it is safe to pass over.
    pub(super) fn meet_unknown(&mut self, unknown: &Unknown) {
        if !unknown.is_ignorable() {
            self.unknown = Some(unknown.kind.clone());
        }
    }

    /// Notes that the request has changed since it failed, so that another try may go better.
    fn mend_failed_request(&mut self) {
        if let Some(step) = &mut self.step {
            step.mended = step.error.is_some();
        }
    }
}

fn has_only_valid_numbers(config: &SessionConfig) -> bool {
    let is_valid = |number: f64| number.is_finite() && number >= 0.0;
    for prices in config.prices.iter().chain(config.rates.iter().map(|rate| &rate.prices)) {
        let prices = [prices.input, prices.output, prices.cache_read, prices.cache_write];
        if !prices.into_iter().all(is_valid) {
            return false;
        }
    }
    config.limits.cost.is_none_or(is_valid) && config.model.temperature.is_none_or(is_valid)
}
