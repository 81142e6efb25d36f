//! A session's workflow: an inbox, and one activity at a time until the session is at rest.
//!
//! It then completes, and the next command starts it again under the same id.

// The SDK's macros make public items.
#![allow(unreachable_pub)]

use crate::wire::{End, Finish, Listen, Mail, Refusal, Report, Round, Start, keep_latest};
use crate::{Command, activity::Sessions};
use std::{pin::pin, time::Duration};
use temporalio_client::RetryPolicy;
use temporalio_common::data_converters::RawValue;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::select;
use temporalio_sdk::{
    ActivityOptions, ApplicationFailure, SyncWorkflowContext, WaitConditionOptions,
    WorkflowCancellationToken, WorkflowContext, WorkflowContextView, WorkflowResult,
    WorkflowTermination,
};

/// A run continues as new after this many events, or this many bytes of commands.
const MAX_EVENTS: u32 = 200;
const MAX_RUN_BYTES: usize = 1 << 20;
/// The most bytes of commands in one payload, of the 2 MB that Temporal allows.
const MAX_PAYLOAD_BYTES: usize = 2 * Command::MAX_BYTES;
/// Temporal wants a bound. An attempt that reaches it is taken over like one that crashed.
const MAX_ATTEMPT: Duration = Duration::from_secs(30 * 24 * 3600);

#[workflow]
pub struct SessionWorkflow {
    start: Start,
    /// The number of the activity that runs or is about to.
    round: u32,
    /// Its latest attempt that has asked for mail.
    attempt: u32,
    bytes_handed: usize,
}

#[workflow_methods]
impl SessionWorkflow {
    #[init]
    fn new(_: &WorkflowContextView, start: Start) -> Self {
        SessionWorkflow { start, round: 0, attempt: 0, bytes_handed: 0 }
    }

    #[run(name = "minidsh.session")]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<Finish> {
        let mut cancelled = false;
        loop {
            let report = advance(ctx, &mut cancelled).await?;
            ctx.state_mut(|this| this.close_round(report.taken, report.refused));
            until(ctx, |_| ctx.all_handlers_finished()).await;

            let start = ctx.state(|this| this.start.clone());
            match report.end {
                _ if !start.inbox.is_empty() => {}
                End::Paused => {}
                _ if cancelled => return Err(WorkflowTermination::cancelled()),
                End::Rested(rest) => return Ok(Finish { rest, refused: start.refused }),
                End::Failed(why) => return Err(ApplicationFailure::non_retryable(why).into()),
            }
            // A backlog that one payload cannot carry over is worked off first.
            let fits = page(&start.inbox).len() == start.inbox.len();
            if is_long(ctx) && fits && !ctx.cancellation_token().is_cancelled() {
                ctx.continue_as_new(start, Default::default())?;
            }
        }
    }

    #[signal(name = "command")]
    pub fn command(&mut self, _: &mut SyncWorkflowContext<Self>, sent: RawValue) {
        // Anyone may signal. If the SDK did the decoding, one bad signal would stall the session.
        let parsed =
            sent.payloads.first().map(|sent| serde_json::from_slice::<Command>(&sent.data));
        let Some(Ok(command)) = parsed else {
            return tracing::warn!(session = self.start.session, "a signal is not a command");
        };
        match command.check() {
            Ok(()) => self.start.inbox.push(command),
            Err(why) => {
                let id = command.id().chars().take(128).collect();
                keep_latest(&mut self.start.refused, [Refusal { id, why: why.to_string() }]);
            }
        }
    }

    /// A long poll by the running activity. It gets none when a later attempt or round has begun.
    ///
    /// Nothing leaves the inbox here: only a report proves that someone acted on a command.
    #[update(name = "listen")]
    pub async fn listen(ctx: &mut WorkflowContext<Self>, from: Listen) -> Option<Mail> {
        ctx.state_mut(|this| {
            if this.round == from.round {
                this.attempt = this.attempt.max(from.attempt);
            }
        });
        let stale = move |this: &Self| (this.round, this.attempt) != (from.round, from.attempt);
        let has_mail = move |this: &Self| this.start.inbox.len() > from.taken;
        if from.wrapping_up || !is_long(ctx) {
            until(ctx, |this| stale(this) || has_mail(this)).await;
        }
        (!ctx.state(stale)).then(|| mail(ctx, from.taken))
    }
}

impl SessionWorkflow {
    fn close_round(&mut self, taken: usize, refused: Vec<Refusal>) {
        self.start.inbox.drain(..taken.min(self.start.inbox.len()));
        keep_latest(&mut self.start.refused, refused);
        (self.round, self.attempt) = (self.round + 1, 0);
    }
}

type Context = WorkflowContext<SessionWorkflow>;

/// Runs one activity. Cancelling the workflow cancels the turn, which the activity has to log.
async fn advance(ctx: &Context, cancelled: &mut bool) -> WorkflowResult<Report> {
    let (session, number, takeover) = ctx.state(|this| {
        (this.start.session.clone(), this.round, Duration::from_millis(this.start.takeover_ms))
    });
    let retries = RetryPolicy::builder().initial_interval(takeover / 30).maximum_interval(takeover);
    let options = ActivityOptions::with_start_to_close_timeout(MAX_ATTEMPT)
        .heartbeat_timeout(takeover)
        .retry_policy(retries.build())
        .cancellation_token(WorkflowCancellationToken::new());
    // Every round may take a step, or a long run could never work off its backlog.
    let round = Round { session, number, mail: Mail { wrap_up: false, ..mail(ctx, 0) } };
    let mut activity = pin!(ctx.execute_activity(Sessions::advance, round, options.build()));
    if !*cancelled {
        select! {
            report = &mut activity => return Ok(report?),
            _ = ctx.cancelled() => *cancelled = true,
        }
        let cancel = Command::cancel_with_id(ctx.uuid4());
        ctx.state_mut(|this| this.start.inbox.push(cancel));
    }
    Ok(activity.await?)
}

fn mail(ctx: &Context, taken: usize) -> Mail {
    let commands = ctx.state_mut(|this| {
        let commands = page(this.start.inbox.get(taken..).unwrap_or_default()).to_vec();
        this.bytes_handed += commands.iter().map(Command::bytes).sum::<usize>();
        commands
    });
    Mail { commands, wrap_up: is_long(ctx) }
}

/// As many of the first commands as one payload may carry.
fn page(commands: &[Command]) -> &[Command] {
    let mut bytes = 0;
    let fits = |command: &&Command| {
        bytes += command.bytes();
        bytes <= MAX_PAYLOAD_BYTES
    };
    &commands[..commands.iter().take_while(fits).count()]
}

fn is_long(ctx: &Context) -> bool {
    ctx.history_length() > MAX_EVENTS || ctx.state(|this| this.bytes_handed > MAX_RUN_BYTES)
}

/// Waits for a condition, even after the workflow was cancelled.
async fn until(ctx: &Context, condition: impl FnMut(&SessionWorkflow) -> bool) {
    let options =
        WaitConditionOptions::builder().cancellation_token(WorkflowCancellationToken::new());
    _ = ctx.wait_condition_with_options(condition, options.build()).await;
}
