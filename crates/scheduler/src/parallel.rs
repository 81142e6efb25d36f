//! The scheduler that runs calls together unless they conflict.

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use minidsh_context::{Context, Plugin};
use minidsh_tools_api::{ExecutionMode, Footprint, Job, JobEnd, Scheduler};
use std::collections::BTreeSet;
use std::sync::Arc;

const DEFAULT_LIMIT: usize = 16;

/// Runs parallel calls together, 16 at most by default. Mounting it provides it.
///
/// When a call waits, say for an approval, the later calls that conflict with it do not run, nor do
/// those that conflict with them. The others go on.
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
        // Not asked any sooner, since an exclusive job before these may change what they touch.
        let mut footprints = Vec::new();
        for job in jobs {
            footprints.push(job.footprint().await);
        }

        let mut queue = ReadyQueue::new(footprints);
        let mut running = FuturesUnordered::new();
        let mut group_end = JobEnd::Done;
        loop {
            while running.len() < self.limit
                && let Some(index) = queue.take_ready()
            {
                running.push(async move { (index, jobs[index].run().await) });
            }
            let Some((index, end)) = running.next().await else { return group_end };
            match end {
                JobEnd::Done => queue.mark_done(index),
                // It is never marked as done, so the jobs behind it never become ready.
                JobEnd::Waiting => group_end = JobEnd::Waiting,
            }
        }
    }
}

impl Default for ParallelScheduler {
    fn default() -> Self {
        Self::new(DEFAULT_LIMIT)
    }
}

#[async_trait]
impl Scheduler for ParallelScheduler {
    async fn run(&self, jobs: &[&dyn Job]) {
        // A group is a run of parallel jobs, or one exclusive job.
        for group in jobs.chunk_by(|a, b| is_parallel(*a) && is_parallel(*b)) {
            let end = match group {
                // A footprint may be costly to find, and a job that is alone needs none.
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

fn is_parallel(job: &dyn Job) -> bool {
    job.execution_mode() == ExecutionMode::Parallel
}

/// Which jobs of a group may start. A job is known by its index in the group.
struct ReadyQueue {
    footprints: Vec<Footprint>,
    /// For each job, how many of the earlier jobs that it conflicts with are not done.
    blockers: Vec<usize>,
    /// The jobs that have no blockers and have not been taken.
    ready: BTreeSet<usize>,
}

impl ReadyQueue {
    fn new(footprints: Vec<Footprint>) -> Self {
        let mut blockers = Vec::with_capacity(footprints.len());
        let mut ready = BTreeSet::new();
        for (index, footprint) in footprints.iter().enumerate() {
            let earlier = &footprints[..index];
            let conflicts = earlier.iter().filter(|other| other.conflicts_with(footprint)).count();
            blockers.push(conflicts);
            if conflicts == 0 {
                ready.insert(index);
            }
        }
        ReadyQueue { footprints, blockers, ready }
    }

    /// The earliest job that may start.
    fn take_ready(&mut self) -> Option<usize> {
        self.ready.pop_first()
    }

    fn mark_done(&mut self, done: usize) {
        for later in done + 1..self.footprints.len() {
            if self.footprints[done].conflicts_with(&self.footprints[later]) {
                self.blockers[later] -= 1;
                if self.blockers[later] == 0 {
                    self.ready.insert(later);
                }
            }
        }
    }
}
