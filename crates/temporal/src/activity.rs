//! The activity that does the work: open a session, log its commands, and advance it.
//!
//! Temporal runs an activity again if it fails or its worker falls silent. Each such run is an
//! *attempt*. Every attempt starts from the log and from the same commands, which is safe because a
//! command takes effect once.
//!
//! This file and `workflow.rs` are the two ends of one conversation, so each names the other.

// The SDK's macros make public items.
#![allow(unreachable_pub)]

use crate::client::Client;
use crate::command::Command;
use crate::error::FleetError;
use crate::rest::Rest;
use crate::wire::{
    ActivityEnd, ActivityInput, ActivityOutput, Mail, MailRequest, Refusals, TimerInput,
};
use crate::workflow::SessionWorkflow;
use futures::future::BoxFuture;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_host::provider::{Pause, keep_summary, share_drafts};
use minidsh_session_api::{SessionError, SessionId, Store, current_time};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use temporalio_client::WorkflowExecuteUpdateOptions;
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// The wait before the first request for mail, so that a short activity makes none. It is also the
/// wait after a request that failed.
const LISTEN_DELAY: Duration = Duration::from_millis(200);

/// Several heartbeats fit in the timeout, so that one late heartbeat does not lose the session.
const HEARTBEATS_PER_TIMEOUT: u32 = 4;

/// How much of an error's text goes into Temporal's history.
const MAX_ERROR_CHARS: usize = 1000;

/// Makes a new agent for a session.
pub(crate) type OpenAgent =
    dyn Fn(SessionId) -> BoxFuture<'static, Result<Agent, AgentError>> + Send + Sync;

/// What all the activities of one worker share.
pub struct SessionActivities {
    pub(crate) client: Client,
    pub(crate) open: Box<OpenAgent>,
    /// Cancelled when the worker is told to stop.
    pub(crate) draining: CancellationToken,
}

#[activities]
impl SessionActivities {
    #[activity(name = "minidsh.advance")]
    pub async fn advance(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: ActivityInput,
    ) -> Result<ActivityOutput, ActivityError> {
        // A task of its own, so that a tool that blocks its thread does not lose the session.
        let _heartbeats = AbortOnDropHandle::new(tokio::spawn(send_heartbeats(ctx.clone())));
        let session = input.session.clone();
        match self.run_attempt(&ctx, input).await {
            Ok(output) => Ok(output),
            Err(error) => {
                tracing::warn!(session, attempt = ctx.info().attempt, "{error}");
                Err(ActivityError::application(to_failure(&error)))
            }
        }
    }

    /// Tells a session that a deadline has passed.
    #[activity(name = "minidsh.expire")]
    pub async fn expire(
        self: Arc<Self>,
        _: ActivityContext,
        timer: TimerInput,
    ) -> Result<(), ActivityError> {
        let client = self.client.clone().with_takeover(Duration::from_millis(timer.takeover_ms));
        let command = minidsh_host::Command::expire(timer.deadline);
        match client.send(&timer.session, command.into()).await {
            Ok(_) => Ok(()),
            Err(error) => {
                Err(ActivityError::application(ApplicationFailure::new(error.to_string())))
            }
        }
    }
}

impl SessionActivities {
    async fn run_attempt(
        &self,
        ctx: &ActivityContext,
        input: ActivityInput,
    ) -> Result<ActivityOutput, AgentError> {
        let id: SessionId = input.session.parse()?;
        let agent = unless_cancelled(ctx, (self.open)(id)).await?;
        if is_stray_timer(&input.mail, &agent) {
            return undo_opening(agent, input.mail.commands.len()).await;
        }
        share_drafts(&agent);
        let earlier_deadline = agent.session().state().deadline();
        let attempt = Attempt {
            agent,
            wrap_up: self.draining.child_token(),
            progress: Mutex::new(Progress::default()),
        };

        // The agent is closed however the work ends, so that the log is let go.
        let worked = unless_cancelled(ctx, attempt.work(ctx, input)).await;
        let Progress { taken, refused } = std::mem::take(&mut *attempt.progress());
        if worked.is_ok() {
            keep_summary(&attempt.agent).await;
        }
        attempt.agent.close().await;

        let end = worked?;
        // Before the output, so that a crash here has the attempt made again.
        self.move_timer(ctx, &attempt.agent, earlier_deadline).await?;
        Ok(ActivityOutput { taken, refused, end })
    }

    /// Sets a timer for the session's next deadline, and clears the one for its `earlier` one.
    async fn move_timer(
        &self,
        ctx: &ActivityContext,
        agent: &Agent,
        earlier: Option<u64>,
    ) -> Result<(), AgentError> {
        let id = agent.session().id();
        let state = agent.session().state();
        let mut client = self.client.clone();
        if let Some(takeover) = ctx.info().heartbeat_timeout {
            client = client.with_takeover(takeover);
        }
        if let Some(deadline) = state.deadline() {
            let set = client.set_timer(id, deadline, current_time(agent.context())).await;
            set.map_err(|error| SessionError::store("keep a deadline", error))?;
        }
        if let Some(earlier) = earlier.filter(|earlier| state.deadline() != Some(*earlier))
            && let Err(error) = client.clear_timer(id, earlier).await
        {
            // When it fires, it finds no wait to end.
            tracing::debug!(session = id.as_str(), "an old timer stays: {error}");
        }
        Ok(())
    }
}

struct Attempt {
    agent: Agent,
    /// Asks it to stop before the next step, because the worker drains or the history is long.
    wrap_up: CancellationToken,
    progress: Mutex<Progress>,
}

/// What has become of the inbox so far.
#[derive(Default)]
struct Progress {
    /// How many commands were logged or refused.
    taken: usize,
    refused: Refusals,
}

impl Attempt {
    /// Advances the session until it rests or pauses, and meanwhile logs the commands that arrive.
    async fn work(
        &self,
        ctx: &ActivityContext,
        input: ActivityInput,
    ) -> Result<ActivityEnd, AgentError> {
        let pause = Pause::install(&self.agent, self.wrap_up.clone());
        self.deliver(input.mail).await?;
        keep_summary(&self.agent).await;
        tokio::select! {
            biased;
            end = self.advance_to_rest() => end,
            () = pause.reached() => Ok(ActivityEnd::Paused),
            Err(error) = self.listen(ctx, input.round) => Err(error),
        }
    }

    async fn advance_to_rest(&self) -> Result<ActivityEnd, AgentError> {
        loop {
            let taken_before = self.taken();
            match self.agent.advance().await {
                // A model's failure ends its turn and is in the log, like any other end.
                Ok(_) | Err(AgentError::Model(_)) => {}
                // Reported and not retried, since each further attempt might pay for a model call.
                Err(error) if would_recur(&error) => {
                    return Ok(ActivityEnd::Failed(shorten(&error)));
                }
                Err(error) => return Err(error),
            }
            // A command that came as the loop was stopping may have gone unseen.
            if self.taken() == taken_before {
                let state = self.agent.session().state();
                return Ok(ActivityEnd::Rested(Rest::of(&state)));
            }
        }
    }

    /// Logs commands as they reach the workflow. If there is a workflow, only an error ends this.
    async fn listen(&self, ctx: &ActivityContext, round: u32) -> Result<(), AgentError> {
        let Some(workflow) = ctx.workflow_handle::<SessionWorkflow>() else {
            return Ok(());
        };
        sleep(LISTEN_DELAY).await;
        loop {
            let request = MailRequest {
                round,
                attempt: ctx.info().attempt,
                taken: self.taken(),
                wrapping_up: self.wrap_up.is_cancelled(),
            };
            let options = WorkflowExecuteUpdateOptions::builder().update_id(update_id(request));
            match workflow.execute_update(SessionWorkflow::listen, request, options.build()).await {
                Ok(Some(mail)) => self.deliver(mail).await?,
                // A later attempt has the session, though this one has not yet failed to append.
                Ok(None) => return Err(SessionError::Fenced(self.id().to_string()).into()),
                Err(error) => {
                    tracing::debug!(session = self.id().as_str(), "cannot listen: {error}");
                    sleep(LISTEN_DELAY).await;
                }
            }
        }
    }

    /// Logs each command in order. A refusal is only noted, but a failure of the log ends the attempt.
    async fn deliver(&self, mail: Mail) -> Result<(), AgentError> {
        for command in mail.commands {
            let refusal = match command.deliver(&self.agent).await {
                Ok(()) => None,
                Err(FleetError::Agent(error)) => return Err(error),
                Err(FleetError::Refused(why)) => Some(why),
                Err(other) => Some(other.to_string()),
            };
            let mut progress = self.progress();
            progress.taken += 1;
            if let Some(why) = refusal {
                progress.refused.push(command.id().into(), why);
            }
        }
        if mail.wrap_up {
            self.wrap_up.cancel();
        }
        Ok(())
    }

    fn id(&self) -> &SessionId {
        self.agent.session().id()
    }

    fn taken(&self) -> usize {
        self.progress().taken
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether a timer has outlived its session, which opening has just begun again.
fn is_stray_timer(mail: &Mail, agent: &Agent) -> bool {
    let state = agent.session().state();
    let is_empty = state.last_turn().is_none() && state.queue().len() == 0;
    is_empty && !mail.commands.is_empty() && mail.commands.iter().all(Command::is_expiry)
}

async fn undo_opening(agent: Agent, taken: usize) -> Result<ActivityOutput, AgentError> {
    let store = agent.context().get::<dyn Store>()?;
    agent.close().await;
    store.delete(agent.session().id()).await?;
    let end = ActivityEnd::Rested(Rest::Idle);
    Ok(ActivityOutput { taken, refused: Refusals::default(), end })
}

/// Does `work`, unless Temporal cancels the activity first. It does that when the session has gone
/// to another worker, or when a draining worker's grace period is over.
async fn unless_cancelled<T>(
    ctx: &ActivityContext,
    work: impl Future<Output = Result<T, AgentError>>,
) -> Result<T, AgentError> {
    tokio::select! {
        done = work => done,
        () = ctx.cancelled() => Err(AgentError::Closed),
    }
}

async fn send_heartbeats(ctx: ActivityContext) {
    let Some(timeout) = ctx.info().heartbeat_timeout else { return };
    while ctx.record_heartbeat(()).await.is_ok() {
        sleep(timeout / HEARTBEATS_PER_TIMEOUT).await;
    }
}

/// The same request has the same id, so asking again adds nothing to the history.
fn update_id(request: MailRequest) -> String {
    let MailRequest { round, attempt, taken, wrapping_up } = request;
    format!("listen-{round}-{attempt}-{taken}-{wrapping_up}")
}

/// Whether the loop failed because of how the agent is made, which no other attempt would change.
fn would_recur(error: &AgentError) -> bool {
    matches!(
        error,
        AgentError::Plugin(_)
            | AgentError::Missing(_)
            | AgentError::Session(SessionError::Rejected { .. })
    )
}

/// Has Temporal try again, unless no worker could ever open the session.
fn to_failure(error: &AgentError) -> ApplicationFailure {
    match error {
        AgentError::Session(SessionError::Damaged { .. } | SessionError::InvalidId(_)) => {
            ApplicationFailure::non_retryable(shorten(error))
        }
        _ => ApplicationFailure::new(shorten(error)),
    }
}

fn shorten(error: &AgentError) -> String {
    error.to_string().chars().take(MAX_ERROR_CHARS).collect()
}
