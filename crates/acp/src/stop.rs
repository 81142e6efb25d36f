//! The switch that stops a session's latest prompt.

use minidsh_tools_api::CancellationToken;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Each prompt gets a new token, so a cancel that comes late harms no later prompt.
#[derive(Default)]
pub(crate) struct StopSwitch(Mutex<CancellationToken>);

impl StopSwitch {
    /// The token for a new prompt, which [`stop`](Self::stop) cancels from here on.
    pub(crate) fn renew(&self) -> CancellationToken {
        let token = CancellationToken::new();
        *self.token() = token.clone();
        token
    }

    pub(crate) fn stop(&self) {
        self.token().cancel();
    }

    fn token(&self) -> MutexGuard<'_, CancellationToken> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
