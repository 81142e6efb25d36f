//! Times and ids that are the same on every run.

use minidsh::context::{Context, Plugin};
use minidsh::session_api::Clock;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// 2026-01-01T00:00:00Z, in milliseconds since 1970.
const START_OF_2026: u64 = 1_767_225_600_000;

/// A clock that stamps every record with the start of 2026, and numbers sessions from 1.
///
/// Mount it as a plugin when you take a snapshot of raw records. The projections of this crate
/// leave out times and random ids, so they do not need it.
///
/// ```
/// use minidsh_testkit::FixedClock;
/// use minidsh_testkit::minidsh::prelude::*;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
/// let agent = Agent::builder().plugin(FixedClock::default()).build().await?;
/// assert_eq!(agent.session().id().as_str(), "000000000001");
/// # Ok(()) }
/// ```
#[derive(Debug, Default)]
pub struct FixedClock(AtomicU64);

impl Clock for FixedClock {
    fn now(&self) -> u64 {
        START_OF_2026
    }

    fn uid(&self) -> String {
        let issued_before = self.0.fetch_add(1, Ordering::Relaxed);
        // Twelve digits, since that much of a uid becomes the session's default name.
        format!("{:012}", issued_before + 1)
    }
}

impl Plugin for FixedClock {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Clock>(Arc::new(self));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh::Agent;

    #[test]
    fn sessions_are_numbered_from_one() {
        let clock = FixedClock::default();
        assert_eq!(clock.uid(), "000000000001");
        assert_eq!(clock.uid(), "000000000002");
    }

    #[tokio::test]
    async fn mounting_it_fixes_the_time_of_a_record() {
        let agent = Agent::builder().plugin(FixedClock::default()).build().await.unwrap();
        let records = agent.session().records().await.unwrap();
        assert_eq!(records[0].time, 1_767_225_600_000);
    }
}
