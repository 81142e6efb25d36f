//! An agent that an editor has open, and the prompt that it is working on.

use crate::requests::{failed, invalid};
use crate::{feed::Feed, permission::AskEditor, server::Editor};
use agent_client_protocol::{RequestCancellation, Result, v1::schema::StopReason};
use minidsh_agent_api::{Agent, AgentError, Input, Outcome};
use minidsh_session_api::EndReason;
use minidsh_tools_api::{Approver, CancellationToken};
use std::sync::{Arc, Mutex, PoisonError};
use std::{path::PathBuf, time::Duration};

/// Stops the latest prompt. Each prompt gets a new token, so a late cancel harms no later one.
#[derive(Default)]
pub(crate) struct Stop(Mutex<CancellationToken>);

impl Stop {
    pub(crate) fn cancel(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).cancel();
    }

    fn renew(&self) -> CancellationToken {
        let token = CancellationToken::new();
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = token.clone();
        token
    }
}

pub(crate) struct Session {
    agent: Agent,
    feed: Arc<Feed>,
    stop: Arc<Stop>,
    /// Held while a prompt runs.
    busy: Arc<tokio::sync::Mutex<()>>,
}

impl Session {
    /// Shows the editor the conversation so far, and all that happens from now on.
    pub(crate) async fn attach(agent: Agent, editor: Editor, cwd: PathBuf) -> Result<Session> {
        let feed = Feed::new(&agent, editor, cwd);
        feed.replay(&agent.session().records().await.map_err(failed)?);
        feed.follow(agent.context());
        let stop = Arc::<Stop>::default();
        agent
            .context()
            .provide::<dyn Approver>(Arc::new(AskEditor::new(feed.clone(), stop.clone())));
        Ok(Session { agent, feed, stop, busy: Arc::default() })
    }

    /// Takes the prompt at once, so that a cancel right behind it finds it. The future runs it.
    pub(crate) fn prompt(
        self: Arc<Self>,
        input: Input,
        withdrawn: RequestCancellation,
    ) -> Result<impl Future<Output = Result<StopReason>> + use<>> {
        let running =
            |_| invalid("this session is still working on a prompt; wait for it, or cancel it");
        let (busy, stop) =
            (self.busy.clone().try_lock_owned().map_err(running)?, self.stop.renew());
        Ok(async move {
            let _busy = busy;
            let outcome = tokio::select! {
                biased;
                outcome = self.agent.run(input) => outcome,
                error = self.interrupt_on(&stop, &withdrawn) => Err(error),
            };
            self.conclude(outcome, stop.is_cancelled()).await
        })
    }

    pub(crate) fn cancel(&self) {
        self.stop.cancel();
    }

    pub(crate) async fn close(&self) {
        self.cancel();
        drop(self.busy.lock().await);
        self.agent.clone().close().await;
    }

    /// Logs a cancel once one is asked for. It returns only if that fails.
    async fn interrupt_on(
        &self,
        stop: &CancellationToken,
        withdrawn: &RequestCancellation,
    ) -> AgentError {
        stop.run_until_cancelled(withdrawn.cancelled()).await;
        stop.cancel();
        loop {
            // A turn stopped before it has claimed the prompt would leave it queued, to run later.
            let claimed = self.agent.session().state().turn().is_some_and(|turn| turn.has_input);
            if claimed && let Err(error) = self.agent.cancel().await {
                return error;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    async fn conclude(
        &self,
        outcome: Result<Outcome, AgentError>,
        cancelled: bool,
    ) -> Result<StopReason> {
        let unanswered =
            matches!(&outcome, Ok(Outcome::Suspended(asks)) if cancelled || !asks.is_empty());
        if unanswered {
            self.agent.cancel().await.map_err(failed)?;
            self.agent.advance().await.map_err(failed)?;
        }
        Ok(match outcome {
            // The protocol demands this even after an error, which the next prompt meets again.
            _ if cancelled => StopReason::Cancelled,
            _ if unanswered => {
                return Err(failed(
                    "the editor did not answer a permission request, so the turn was stopped",
                ));
            }
            Ok(Outcome::Suspended(_)) => {
                self.feed
                    .say("\n\nA tool waits for something outside. A new prompt interrupts it.");
                StopReason::EndTurn
            }
            Ok(Outcome::Stopped { reason: EndReason::Interrupted, .. }) => StopReason::Cancelled,
            Ok(Outcome::Stopped { reason: EndReason::Refused, .. }) => StopReason::Refusal,
            Ok(Outcome::Stopped { reason, .. }) => {
                // The protocol has fewer reasons than we do, and editors show few of those.
                self.feed.say(&format!("\n\nStopped: {reason}."));
                match reason {
                    EndReason::OutputLimit | EndReason::TokenLimit => StopReason::MaxTokens,
                    _ => StopReason::MaxTurnRequests,
                }
            }
            Ok(_) => StopReason::EndTurn,
            Err(error @ AgentError::EmptyInput) => return Err(invalid(error)),
            Err(error) => return Err(failed(error)),
        })
    }
}
