//! Deciding approvals.

use super::Agent;
use crate::{AgentError, Outcome};
use minidsh_session_api::{ApprovalDecision, ApprovalRequest, SessionError};

impl Agent {
    /// The approvals that no one has answered.
    pub fn waiting(&self) -> Vec<ApprovalRequest> {
        self.0.session.state().waiting()
    }

    /// Logs an answer to one approval. [`advance`](Self::advance) then acts on it.
    ///
    /// # Errors
    ///
    /// [`NotWaiting`](AgentError::NotWaiting) if the approval is unknown or has its answer.
    /// [`Session`](AgentError::Session) if the answer cannot be logged.
    pub async fn decide(&self, decision: ApprovalDecision) -> Result<(), AgentError> {
        let id = decision.id.clone();
        match self.0.session.append(decision).await {
            Ok(()) => Ok(()),
            // The log takes a decision only for an approval that is waiting.
            Err(SessionError::Rejected { .. }) => Err(AgentError::NotWaiting(id)),
            Err(other) => Err(other.into()),
        }
    }

    /// Approves all that waits, and goes on. With no open turn, the outcome is [`Outcome::Idle`].
    ///
    /// # Errors
    ///
    /// Those of [`advance`](Self::advance).
    pub async fn approve_all(&self) -> Result<Outcome, AgentError> {
        self.decide_all(|id| ApprovalDecision::new(id, true)).await
    }

    /// Like [`approve_all`](Self::approve_all), but denies, with a reason that the model sees.
    ///
    /// # Errors
    ///
    /// Those of [`advance`](Self::advance).
    pub async fn deny_all(&self, reason: impl Into<String>) -> Result<Outcome, AgentError> {
        let reason: String = reason.into();
        self.decide_all(|id| ApprovalDecision::new(id, false).reason(reason.clone())).await
    }

    async fn decide_all(
        &self,
        decision_for: impl Fn(String) -> ApprovalDecision + Send + Sync,
    ) -> Result<Outcome, AgentError> {
        let mut turn_is_open = false;
        self.append(|state| {
            turn_is_open = state.turn().is_some();
            state.waiting().into_iter().map(|request| decision_for(request.id).into()).collect()
        })
        .await?;
        if turn_is_open { self.advance().await } else { Ok(Outcome::Idle) }
    }
}
