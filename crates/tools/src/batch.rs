//! From a step's calls to jobs for the scheduler.

use crate::{pipeline::Dispatch, schema::Schemas};
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_message::{ToolCall, ToolSpec};
use minidsh_session_api::{CallStatus, Session, SessionError, State, ToolSuspend, Wait};
use minidsh_tools_api::{
    Call, CancellationToken, Job, JobEnd, Scheduler, Tool, ToolOutcome, ToolOutput, Tools,
};
use std::sync::Arc;

/// The usual [`Tools`]. Mounting it provides it.
pub struct ToolPipeline {
    pub(crate) max_result_bytes: usize,
    pub(crate) schemas: Schemas,
}

impl ToolPipeline {
    /// Sets the size above which a result's text loses its middle. The default is 64 KiB.
    #[must_use]
    pub fn with_max_result_bytes(self, max_result_bytes: usize) -> Self {
        ToolPipeline { max_result_bytes, ..self }
    }
}

impl Default for ToolPipeline {
    fn default() -> Self {
        ToolPipeline { max_result_bytes: 64 << 10, schemas: Schemas::default() }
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
        ctx.all_named::<dyn Tool>().iter().map(|(_, tool)| tool.spec()).collect()
    }

    async fn call(&self, ctx: &Context, calls: &[ToolCall]) -> Vec<ToolOutput> {
        let stop = CancellationToken::new();
        let dispatch = |asked: &ToolCall| {
            let call = Call::new(ctx, &asked.id, &asked.name, asked.arguments.clone());
            Dispatch::new(self, call, asked.raw_arguments.is_some(), &stop)
        };
        let dispatches: Vec<_> = calls.iter().map(dispatch).collect();
        schedule(ctx, &dispatches).await;
        let left_out =
            || ToolOutput::new(ToolOutcome::NotRun, "Not run: the scheduler left it out.");
        dispatches
            .into_iter()
            .map(|done| done.output.into_inner().unwrap_or_else(left_out))
            .collect()
    }

    async fn advance(
        &self,
        ctx: &Context,
        session: &Arc<dyn Session>,
        stop: CancellationToken,
    ) -> Result<(), SessionError> {
        let (state, stop) = (session.state(), stop.child_token());
        let open = state.step().into_iter().flat_map(|step| step.open_calls());
        let dispatches = Vec::from_iter(open.map(|logged| {
            let asked = &logged.called;
            let call = Call::new(ctx, &asked.id, &asked.name, asked.args.clone());
            Dispatch::new(self, call.with_session(session.clone()), asked.raw_args.is_some(), &stop)
        }));
        schedule(ctx, &dispatches).await;

        let mut left_out = Vec::new();
        for dispatch in dispatches {
            dispatch.failure.into_inner().map_or(Ok(()), Err)?;
            left_out.extend((!dispatch.reached.into_inner()).then_some(dispatch.call));
        }
        if left_out.is_empty() || stop.is_cancelled() {
            return Ok(());
        }
        // Logged, so that the loop can tell from the log alone that these are not ready to run.
        let hold = |state: &State| {
            let ready = |call: &&Call| {
                let logged = state.step().and_then(|step| step.call(call.id()));
                logged.is_some_and(|logged| logged.status() == CallStatus::Ready)
            };
            let held = |call: &Call| ToolSuspend::new(call.id(), Wait::EarlierCall).into();
            left_out.iter().filter(ready).map(held).collect()
        };
        session.append_with(hold).await
    }
}

async fn schedule(ctx: &Context, dispatches: &[Dispatch<'_>]) {
    let jobs: Vec<&dyn Job> = dispatches.iter().map(|dispatch| dispatch as &dyn Job).collect();
    if let Ok(scheduler) = ctx.get::<dyn Scheduler>() {
        return scheduler.run(&jobs).await;
    }
    for job in jobs {
        if job.run().await == JobEnd::Waiting {
            return;
        }
    }
}
