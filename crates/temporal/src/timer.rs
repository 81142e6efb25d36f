//! A deadline's workflow: it sleeps, and then sends the session the command that ends its wait.
//!
//! It is a workflow of its own, so that a session's workflow still completes whenever the session
//! rests. Its id has the deadline in it, so an attempt that is repeated, or is late, sets no second
//! timer and moves no other.

// The SDK's macros make public items.
#![allow(unreachable_pub)]

use crate::activity::SessionActivities;
use crate::client::Client;
use crate::error::FleetError;
use crate::wire::{TimerInput, timer_id};
use minidsh_session_api::SessionId;
use std::time::Duration;
use temporalio_client::WorkflowStartOptions;
use temporalio_client::errors::WorkflowStartError;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{ActivityOptions, WorkflowContext, WorkflowContextView, WorkflowResult};

/// Temporal takes no timer of more than 100 years.
const LONGEST_SLEEP: Duration = Duration::from_secs(90 * 365 * 24 * 3600);

/// Sending is one request. An attempt that takes longer than this is made again.
const SEND_TIMEOUT: Duration = Duration::from_secs(10);

#[workflow]
pub struct TimerWorkflow {
    input: TimerInput,
}

#[workflow_methods]
impl TimerWorkflow {
    #[init]
    fn new(_: &WorkflowContextView, input: TimerInput) -> Self {
        TimerWorkflow { input }
    }

    #[run(name = "minidsh.timer")]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        let input = ctx.state(|this| this.input.clone());
        ctx.timer(Duration::from_millis(input.delay_ms.max(1)).min(LONGEST_SLEEP)).await;
        let options = ActivityOptions::with_start_to_close_timeout(SEND_TIMEOUT).build();
        ctx.execute_activity(SessionActivities::expire, input, options).await?;
        Ok(())
    }
}

impl Client {
    /// Has Temporal wake `session` at `deadline`, unless it is going to already.
    pub(crate) async fn set_timer(
        &self,
        session: &SessionId,
        deadline: u64,
        now: u64,
    ) -> Result<(), FleetError> {
        let input = TimerInput {
            session: session.clone(),
            deadline,
            delay_ms: deadline.saturating_sub(now),
            takeover_ms: self.takeover_ms(),
        };
        let options = WorkflowStartOptions::new(&self.task_queue, timer_id(session, deadline))
            .task_timeout(self.workflow_task_timeout())
            .build();
        match self.sdk.start_workflow(TimerWorkflow::run, input, options).await {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(error) => Err(FleetError::temporal(format!("set a timer on {self}"), &error)),
        }
    }

    pub(crate) async fn clear_timer(
        &self,
        session: &SessionId,
        deadline: u64,
    ) -> Result<(), FleetError> {
        self.terminate(timer_id(session, deadline)).await
    }
}
