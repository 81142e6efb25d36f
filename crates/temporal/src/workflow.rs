//! A session's workflow: an inbox of commands, and one activity at a time until the session rests.
//!
//! Running one activity is a *round*. When the session is at rest and the inbox is empty, the
//! workflow completes, and the next command starts it again under the same id. When its history
//! grows long it *continues as new*: Temporal starts a new run with the same state and no history.
//!
//! Temporal rebuilds a workflow's state by running this code again over its history. So for a given
//! history, the code must ask Temporal for the same things in the same order, in every release.

// The SDK's macros make public items.
#![allow(unreachable_pub)]

use crate::activity::SessionActivities;
use crate::command::Command;
use crate::wire::{
    ActivityEnd, ActivityInput, ActivityOutput, Mail, MailRequest, Refusals, WorkflowInput,
    WorkflowOutput, first_page,
};
use std::pin::pin;
use std::time::Duration;
use temporalio_client::RetryPolicy;
use temporalio_common::data_converters::RawValue;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::select;
use temporalio_sdk::{
    ActivityOptions, ApplicationFailure, SyncWorkflowContext, WaitConditionOptions,
    WorkflowCancellationToken, WorkflowContext, WorkflowContextView, WorkflowResult,
    WorkflowTermination,
};

/// A run's history is long after this many events, or after this many bytes of commands.
const MAX_RUN_EVENTS: u32 = 200;
const MAX_RUN_BYTES: usize = 1 << 20;

/// Temporal wants a bound. An attempt that reaches it is taken over like one that crashed.
const MAX_ATTEMPT_TIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// The wait before a retry grows from this part of the takeover time to all of it.
const FIRST_RETRY_DIVISOR: u32 = 30;

type Context = WorkflowContext<SessionWorkflow>;

#[workflow]
pub struct SessionWorkflow {
    /// The input, kept up to date. It is all that the next run needs.
    carried: WorkflowInput,
    /// The number of the activity that runs or is about to.
    round: u32,
    /// That activity's latest attempt that has asked for mail.
    attempt: u32,
    /// The size of all the commands that this run has handed to activities.
    bytes_handed: usize,
}

#[workflow_methods]
impl SessionWorkflow {
    #[init]
    fn new(_: &WorkflowContextView, input: WorkflowInput) -> Self {
        SessionWorkflow { carried: input, round: 0, attempt: 0, bytes_handed: 0 }
    }

    #[run(name = "minidsh.session")]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<WorkflowOutput> {
        let mut cancelled = false;
        loop {
            let output = run_activity(ctx, &mut cancelled).await?;
            ctx.state_mut(|this| this.close_round(output.taken, output.refused));
            // A request for mail may still be open. Closing the round has let it finish.
            wait_until(ctx, |_| ctx.all_handlers_finished()).await;

            let carried = ctx.state(|this| this.carried.clone());
            if carried.inbox.is_empty() {
                match output.end {
                    ActivityEnd::Paused => {}
                    _ if cancelled => return Err(WorkflowTermination::cancelled()),
                    ActivityEnd::Rested(rest) => {
                        return Ok(WorkflowOutput { rest, refused: carried.refused });
                    }
                    ActivityEnd::Failed(why) => {
                        return Err(ApplicationFailure::non_retryable(why).into());
                    }
                }
            }

            // A backlog that one payload cannot carry over is worked off first. A new run would
            // not know that this one was cancelled.
            let inbox_fits = first_page(&carried.inbox).len() == carried.inbox.len();
            if history_is_long(ctx) && inbox_fits && !ctx.cancellation_token().is_cancelled() {
                // This ends the run, by way of its error.
                ctx.continue_as_new(carried, Default::default())?;
            }
        }
    }

    /// Puts a command in the inbox.
    #[signal(name = "command")]
    pub fn command(&mut self, _: &mut SyncWorkflowContext<Self>, signal: RawValue) {
        // Anyone may signal. If the SDK did the decoding, one bad signal would stall the session.
        let Some(command) = decode_command(&signal) else {
            tracing::warn!(session = self.carried.session, "a signal is not a command");
            return;
        };
        match command.validate() {
            Ok(()) => self.carried.inbox.push(command),
            Err(why) => self.carried.refused.push(shorten_id(command.id()), why.to_string()),
        }
    }

    /// Answers the running activity as soon as there is news for it. The answer is `None` if a later
    /// attempt or round has begun.
    ///
    /// Nothing leaves the inbox here. The attempt may die before it has logged what it is given, so
    /// only an activity's output proves that a command was dealt with.
    #[update(name = "listen")]
    pub async fn listen(ctx: &mut WorkflowContext<Self>, request: MailRequest) -> Option<Mail> {
        ctx.state_mut(|this| this.note_attempt(request));

        let must_be_told_to_wrap_up = !request.wrapping_up && history_is_long(ctx);
        if !must_be_told_to_wrap_up {
            wait_until(ctx, |this| this.is_stale(request) || this.has_mail_for(request)).await;
        }
        if ctx.state(|this| this.is_stale(request)) {
            return None;
        }
        let commands = ctx.state_mut(|this| this.hand_out(request.taken));
        Some(Mail { commands, wrap_up: history_is_long(ctx) })
    }
}

impl SessionWorkflow {
    fn note_attempt(&mut self, request: MailRequest) {
        if request.round == self.round {
            self.attempt = self.attempt.max(request.attempt);
        }
    }

    fn is_stale(&self, request: MailRequest) -> bool {
        request.round != self.round || request.attempt != self.attempt
    }

    fn has_mail_for(&self, request: MailRequest) -> bool {
        self.carried.inbox.len() > request.taken
    }

    /// Copies one payload's worth of the commands that follow the first `taken`.
    fn hand_out(&mut self, taken: usize) -> Vec<Command> {
        let untaken = self.carried.inbox.get(taken..).unwrap_or_default();
        let commands = first_page(untaken).to_vec();
        self.bytes_handed += commands.iter().map(Command::json_len).sum::<usize>();
        commands
    }

    fn close_round(&mut self, taken: usize, refused: Refusals) {
        let taken = taken.min(self.carried.inbox.len());
        self.carried.inbox.drain(..taken);
        self.carried.refused.append(refused);
        self.round += 1;
        self.attempt = 0;
    }
}

/// Runs one round. If the workflow is cancelled meanwhile, it sets `cancelled` and sends the session
/// a cancel command, since only the activity can log that the turn was stopped.
async fn run_activity(ctx: &Context, cancelled: &mut bool) -> WorkflowResult<ActivityOutput> {
    let takeover = ctx.state(|this| Duration::from_millis(this.carried.takeover_ms));
    let options = activity_options(takeover);
    let input = ctx.state_mut(|this| ActivityInput {
        session: this.carried.session.clone(),
        round: this.round,
        // Every round may take a step, or a long run could never work off its backlog.
        mail: Mail { commands: this.hand_out(0), wrap_up: false },
    });
    let mut activity = pin!(ctx.execute_activity(SessionActivities::advance, input, options));

    if !*cancelled {
        select! {
            output = &mut activity => return Ok(output?),
            _ = ctx.cancelled() => *cancelled = true,
        }
        let cancel = Command::cancel_with_id(ctx.uuid4());
        ctx.state_mut(|this| this.carried.inbox.push(cancel));
    }
    Ok(activity.await?)
}

fn activity_options(takeover: Duration) -> ActivityOptions {
    let retries = RetryPolicy::builder()
        .initial_interval(takeover / FIRST_RETRY_DIVISOR)
        .maximum_interval(takeover)
        .build();
    ActivityOptions::with_start_to_close_timeout(MAX_ATTEMPT_TIME)
        .heartbeat_timeout(takeover)
        .retry_policy(retries)
        // A token of its own, so that cancelling the workflow leaves the activity running.
        .cancellation_token(WorkflowCancellationToken::new())
        .build()
}

fn decode_command(signal: &RawValue) -> Option<Command> {
    let payload = signal.payloads.first()?;
    serde_json::from_slice(&payload.data).ok()
}

fn history_is_long(ctx: &Context) -> bool {
    ctx.history_length() > MAX_RUN_EVENTS || ctx.state(|this| this.bytes_handed > MAX_RUN_BYTES)
}

/// Waits for a condition, even after the workflow was cancelled.
async fn wait_until(ctx: &Context, condition: impl FnMut(&SessionWorkflow) -> bool) {
    let never_cancelled = WorkflowCancellationToken::new();
    let options = WaitConditionOptions::builder().cancellation_token(never_cancelled).build();
    _ = ctx.wait_condition_with_options(condition, options).await;
}

/// Enough of an id for a refusal to quote. The id comes from outside, so it may have any length.
fn shorten_id(id: &str) -> String {
    id.chars().take(minidsh_host::Command::MAX_ID_BYTES).collect()
}
