use crate::lock;
use async_trait::async_trait;
use minidsh::tools_api::{ExecutionMode, Footprint, Job, JobEnd, Scheduler};
use std::sync::Mutex;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Moment {
    Measured,
    Began,
    Ended,
}

#[derive(Debug)]
struct Probe<'a> {
    number: usize,
    mode: ExecutionMode,
    footprint: Footprint,
    polls: u64,
    end: JobEnd,
    trace: &'a Mutex<Vec<(usize, Moment)>>,
}

#[async_trait]
impl Job for Probe<'_> {
    fn execution_mode(&self) -> ExecutionMode {
        self.mode
    }

    async fn footprint(&self) -> Footprint {
        lock(self.trace).push((self.number, Moment::Measured));
        self.footprint.clone()
    }

    async fn run(&self) -> JobEnd {
        lock(self.trace).push((self.number, Moment::Began));
        for _ in 0..self.polls {
            tokio::task::yield_now().await;
        }
        lock(self.trace).push((self.number, Moment::Ended));
        self.end
    }
}

/// Checks a [`Scheduler`] on 500 seeded batches: jobs that conflict keep their order, which is what
/// makes the outcome that of running them one by one.
pub async fn scheduler(scheduler: impl Scheduler) {
    let mut seed = 1_u64;
    let mut below = |bound: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % bound
    };
    for batch in 0..500 {
        let trace = Mutex::new(Vec::new());
        let probes = Vec::from_iter((0..below(12) as usize).map(|number| {
            let footprint = (0..below(3)).fold(Footprint::new(), |footprint, _| {
                let resource = ["a", "a/1", "a/2", "b", "c"][below(5) as usize];
                if below(2) == 0 { footprint.reads(resource) } else { footprint.writes(resource) }
            });
            let mode =
                if below(5) == 0 { ExecutionMode::Exclusive } else { ExecutionMode::Parallel };
            let end = if batch % 2 == 1 && below(6) == 0 { JobEnd::Waiting } else { JobEnd::Done };
            Probe { number, mode, footprint, polls: below(5), end, trace: &trace }
        }));
        scheduler.run(&Vec::from_iter(probes.iter().map(|probe| probe as &dyn Job))).await;
        check(&probes, &lock(&trace), batch);
    }
}

fn check(probes: &[Probe], trace: &[(usize, Moment)], batch: usize) {
    let when =
        |probe: &Probe, moment| trace.iter().rposition(|seen| *seen == (probe.number, moment));
    let exclusive = |probe: &Probe| probe.mode != ExecutionMode::Parallel;
    for (at, job) in probes.iter().enumerate() {
        let runs = trace.iter().filter(|seen| **seen == (at, Moment::Began)).count();
        let behind_waiting = probes[..at].iter().any(|earlier| earlier.end == JobEnd::Waiting);
        assert!(
            runs == 1 || runs == 0 && behind_waiting,
            "job {at} of batch {batch} ran {runs} times: {trace:?}"
        );
        let Some(began) = when(job, Moment::Began) else { continue };
        assert!(
            when(job, Moment::Ended).is_some(),
            "job {at} of batch {batch} was dropped: {trace:?}"
        );
        for earlier in &probes[..at] {
            let done = when(earlier, Moment::Ended).filter(|_| earlier.end == JobEnd::Done);
            let conflicts = exclusive(earlier)
                || exclusive(job)
                || earlier.footprint.conflicts_with(&job.footprint);
            let number = earlier.number;
            assert!(
                !conflicts || done.is_some_and(|done| done < began),
                "job {at} of batch {batch} did not wait for job {number}: {trace:?}"
            );
            let measured_early = exclusive(earlier)
                && when(job, Moment::Measured).is_some_and(|measured| Some(measured) < done);
            assert!(
                !measured_early,
                "job {at} of batch {batch} was measured before the exclusive job {number} ended"
            );
        }
    }
}
