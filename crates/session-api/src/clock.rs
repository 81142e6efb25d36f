//! The source of a log's times and random ids.

use minidsh_context::Context;
use std::time::{SystemTime, UNIX_EPOCH};

/// Milliseconds since 1970 by the [`Clock`] of `ctx`, or else by the system's. Deadlines go by this.
pub fn current_time(ctx: &Context) -> u64 {
    match ctx.get::<dyn Clock>() {
        Ok(clock) => clock.now(),
        Err(_) => {
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
        }
    }
}

/// Gives a log its times and its `uid`. Provide one as a service to fix them, as in a test.
///
/// Without one, sessions use the system's time and randomness. Making a fork always does.
///
/// # Contract
///
/// - The time is read for each batch, and all records of the batch carry it. Their order comes from
///   their `seq`, so a clock may stand still or go back.
/// - A `uid` is drawn each time that a session is opened, and used only if the session is new.
/// - Idempotency keys are made from the `uid`. Two sessions whose tools reach the same service must
///   therefore never get the same one.
///
/// # Example
///
/// ```
/// use minidsh_session_api::Clock;
/// use minidsh_session_api::context::Scope;
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicU64, Ordering};
///
/// /// Stands still, and numbers the sessions.
/// #[derive(Default)]
/// struct TestClock {
///     sessions: AtomicU64,
/// }
///
/// impl Clock for TestClock {
///     fn now(&self) -> u64 {
///         0
///     }
///
///     fn uid(&self) -> String {
///         format!("test{:08}", self.sessions.fetch_add(1, Ordering::Relaxed))
///     }
/// }
///
/// let ctx = Scope::new();
/// ctx.provide::<dyn Clock>(Arc::new(TestClock::default()));
/// assert_eq!(ctx.get::<dyn Clock>()?.uid(), "test00000000");
/// # Ok::<(), minidsh_session_api::context::MissingService>(())
/// ```
pub trait Clock: Send + Sync + 'static {
    /// Milliseconds since 1970, UTC.
    fn now(&self) -> u64;

    /// A new session's `uid`: letters and digits, of which the last 12 are its default name.
    fn uid(&self) -> String;
}
