//! What plugins keep for a session outside its log.

use crate::{SessionError, SessionId};
use async_trait::async_trait;

/// Data that belongs to a session but is not in its log, such as checkpoints and saved outputs. Add
/// one to a context, and deleting a session there deletes that data too.
///
/// ```
/// use minidsh_session_api::{SessionData, SessionError, SessionId, async_trait, context::Scope};
/// use std::collections::HashMap;
/// use std::sync::{Arc, Mutex};
///
/// #[derive(Default)]
/// struct Uploads(Mutex<HashMap<SessionId, Vec<u8>>>);
///
/// #[async_trait]
/// impl SessionData for Uploads {
///     async fn delete(&self, session: &SessionId) -> Result<(), SessionError> {
///         self.0.lock().unwrap().remove(session);
///         Ok(())
///     }
/// }
///
/// Scope::new().add::<dyn SessionData>(Arc::new(Uploads::default()));
/// ```
#[async_trait]
pub trait SessionData: Send + Sync + 'static {
    /// Deletes what it has for `session`. Having nothing is no error.
    ///
    /// # Errors
    ///
    /// If something cannot be removed. The log then stays, so that the delete can be tried again.
    async fn delete(&self, session: &SessionId) -> Result<(), SessionError>;
}
