//! From a step's calls to jobs for the scheduler.

use crate::edit;
use crate::job::CallJob;
use crate::panics::catch_panic;
use crate::pipeline::Shared;
use crate::schema::{Schemas, check_value};
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_message::{ToolCall, ToolSpec};
use minidsh_session_api::{CallStatus, Event, Session, SessionError, State, ToolSuspend, Wait};
use minidsh_tools_api::{
    Call, CancellationToken, Job, JobEnd, Scheduler, Tool, ToolOutcome, ToolOutput, Tools,
};
use serde_json::Value;
use std::{fmt, sync::Arc};

const DEFAULT_MAX_RESULT_BYTES: usize = 64 << 10;

/// The usual [`Tools`]. Mounting it provides it.
///
/// It holds no tools itself. It finds them, and the guards, hooks, approver and scheduler, in the
/// context of each call, so one pipeline serves every scope below its own.
pub struct ToolPipeline {
    shared: Shared,
}

impl ToolPipeline {
    /// Sets the size above which a result's text loses its middle. The default is 64 KiB.
    #[must_use]
    pub fn with_max_result_bytes(mut self, max_result_bytes: usize) -> Self {
        self.shared.max_result_bytes = max_result_bytes;
        self
    }
}

impl Default for ToolPipeline {
    fn default() -> Self {
        let shared =
            Shared { max_result_bytes: DEFAULT_MAX_RESULT_BYTES, schemas: Schemas::default() };
        ToolPipeline { shared }
    }
}

impl fmt::Debug for ToolPipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolPipeline")
            .field("max_result_bytes", &self.shared.max_result_bytes)
            .finish_non_exhaustive()
    }
}

impl Plugin for ToolPipeline {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Tools>(Arc::new(self));
    }
}

#[async_trait]
impl Tools for ToolPipeline {
    fn specs(&self, ctx: &Context) -> Vec<Arc<ToolSpec>> {
        let specs: Vec<Arc<ToolSpec>> =
            ctx.all_named::<dyn Tool>().iter().map(|(_, tool)| tool.spec()).collect();
        for spec in &specs {
            self.shared.schemas.warn_if_unchecked(spec);
        }
        specs
    }

    async fn call(&self, ctx: &Context, calls: &[ToolCall]) -> Vec<ToolOutput> {
        let stop = CancellationToken::new();
        let mut jobs = Vec::with_capacity(calls.len());
        for asked in calls {
            let call = Call::new(ctx, &asked.id, &asked.name, asked.arguments.clone());
            jobs.push(CallJob::new(&self.shared, call, asked.raw_arguments.as_deref(), &stop));
        }
        schedule(ctx, &jobs).await;

        let left_out =
            || ToolOutput::new(ToolOutcome::NotRun, "Not run: the scheduler left it out.");
        jobs.into_iter().map(|job| job.into_output().unwrap_or_else(left_out)).collect()
    }

    async fn advance(
        &self,
        ctx: &Context,
        session: &Arc<dyn Session>,
        stop: CancellationToken,
    ) -> Result<(), SessionError> {
        let state = session.state();
        // A job that cannot write the log cancels the others, which must not cancel the caller.
        let stop = stop.child_token();
        let mut jobs = Vec::new();
        if let Some(step) = state.step() {
            for logged in step.open_calls() {
                let asked = &logged.called;
                let call = Call::new(ctx, &asked.id, &asked.name, asked.args.clone())
                    .with_session(session.clone());
                jobs.push(CallJob::new(&self.shared, call, asked.raw_args.as_deref(), &stop));
            }
        }
        schedule(ctx, &jobs).await;

        if let Some(error) = jobs.iter_mut().find_map(CallJob::take_failure) {
            return Err(error);
        }
        if stop.is_cancelled() || jobs.iter().all(CallJob::was_run) {
            return Ok(());
        }
        session.append_with(|state| hold_left_out(state, &jobs)).await
    }

    fn check_answer(&self, schema: &Value, answer: &Value) -> Result<(), String> {
        check_value(schema, answer)
    }

    async fn check_edit(&self, call: Call) -> Result<(), String> {
        match catch_panic(edit::check(&self.shared.schemas, call)).await {
            Ok(checked) => checked,
            Err(panic) => Err(format!("a check panicked: {panic}")),
        }
    }
}

/// Hands the jobs to the scheduler, or runs them one by one if there is none.
async fn schedule(ctx: &Context, jobs: &[CallJob<'_>]) {
    if let Ok(scheduler) = ctx.get::<dyn Scheduler>() {
        let jobs: Vec<&dyn Job> = jobs.iter().map(|job| job as &dyn Job).collect();
        scheduler.run(&jobs).await;
        return;
    }
    for job in jobs {
        if job.run().await == JobEnd::Waiting {
            return;
        }
    }
}

/// The records that hold each call which the scheduler left out behind an earlier one. With them,
/// the loop can tell from the log alone that these calls are not ready to run.
fn hold_left_out(state: &State, jobs: &[CallJob<'_>]) -> Vec<Event> {
    let Some(step) = state.step() else {
        return Vec::new();
    };
    let mut batch = Vec::new();
    for job in jobs.iter().filter(|job| !job.was_run()) {
        let status = step.call(job.call_id()).map(|logged| logged.status());
        if status == Some(CallStatus::Ready) {
            batch.push(ToolSuspend::new(job.call_id(), Wait::EarlierCall).into());
        }
    }
    batch
}
