//! A plugin's own view of a log.

use crate::Record;
use std::any::Any;

/// A fold of your own over a log, for what the [`State`](crate::State) does not keep.
///
/// A plugin that keeps its state in a projection, and not in a field, has the same state after a
/// restart. Read one with [`project`](trait.Session.html#method.project).
///
/// # Contract
///
/// - A session keeps one projection of each type. It starts from `Default`.
/// - It gets every record once and in order, from the first, and only after the store has taken it.
///   That includes records which a rewind has undone, and the rewind itself.
/// - `apply` runs inside each append, so it must be quick. It should depend on nothing but the
///   records, and have no side effects: it runs again whenever the session is opened again.
/// - If it panics on a new record, the append still succeeds. The projection is dropped, and is
///   folded again for the next one who reads it.
///
/// # Example
///
/// ```
/// use minidsh_session_api::{Event, Projection, Record, Session, SessionError};
/// use minidsh_session_api::{StepStart, TurnStart};
///
/// #[derive(Default)]
/// struct TurnTimes(Vec<u64>);
///
/// impl Projection for TurnTimes {
///     fn apply(&mut self, record: &Record) {
///         if let Event::TurnStart(_) = record.event {
///             self.0.push(record.time);
///         }
///     }
/// }
///
/// async fn last_turn_began(session: &dyn Session) -> Result<Option<u64>, SessionError> {
///     session.project(|times: &TurnTimes| times.0.last().copied()).await
/// }
///
/// // A projection is tested without a session.
/// let mut times = TurnTimes::default();
/// times.apply(&Record::new(2, 1000, TurnStart::new()));
/// times.apply(&Record::new(3, 1005, StepStart::new()));
/// assert_eq!(times.0, [1000]);
/// ```
pub trait Projection: Any + Send {
    /// Takes in the next record.
    fn apply(&mut self, record: &Record);
}
