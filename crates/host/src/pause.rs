//! Stopping an agent between two steps.
//!
//! Just before a request to the model, no tool is running and all that happened is in the log. A
//! session that is dropped there loses nothing.

use minidsh_agent_api::{Agent, AgentError, BeforeRequest};
use minidsh_eventbus::EventBus;
use minidsh_session_api::SessionContext;
use tokio_util::sync::CancellationToken;

/// Holds an agent's loop before its next request, where dropping it loses nothing.
#[derive(Debug)]
pub struct Pause {
    reached: CancellationToken,
}

impl Pause {
    /// Once `requested` is cancelled, holds the loop of `agent` before its next request.
    pub fn install(agent: &Agent, requested: CancellationToken) -> Pause {
        let pause = Pause { reached: CancellationToken::new() };
        let reached = pause.reached.clone();
        let id = agent.session().id().clone();

        agent.context().around(BeforeRequest, move |header, next| {
            // A subagent's request comes in the middle of its parent's step.
            let is_own_request = next.context().session().is_ok_and(|session| *session.id() == id);
            let should_pause = is_own_request && requested.is_cancelled();
            let reached = reached.clone();
            async move {
                if !should_pause {
                    return next.run(header).await;
                }
                reached.cancel();
                // The loop stays here until whoever waits for the pause drops it or closes the agent.
                next.context().ended().await;
                Err(AgentError::Closed)
            }
        });
        pause
    }

    /// Waits until the loop is being held.
    pub async fn reached(&self) {
        self.reached.cancelled().await;
    }
}
