//! Stopping a turn, all work, or one input.

use super::Agent;
use crate::cancel::interrupt_batch;
use crate::{AgentError, cancel_input_batch};
use minidsh_session_api::{EndReason, TurnCancel, USER};

impl Agent {
    /// Asks the open turn to stop, if there is one. Whoever is running it returns within a second.
    ///
    /// Input that is queued stays so until the next input or [`resume`](Self::resume).
    ///
    /// # Errors
    ///
    /// [`Session`](AgentError::Session) if the cancel cannot be logged.
    /// [`Closed`](AgentError::Closed) if the agent is.
    pub async fn cancel(&self) -> Result<(), AgentError> {
        self.append(|state| {
            if state.turn().is_none() || state.cancel().is_some() {
                return Vec::new();
            }
            vec![TurnCancel::new(USER, EndReason::Interrupted).into()]
        })
        .await
    }

    /// Like [`cancel`](Self::cancel), but also stops a turn that is about to start. This is what a
    /// stop button needs: once an input is queued, one call is enough.
    ///
    /// # Errors
    ///
    /// Those of [`cancel`](Self::cancel).
    pub async fn interrupt(&self) -> Result<(), AgentError> {
        self.append(interrupt_batch).await
    }

    /// Cancels one input. If it is queued, the model never sees it. If a turn has taken it, that
    /// turn stops. If it has ended, nothing changes. Other queued input goes on.
    ///
    /// # Errors
    ///
    /// [`UnknownInput`](AgentError::UnknownInput) if the session has had no such input, and those of
    /// [`cancel`](Self::cancel).
    pub async fn cancel_input(&self, id: &str) -> Result<(), AgentError> {
        self.status(id).await?;
        self.append(|state| cancel_input_batch(state, id)).await
    }
}
