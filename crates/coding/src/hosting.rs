//! The coding agent under a host, which opens each session whenever that has work.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::opening::Opening;
use crate::saved_files::SavedFiles;
use crate::upkeep::in_background;
use minidsh::context::Scope;
use minidsh::session_api::{SessionData, SessionError, SessionId, async_trait};
use std::sync::Arc;

impl Coding {
    /// A scope to start a host in. It has the store, and knows what else goes with a deleted session.
    ///
    /// # Errors
    ///
    /// As for [`store`](Self::store).
    pub async fn host_scope(&self) -> Result<Scope, CodingError> {
        let scope = Scope::new();
        scope.provide(self.store().await?);
        let files = FilesInHome { coding: self.clone(), store_name: self.store_name()? };
        scope.add::<dyn SessionData>(Arc::new(files));
        Ok(scope)
    }

    /// How a host opens the session `id`: under the settings that it has logged if a turn is open,
    /// and otherwise under today's.
    ///
    /// # Errors
    ///
    /// If the store fails, or the log is damaged.
    pub async fn opening_for_host(&self, id: SessionId) -> Result<Opening, CodingError> {
        match minidsh::session::load(&*self.store().await?, &id).await {
            Ok(state) if state.turn().is_some() => Ok(Opening::resume(id)),
            Ok(_) | Err(SessionError::NotFound(_)) => Ok(Opening::session(id)),
            Err(error) => Err(error.into()),
        }
    }
}

/// A session's checkpoints and saved outputs.
struct FilesInHome {
    coding: Coding,
    store_name: String,
}

#[async_trait]
impl SessionData for FilesInHome {
    async fn delete(&self, session: &SessionId) -> Result<(), SessionError> {
        let files = SavedFiles::of(self.coding.home(), session);
        let store_name = self.store_name.clone();
        let released = in_background(move || files.release(&store_name)).await;
        released.map_err(|error| SessionError::store("delete the session's saved files", error))
    }
}
