//! A call as a job for the scheduler.

use crate::panics::catch_panic;
use crate::pipeline::{Dispatch, Progress, Shared};
use async_trait::async_trait;
use minidsh_session_api::SessionError;
use minidsh_tools_api::{
    Call, CancellationToken, ExecutionMode, Footprint, Job, JobEnd, ToolOutput,
};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// A scheduler learns only whether a job waits, so the job keeps the rest for whoever made it.
pub(crate) struct CallJob<'a> {
    dispatch: Dispatch<'a>,
    /// Shared by all the jobs of a batch.
    stop: &'a CancellationToken,
    was_run: AtomicBool,
    /// The result of a call that no session logs.
    output: OnceLock<ToolOutput>,
    /// Why the log could not be written.
    failure: OnceLock<SessionError>,
}

impl<'a> CallJob<'a> {
    pub(crate) fn new(
        shared: &'a Shared,
        call: Call,
        raw_args: Option<&str>,
        stop: &'a CancellationToken,
    ) -> Self {
        CallJob {
            dispatch: Dispatch::new(shared, call, raw_args, stop),
            stop,
            was_run: AtomicBool::new(false),
            output: OnceLock::new(),
            failure: OnceLock::new(),
        }
    }

    pub(crate) fn call_id(&self) -> &str {
        self.dispatch.id()
    }

    /// False if the scheduler left it out.
    pub(crate) fn was_run(&self) -> bool {
        self.was_run.load(Ordering::Relaxed)
    }

    pub(crate) fn take_failure(&mut self) -> Option<SessionError> {
        self.failure.take()
    }

    pub(crate) fn into_output(self) -> Option<ToolOutput> {
        self.output.into_inner()
    }

    async fn sealed_footprint(&self) -> Footprint {
        // A call that is refused touches nothing.
        let Ok(sealed) = self.dispatch.seal().await else {
            return Footprint::new();
        };
        match catch_panic(sealed.tool.footprint(&sealed.call)).await {
            Ok(footprint) => footprint,
            // It may touch anything, and the empty name includes every resource.
            Err(_) => Footprint::new().writes(""),
        }
    }
}

#[async_trait]
impl Job for CallJob<'_> {
    fn execution_mode(&self) -> ExecutionMode {
        match self.dispatch.tool() {
            Some(tool) => tool.execution_mode_of(self.dispatch.args()),
            // Nothing will run, so nothing needs to make way.
            None => ExecutionMode::Parallel,
        }
    }

    async fn footprint(&self) -> Footprint {
        self.stop.run_until_cancelled(self.sealed_footprint()).await.unwrap_or_default()
    }

    async fn run(&self) -> JobEnd {
        self.was_run.store(true, Ordering::Relaxed);
        match self.dispatch.run().await {
            Ok(Progress::Waiting) => JobEnd::Waiting,
            Ok(Progress::Logged) => JobEnd::Done,
            Ok(Progress::Returned(output)) => {
                _ = self.output.set(*output);
                JobEnd::Done
            }
            Err(error) => {
                _ = self.failure.set(error);
                // No call may go on without a log.
                self.stop.cancel();
                JobEnd::Waiting
            }
        }
    }
}
