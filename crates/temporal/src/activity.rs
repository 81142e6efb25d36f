//! The one activity: open a session, log its commands, and advance it.

// The SDK's macros make public items.
#![allow(unreachable_pub)]

use crate::wire::{End, Listen, Mail, Refusal, Report, Rest, Round, keep_latest};
use crate::{FleetError, workflow::SessionWorkflow};
use futures::future::BoxFuture;
use minidsh_agent_api::{Agent, AgentError, BeforeRequest};
use minidsh_eventbus::EventBus;
use minidsh_session_api::{SessionContext, SessionError, SessionId};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{convert::Infallible, fmt::Display, future::pending, time::Duration};
use temporalio_client::WorkflowExecuteUpdateOptions;
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::time::sleep;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

/// An activity that is over sooner costs no update. Also the wait after a failed one.
const LISTEN_AFTER: Duration = Duration::from_millis(200);

pub(crate) type Open =
    dyn Fn(SessionId) -> BoxFuture<'static, Result<Agent, AgentError>> + Send + Sync;

pub struct Sessions {
    pub(crate) open: Box<Open>,
    pub(crate) draining: CancellationToken,
}

#[activities]
impl Sessions {
    #[activity(name = "minidsh.advance")]
    pub async fn advance(
        self: Arc<Self>,
        ctx: ActivityContext,
        round: Round,
    ) -> Result<Report, ActivityError> {
        // A task of its own, so that a tool that blocks its thread does not lose the session.
        let _heartbeat = AbortOnDropHandle::new(tokio::spawn(heartbeat(ctx.clone())));
        let session = round.session.clone();
        self.attempt(&ctx, round).await.map_err(|error| {
            tracing::warn!(session, attempt = ctx.info().attempt, "{error}");
            let hopeless = matches!(
                error,
                AgentError::Session(SessionError::Damaged { .. } | SessionError::InvalidId(_))
            );
            let failure =
                if hopeless { ApplicationFailure::non_retryable } else { ApplicationFailure::new };
            ActivityError::application(failure(brief(error)))
        })
    }
}

impl Sessions {
    async fn attempt(&self, ctx: &ActivityContext, round: Round) -> Result<Report, AgentError> {
        // `cancelled` means that the session went to another worker, or the grace period is over.
        let agent = tokio::select! {
            agent = (self.open)(round.session.parse()?) => agent?,
            () = ctx.cancelled() => return Err(AgentError::Closed),
        };
        let wrap_up = self.draining.child_token();
        let attempt = Attempt { agent, wrap_up, progress: Mutex::default() };
        let end = tokio::select! {
            end = attempt.work(ctx, round) => end,
            () = ctx.cancelled() => Err(AgentError::Closed),
        };
        let Progress { taken, refused } = std::mem::take(&mut *attempt.progress());
        attempt.agent.close().await;
        Ok(Report { taken, refused, end: end? })
    }
}

struct Attempt {
    agent: Agent,
    /// Asks it to stop before the next step.
    wrap_up: CancellationToken,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    taken: usize,
    refused: Vec<Refusal>,
}

impl Attempt {
    async fn work(&self, ctx: &ActivityContext, round: Round) -> Result<End, AgentError> {
        let paused = self.pause_between_steps();
        self.take(round.mail).await?;
        tokio::select! {
            biased;
            end = self.drive() => end,
            () = paused.cancelled() => Ok(End::Paused),
            Err(error) = self.listen(ctx, round.number) => Err(error),
        }
    }

    async fn drive(&self) -> Result<End, AgentError> {
        loop {
            let taken = self.progress().taken;
            match self.agent.advance().await {
                // A command that came as the loop was stopping may have gone unseen.
                Ok(_) | Err(AgentError::Model(_)) if self.progress().taken != taken => {}
                // A model's failure ends its turn, and is in the log.
                Ok(_) | Err(AgentError::Model(_)) => {
                    return Ok(End::Rested(Rest::of(&self.agent.session().state())));
                }
                // Each further attempt might pay for a model call.
                Err(
                    error @ (AgentError::Plugin(_)
                    | AgentError::Missing(_)
                    | AgentError::Session(SessionError::Rejected { .. })),
                ) => return Ok(End::Failed(brief(error))),
                Err(error) => return Err(error),
            }
        }
    }

    /// Logs commands as they reach the workflow.
    async fn listen(&self, ctx: &ActivityContext, round: u32) -> Result<Infallible, AgentError> {
        let Some(workflow) = ctx.workflow_handle::<SessionWorkflow>() else {
            return pending().await;
        };
        sleep(LISTEN_AFTER).await;
        loop {
            let (attempt, taken) = (ctx.info().attempt, self.progress().taken);
            let wrapping_up = self.wrap_up.is_cancelled();
            // The same request has the same id, so asking again adds nothing to the history.
            let id = format!("listen-{round}-{attempt}-{taken}-{wrapping_up}");
            let options = WorkflowExecuteUpdateOptions::builder().update_id(id).build();
            let from = Listen { round, attempt, taken, wrapping_up };
            match workflow.execute_update(SessionWorkflow::listen, from, options).await {
                Ok(Some(mail)) => self.take(mail).await?,
                Ok(None) => return Err(SessionError::Fenced(self.id().to_string()).into()),
                Err(error) => {
                    tracing::debug!(session = self.id().as_str(), "cannot listen: {error}");
                    sleep(LISTEN_AFTER).await;
                }
            }
        }
    }

    async fn take(&self, mail: Mail) -> Result<(), AgentError> {
        for command in mail.commands {
            let why = match command.deliver(&self.agent).await {
                Ok(()) => None,
                Err(FleetError::Agent(error)) => return Err(error),
                Err(FleetError::Refused(why)) => Some(why),
                Err(other) => Some(other.to_string()),
            };
            let mut progress = self.progress();
            progress.taken += 1;
            keep_latest(
                &mut progress.refused,
                why.map(|why| Refusal { id: command.id().into(), why }),
            );
        }
        if mail.wrap_up {
            self.wrap_up.cancel();
        }
        Ok(())
    }

    /// After `wrap_up`, holds the loop before its next request, and cancels the token that this
    /// returns. No tool runs at that point, so nothing is lost by stopping there.
    fn pause_between_steps(&self) -> CancellationToken {
        let (id, wrap_up, paused) =
            (self.id().clone(), self.wrap_up.clone(), CancellationToken::new());
        let reached = paused.clone();
        self.agent.context().around(BeforeRequest, move |header, next| {
            // A subagent's request comes in the middle of its parent's step.
            let own = next.context().session().is_ok_and(|session| *session.id() == id);
            let stop = (own && wrap_up.is_cancelled()).then(|| reached.clone());
            async move {
                let Some(reached) = stop else { return next.run(header).await };
                reached.cancel();
                pending().await
            }
        });
        paused
    }

    fn id(&self) -> &SessionId {
        self.agent.session().id()
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn heartbeat(ctx: ActivityContext) {
    let Some(timeout) = ctx.info().heartbeat_timeout else { return };
    while ctx.record_heartbeat(()).await.is_ok() {
        sleep(timeout / 4).await;
    }
}

/// Enough of an error for Temporal's history.
fn brief(error: impl Display) -> String {
    error.to_string().chars().take(1000).collect()
}
