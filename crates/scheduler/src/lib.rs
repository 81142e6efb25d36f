//! The usual [`Scheduler`]: it runs calls together unless they conflict, with the same outcome as
//! running them one by one.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_scheduler::ParallelScheduler;
//!
//! let ctx = Scope::new();
//! ctx.mount(ParallelScheduler::new(64))?;
//!
//! let careful = ctx.child();
//! careful.mount(minidsh_scheduler::OneByOne)?;
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```

use async_trait::async_trait;
use futures_util::{StreamExt, stream::FuturesUnordered};
use minidsh_context::{Context, Plugin};
use minidsh_tools_api::{ExecutionMode, Job, JobEnd, Scheduler};
use std::{collections::BTreeSet, sync::Arc};

/// Runs parallel calls together, 16 at most by default. Mounting it provides it.
#[derive(Debug, Clone, Copy)]
pub struct ParallelScheduler {
    limit: usize,
}

impl ParallelScheduler {
    /// Runs at most `limit` calls at once, and at least one.
    pub fn new(limit: usize) -> Self {
        ParallelScheduler { limit: limit.max(1) }
    }

    /// Runs parallel jobs, each once all the earlier ones that it conflicts with are done.
    async fn run_together(&self, jobs: &[&dyn Job]) -> JobEnd {
        let mut footprints = Vec::new();
        for job in jobs {
            footprints.push(job.footprint().await);
        }
        let conflict = |a: usize, b: usize| footprints[a].conflicts_with(&footprints[b]);
        let blockers_of = |job| (0..job).filter(|earlier| conflict(*earlier, job)).count();
        let mut blockers: Vec<usize> = (0..jobs.len()).map(blockers_of).collect();
        let mut ready: BTreeSet<usize> =
            (0..jobs.len()).filter(|job| blockers[*job] == 0).collect();

        let (mut running, mut all) = (FuturesUnordered::new(), JobEnd::Done);
        loop {
            while running.len() < self.limit
                && let Some(job) = ready.pop_first()
            {
                running.push(async move { (job, jobs[job].run().await) });
            }
            match running.next().await {
                None => return all,
                Some((_, JobEnd::Waiting)) => all = JobEnd::Waiting,
                Some((done, JobEnd::Done)) => {
                    for later in (done + 1..jobs.len()).filter(|later| conflict(done, *later)) {
                        blockers[later] -= 1;
                        ready.extend((blockers[later] == 0).then_some(later));
                    }
                }
            }
        }
    }
}

impl Default for ParallelScheduler {
    fn default() -> Self {
        Self::new(16)
    }
}

#[async_trait]
impl Scheduler for ParallelScheduler {
    async fn run(&self, jobs: &[&dyn Job]) {
        let parallel = |job: &&dyn Job| job.execution_mode() == ExecutionMode::Parallel;
        for group in jobs.chunk_by(|a, b| parallel(a) && parallel(b)) {
            let end = match group {
                [alone] => alone.run().await,
                _ => self.run_together(group).await,
            };
            // Of two neighbouring groups one is an exclusive job, which conflicts with all.
            if end == JobEnd::Waiting {
                return;
            }
        }
    }
}

impl Plugin for ParallelScheduler {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Scheduler>(Arc::new(self));
    }
}

/// Runs calls in order, and none behind one that waits. Mounting it provides it.
#[derive(Debug, Clone, Copy)]
pub struct OneByOne;

#[async_trait]
impl Scheduler for OneByOne {
    async fn run(&self, jobs: &[&dyn Job]) {
        for job in jobs {
            if job.run().await == JobEnd::Waiting {
                return;
            }
        }
    }
}

impl Plugin for OneByOne {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Scheduler>(Arc::new(self));
    }
}
