//! Deciding approvals.

use super::Agent;
use crate::{AgentError, Outcome};
use minidsh_session_api::{
    ApprovalDecision, ApprovalEdit, ApprovalRequest, Event, SessionError, SubagentLink,
};
use minidsh_tools_api::{Call, ToolsContext};
use serde_json::Value;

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
        self.log_decision(None, decision).await
    }

    /// Like [`decide`](Self::decide), but the call runs with `args` in place of the model's, which
    /// is told so. They pass the schema, the hooks and the guards first.
    ///
    /// ```
    /// # use minidsh_agent_api::{Agent, AgentError, serde_json::json, session_api::ApprovalDecision};
    /// # async fn example(agent: Agent) -> Result<(), AgentError> {
    /// let approval = ApprovalDecision::new(&agent.waiting()[0].id, true);
    /// agent.decide_edited(approval, json!({"cents": 500})).await?;
    /// println!("{}", agent.advance().await?);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`check_edit`](Self::check_edit) and of [`decide`](Self::decide). The approval then
    /// waits as it did.
    pub async fn decide_edited(
        &self,
        decision: ApprovalDecision,
        args: Value,
    ) -> Result<(), AgentError> {
        let edit = ApprovalEdit::new(&decision.id, args);
        self.check_edit(&edit).await?;
        self.log_decision(Some(edit), decision).await
    }

    /// Checks edited arguments, and logs nothing. Those of a call inside a subagent are checked only
    /// when it is about to run, since its tools are not at hand. If they fail, its model is told.
    ///
    /// # Errors
    ///
    /// [`DoesNotFit`](AgentError::DoesNotFit), with what is wrong, or
    /// [`NotWaiting`](AgentError::NotWaiting).
    pub async fn check_edit(&self, edit: &ApprovalEdit) -> Result<(), AgentError> {
        let Some(request) = self.waiting().into_iter().find(|request| request.id == edit.id) else {
            return Err(AgentError::NotWaiting(edit.id.clone()));
        };
        if !edit.args.is_object() {
            return Err(AgentError::DoesNotFit("the arguments must be a JSON object".into()));
        }
        if SubagentLink::inner_id(&edit.id).is_some() {
            return Ok(());
        }
        let call = Call::new(&self.0.ctx, &edit.id, &request.name, edit.args.clone())
            .with_session(self.0.session.clone());
        self.0.ctx.tools()?.check_edit(call).await.map_err(AgentError::DoesNotFit)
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

    /// One batch, so that no one else's decision can land on the edit.
    async fn log_decision(
        &self,
        edit: Option<ApprovalEdit>,
        decision: ApprovalDecision,
    ) -> Result<(), AgentError> {
        let id = decision.id.clone();
        let mut batch: Vec<Event> = edit.into_iter().map(Event::from).collect();
        batch.push(decision.into());
        let is_waiting = || self.waiting().iter().any(|request| request.id == id);
        match self.0.session.append_all(batch).await {
            Ok(()) => Ok(()),
            // The log takes a decision only for an approval that is waiting.
            Err(SessionError::Rejected { .. }) if !is_waiting() => Err(AgentError::NotWaiting(id)),
            Err(other) => Err(other.into()),
        }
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
