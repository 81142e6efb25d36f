//! The suite for [`Scheduler`].

use super::contract::Contract;
use crate::lock::lock;
use async_trait::async_trait;
use minidsh::tools_api::{ExecutionMode, Footprint, Job, JobEnd, Scheduler};
use std::sync::Mutex;

#[cfg(test)]
mod tests;

const SCHEDULER: Contract = Contract("Scheduler");

const BATCHES: usize = 500;

/// `a` includes the two after it, so footprints can conflict without being equal.
const RESOURCES: [&str; 5] = ["a", "a/1", "a/2", "b", "c"];

/// Checks a [`Scheduler`] against its contract, on 500 batches of jobs that are the same on every run.
///
/// The suite checks that each job runs once and to its end, that only a job behind a waiting one is
/// left out, and that jobs which conflict keep their order. Together these make the outcome that of
/// running the jobs one by one. It does not require that any jobs run at the same time.
///
/// # Panics
/// At the first requirement that `scheduler` breaks, naming it and showing what happened in the batch.
pub async fn scheduler(scheduler: impl Scheduler) {
    let mut rng = Rng::new();
    for batch in 0..BATCHES {
        let trace = Mutex::new(Vec::new());
        // In every other batch no job waits, so there every job has to run.
        let may_wait = batch % 2 == 1;
        let mut probes = Vec::new();
        for number in 0..rng.below(12) {
            probes.push(Probe::random(&mut rng, number, may_wait, &trace));
        }

        let jobs: Vec<_> = probes.iter().map(|probe| probe as &dyn Job).collect();
        scheduler.run(&jobs).await;

        let trace = lock(&trace);
        FinishedBatch { number: batch, probes: &probes, trace: &trace }.check();
    }
}

/// Something that happened to the job of this number.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Moment {
    /// Its footprint was asked for.
    Measured(usize),
    Began(usize),
    Ended(usize),
}

/// A job that does nothing but note what happens to it.
struct Probe<'a> {
    /// Its index in the batch.
    number: usize,
    mode: ExecutionMode,
    footprint: Footprint,
    /// How often it yields, so that jobs which run together end out of order.
    yields: usize,
    end: JobEnd,
    trace: &'a Mutex<Vec<Moment>>,
}

impl<'a> Probe<'a> {
    fn random(rng: &mut Rng, number: usize, may_wait: bool, trace: &'a Mutex<Vec<Moment>>) -> Self {
        let mut footprint = Footprint::new();
        for _ in 0..rng.below(3) {
            let resource = RESOURCES[rng.below(RESOURCES.len())];
            if rng.one_in(2) {
                footprint = footprint.reads(resource);
            } else {
                footprint = footprint.writes(resource);
            }
        }
        let mode = if rng.one_in(5) { ExecutionMode::Exclusive } else { ExecutionMode::Parallel };
        let end = if may_wait && rng.one_in(6) { JobEnd::Waiting } else { JobEnd::Done };
        let yields = rng.below(5);
        Probe { number, mode, footprint, yields, end, trace }
    }

    fn is_exclusive(&self) -> bool {
        self.mode != ExecutionMode::Parallel
    }

    fn conflicts_with(&self, other: &Probe) -> bool {
        self.is_exclusive()
            || other.is_exclusive()
            || self.footprint.conflicts_with(&other.footprint)
    }
}

#[async_trait]
impl Job for Probe<'_> {
    fn execution_mode(&self) -> ExecutionMode {
        self.mode
    }

    async fn footprint(&self) -> Footprint {
        lock(self.trace).push(Moment::Measured(self.number));
        self.footprint.clone()
    }

    async fn run(&self) -> JobEnd {
        lock(self.trace).push(Moment::Began(self.number));
        for _ in 0..self.yields {
            tokio::task::yield_now().await;
        }
        lock(self.trace).push(Moment::Ended(self.number));
        self.end
    }
}

/// A batch that the scheduler has returned from, and what happened in it, in order.
struct FinishedBatch<'a> {
    number: usize,
    probes: &'a [Probe<'a>],
    trace: &'a [Moment],
}

impl FinishedBatch<'_> {
    fn check(&self) {
        for job in self.probes {
            let earlier_jobs = &self.probes[..job.number];
            let Some(began) = self.time_of(Moment::Began(job.number)) else {
                if earlier_jobs.iter().all(|earlier| earlier.end != JobEnd::Waiting) {
                    self.broken("a job is left out only behind one that waits", job, "never ran");
                }
                continue;
            };
            self.check_ran_once(job);
            for earlier in earlier_jobs {
                if earlier.conflicts_with(job) {
                    self.check_waited(job, began, earlier);
                }
            }
        }
    }

    fn check_ran_once(&self, job: &Probe) {
        let runs = self.trace.iter().filter(|moment| **moment == Moment::Began(job.number)).count();
        if runs > 1 {
            self.broken("a job runs at most once", job, &format!("ran {runs} times"));
        }
        if self.time_of(Moment::Ended(job.number)).is_none() {
            self.broken("a job that has begun runs to its end", job, "was dropped");
        }
    }

    /// Checks that `job`, which began at the time `began`, waited for the conflicting job `earlier`.
    fn check_waited(&self, job: &Probe, began: usize, earlier: &Probe) {
        let done = match self.time_of(Moment::Ended(earlier.number)) {
            Some(ended) if earlier.end == JobEnd::Done && ended < began => ended,
            _ => self.broken(
                "a job begins only when each earlier job that it conflicts with is done",
                job,
                &format!("did not wait for job {}", earlier.number),
            ),
        };

        // An exclusive job can change what a later one touches, as by making a link.
        let measured = self.time_of(Moment::Measured(job.number));
        if earlier.is_exclusive() && measured.is_some_and(|measured| measured < done) {
            self.broken(
                "a footprint is asked for only when each earlier exclusive job is done",
                job,
                &format!("was measured before job {} ended", earlier.number),
            );
        }
    }

    /// When `moment` last happened, as an index into the trace.
    fn time_of(&self, moment: Moment) -> Option<usize> {
        self.trace.iter().rposition(|seen| *seen == moment)
    }

    fn broken(&self, requirement: &str, job: &Probe, what: &str) -> ! {
        let detail =
            format!("job {} of batch {} {what}: {:?}", job.number, self.number, self.trace);
        SCHEDULER.broken(requirement, &detail)
    }
}

/// A linear congruential generator. It is written out so that no update of a dependency changes the
/// batches.
struct Rng(u64);

impl Rng {
    /// The constants of Knuth's MMIX.
    const MULTIPLIER: u64 = 6_364_136_223_846_793_005;
    const INCREMENT: u64 = 1_442_695_040_888_963_407;

    fn new() -> Self {
        Rng(1)
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(Self::INCREMENT);
        // Only the high bits are used, since the low ones repeat soon.
        (self.0 >> 33) as usize % bound
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }
}
