use crate::{OneByOne, ParallelScheduler};
use async_trait::async_trait;
use minidsh_context::{Plugin, Scope};
use minidsh_testkit::suites;
use minidsh_tools_api::{ExecutionMode, Footprint, Job, JobEnd, Scheduler};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};

/// Mounts `scheduler` and runs `jobs` on a paused clock. Returns the time at which they began.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn run<J: Job>(scheduler: impl Plugin, jobs: &[J]) -> Instant {
    let ctx = Scope::new();
    ctx.mount(scheduler).unwrap();
    let scheduler = ctx.get::<dyn Scheduler>().unwrap();
    let jobs: Vec<&dyn Job> = jobs.iter().map(|job| job as &dyn Job).collect();

    let began = Instant::now();
    timeout(Duration::from_secs(3600), scheduler.run(&jobs)).await.expect("the scheduler stalled");
    began
}

/// A job that notes when it is run, and when it is asked for its footprint.
struct Probe {
    mode: ExecutionMode,
    footprint: Footprint,
    seconds: u64,
    end: JobEnd,
    started: OnceLock<Instant>,
    measured: OnceLock<Instant>,
}

impl Probe {
    fn new(mode: ExecutionMode, footprint: Footprint) -> Probe {
        Probe {
            mode,
            footprint,
            seconds: 1,
            end: JobEnd::Done,
            started: OnceLock::new(),
            measured: OnceLock::new(),
        }
    }

    fn taking(self, seconds: u64) -> Probe {
        Probe { seconds, ..self }
    }

    fn waiting(self) -> Probe {
        Probe { end: JobEnd::Waiting, ..self }
    }
}

#[async_trait]
impl Job for Probe {
    fn execution_mode(&self) -> ExecutionMode {
        self.mode
    }

    async fn footprint(&self) -> Footprint {
        self.measured.set(Instant::now()).expect("a footprint is asked for once");
        self.footprint.clone()
    }

    async fn run(&self) -> JobEnd {
        self.started.set(Instant::now()).expect("a job runs once");
        sleep(Duration::from_secs(self.seconds)).await;
        self.end
    }
}

fn reads(resource: &str) -> Probe {
    Probe::new(ExecutionMode::Parallel, Footprint::new().reads(resource))
}

fn writes(resource: &str) -> Probe {
    Probe::new(ExecutionMode::Parallel, Footprint::new().writes(resource))
}

fn exclusive() -> Probe {
    Probe::new(ExecutionMode::Exclusive, Footprint::new())
}

/// For each job, the second of its `moment`, or `-` if that never came.
fn timeline(began: Instant, jobs: &[Probe], moment: fn(&Probe) -> Option<&Instant>) -> String {
    let second = |job| match moment(job) {
        Some(instant) => (*instant - began).as_secs().to_string(),
        None => "-".to_owned(),
    };
    jobs.iter().map(second).collect::<Vec<_>>().join(" ")
}

/// `starts` has the second in which each job starts, or `-` if it must not.
#[track_caller]
fn check(scheduler: impl Plugin, jobs: &[Probe], starts: &str) {
    let began = run(scheduler, jobs);
    assert_eq!(timeline(began, jobs, |job| job.started.get()), starts);
}

fn parallel() -> ParallelScheduler {
    ParallelScheduler::default()
}

#[test]
fn jobs_that_do_not_conflict_start_together() {
    check(parallel(), &[reads("a"), reads("a"), writes("b"), writes("c")], "0 0 0 0");
}

#[test]
fn jobs_that_conflict_keep_their_order() {
    check(parallel(), &[writes("a"), reads("a"), reads("a/1"), writes("a")], "0 1 1 2");
}

#[test]
fn a_job_waits_for_all_that_it_conflicts_with_and_for_no_other() {
    let jobs = [reads("a"), reads("a").taking(3), writes("b").taking(9), writes("a")];
    check(parallel(), &jobs, "0 0 0 3");
}

#[test]
fn an_exclusive_job_runs_alone() {
    let jobs = [reads("a"), reads("b").taking(2), exclusive(), exclusive(), reads("c"), reads("d")];
    check(parallel(), &jobs, "0 0 2 3 4 4");
}

#[test]
fn the_limit_holds_and_a_free_place_goes_to_the_earliest_job() {
    let jobs = [writes("a"), writes("a"), reads("b").taking(5), reads("c"), reads("d")];
    check(ParallelScheduler::new(2), &jobs, "0 1 0 2 3");
}

#[test]
fn a_limit_of_nothing_means_one() {
    check(ParallelScheduler::new(0), &[reads("a"), reads("b")], "0 1");
}

#[test]
fn the_default_limit_is_sixteen() {
    let jobs: Vec<Probe> = (0..17).map(|_| reads("a")).collect();
    check(parallel(), &jobs, &format!("{}1", "0 ".repeat(16)));
}

#[test]
fn a_waiting_job_holds_back_only_what_depends_on_it() {
    let both = Probe::new(ExecutionMode::Parallel, Footprint::new().reads("a").writes("b"));
    let jobs = [writes("a").waiting(), both, reads("b"), writes("c"), writes("c")];
    check(parallel(), &jobs, "0 - - 0 1");
}

#[test]
fn nothing_passes_an_exclusive_job_that_waits_or_is_held_back() {
    check(parallel(), &[exclusive().waiting(), reads("a"), reads("b")], "0 - -");
    let jobs = [reads("a").waiting(), reads("b").taking(2), exclusive(), reads("c")];
    check(parallel(), &jobs, "0 0 - -");
}

#[test]
fn footprints_are_asked_for_late_and_only_of_jobs_with_company() {
    let jobs = [reads("a"), exclusive(), reads("b"), reads("c")];
    let began = run(parallel(), &jobs);
    assert_eq!(timeline(began, &jobs, |job| job.measured.get()), "- - 2 2");
}

#[test]
fn one_by_one_runs_in_order_and_stops_at_a_waiting_job() {
    check(OneByOne, &[reads("a"), reads("b"), reads("c").waiting(), reads("d")], "0 1 2 -");
}

/// Panics as soon as a job runs twice. The suite looks only at the end, which might never come.
struct Strict<S>(S);

struct RunOnce<'a> {
    job: &'a dyn Job,
    started: OnceLock<()>,
}

#[async_trait]
impl<S: Scheduler> Scheduler for Strict<S> {
    async fn run(&self, jobs: &[&dyn Job]) {
        let guarded: Vec<RunOnce> =
            jobs.iter().map(|&job| RunOnce { job, started: OnceLock::new() }).collect();
        let jobs: Vec<&dyn Job> = guarded.iter().map(|job| job as &dyn Job).collect();
        self.0.run(&jobs).await;
    }
}

#[async_trait]
impl Job for RunOnce<'_> {
    fn execution_mode(&self) -> ExecutionMode {
        self.job.execution_mode()
    }

    async fn footprint(&self) -> Footprint {
        self.job.footprint().await
    }

    async fn run(&self) -> JobEnd {
        self.started.set(()).expect("a job runs once");
        self.job.run().await
    }
}

#[tokio::test(start_paused = true)]
async fn both_schedulers_keep_the_contract() {
    let all = async {
        suites::scheduler(Strict(OneByOne)).await;
        suites::scheduler(Strict(ParallelScheduler::new(2))).await;
        suites::scheduler(Strict(ParallelScheduler::default())).await;
    };
    timeout(Duration::from_secs(3600), all).await.expect("a scheduler stalled");
}

/// Reads one register, waits, and writes another.
#[derive(Debug, Clone, Copy)]
struct Transfer {
    from: usize,
    to: usize,
    millis: u64,
    is_exclusive: bool,
}

struct TransferJob<'a> {
    transfer: Transfer,
    registers: &'a Mutex<[u64; 4]>,
    read: OnceLock<u64>,
}

#[async_trait]
impl Job for TransferJob<'_> {
    fn execution_mode(&self) -> ExecutionMode {
        if self.transfer.is_exclusive { ExecutionMode::Exclusive } else { ExecutionMode::Parallel }
    }

    async fn footprint(&self) -> Footprint {
        Footprint::new().reads(self.transfer.from.to_string()).writes(self.transfer.to.to_string())
    }

    async fn run(&self) -> JobEnd {
        let Transfer { from, to, millis, .. } = self.transfer;
        let value = self.registers.lock().unwrap()[from];
        self.read.set(value).expect("a job runs once");
        sleep(Duration::from_millis(millis)).await;
        self.registers.lock().unwrap()[to] = value.wrapping_mul(31).wrapping_add(millis);
        JobEnd::Done
    }
}

/// What each job read, and what the registers hold at the end.
fn outcome(scheduler: impl Plugin, transfers: &[Transfer]) -> String {
    let registers = Mutex::new([1, 2, 3, 4]);
    let jobs: Vec<TransferJob> = transfers
        .iter()
        .map(|&transfer| TransferJob { transfer, registers: &registers, read: OnceLock::new() })
        .collect();
    run(scheduler, &jobs);
    let reads: Vec<Option<&u64>> = jobs.iter().map(|job| job.read.get()).collect();
    format!("{reads:?} {:?}", registers.lock().unwrap())
}

prop_compose! {
    fn transfer()(
        from in 0..4_usize,
        to in 0..4_usize,
        millis in 0..9_u64,
        is_exclusive in prop::bool::weighted(0.15),
    ) -> Transfer {
        Transfer { from, to, millis, is_exclusive }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_schedule_gives_the_outcome_of_one_by_one(
        transfers in prop::collection::vec(transfer(), 0..12),
        limit in 1..6_usize,
    ) {
        let parallel = outcome(ParallelScheduler::new(limit), &transfers);
        prop_assert_eq!(parallel, outcome(OneByOne, &transfers));
    }
}
