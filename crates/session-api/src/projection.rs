//! A plugin's own view of a log.

use crate::Record;
use serde::Serialize;
use serde::de::DeserializeOwned;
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

    /// Give `Some(self)`, in a type that serde can write and read, to spare a long session the
    /// reading of its whole log. The projection is then cached, by the name of its type and its
    /// [`cache_version`](Self::cache_version).
    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        None
    }

    /// Raise it whenever you change what `apply` does, so that what was cached before is not used.
    fn cache_version(&self) -> u32 {
        0
    }
}

/// A [`Projection`] that can be cached. Any type that serde can write and read is one.
pub trait Cacheable {
    #[doc(hidden)]
    fn cache_name(&self) -> &'static str;

    #[doc(hidden)]
    fn to_cache(&self) -> serde_json::Result<String>;

    /// After an error it is unchanged.
    #[doc(hidden)]
    fn restore_from_cache(&mut self, json: &str) -> serde_json::Result<()>;
}

impl<T: Serialize + DeserializeOwned> Cacheable for T {
    fn cache_name(&self) -> &'static str {
        std::any::type_name::<T>()
    }

    fn to_cache(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    fn restore_from_cache(&mut self, json: &str) -> serde_json::Result<()> {
        *self = serde_json::from_str(json)?;
        Ok(())
    }
}
