//! The system's time and randomness, and the names that sessions get from them.

use minidsh_session_api::{Clock, SessionError, SessionId};
use std::time::{SystemTime, UNIX_EPOCH};

/// Short enough to type, and long enough that two sessions do not meet by chance.
const DEFAULT_ID_LENGTH: usize = 12;

pub(crate) struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> u64 {
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        since_epoch.as_millis() as u64
    }

    fn uid(&self) -> String {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
        format!("{:032x}", u128::from_le_bytes(bytes))
    }
}

/// A session's name when none is given: the end of its `uid`.
pub(crate) fn default_id(uid: &str) -> Result<SessionId, SessionError> {
    let from = uid.len().saturating_sub(DEFAULT_ID_LENGTH);
    // A user's clock may give any text, in which `from` need not lie between two characters.
    uid.get(from..).unwrap_or(uid).parse()
}
