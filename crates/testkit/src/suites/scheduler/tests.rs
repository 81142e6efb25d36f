use crate::suites;
use crate::suites::contract::assert_breaks;
use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::join_all;
use minidsh::scheduler::{OneByOne, ParallelScheduler};
use minidsh::tools_api::{Job, Scheduler};

/// A scheduler with one fault.
enum Faulty {
    RunsNothing,
    RunsTwice,
    DropsSlowJobs,
    RunsAllAtOnce,
    RunsPastWaiting,
    MeasuresUpFront,
}

#[async_trait]
impl Scheduler for Faulty {
    async fn run(&self, jobs: &[&dyn Job]) {
        match self {
            Faulty::RunsNothing => {}
            Faulty::RunsTwice => {
                OneByOne.run(jobs).await;
                OneByOne.run(jobs).await;
            }
            Faulty::DropsSlowJobs => {
                OneByOne.run(jobs).now_or_never();
            }
            Faulty::RunsAllAtOnce => {
                let running: Vec<_> = jobs.iter().map(|job| job.run()).collect();
                join_all(running).await;
            }
            Faulty::RunsPastWaiting => {
                for job in jobs {
                    job.run().await;
                }
            }
            Faulty::MeasuresUpFront => {
                for job in jobs {
                    job.footprint().await;
                }
                OneByOne.run(jobs).await;
            }
        }
    }
}

#[tokio::test]
async fn sound_schedulers_pass() {
    tokio::spawn(suites::scheduler(OneByOne)).await.unwrap();
    suites::scheduler(ParallelScheduler::default()).await;
}

#[tokio::test]
async fn each_fault_is_reported_as_the_requirement_that_it_breaks() {
    for (scheduler, requirement) in [
        (Faulty::RunsNothing, "a job is left out only behind one that waits"),
        (Faulty::RunsTwice, "a job runs at most once"),
        (Faulty::DropsSlowJobs, "a job that has begun runs to its end"),
        (Faulty::RunsAllAtOnce, "a job begins only when each earlier job that it conflicts with"),
        (Faulty::RunsPastWaiting, "a job begins only when each earlier job that it conflicts with"),
        (Faulty::MeasuresUpFront, "a footprint is asked for only when each earlier exclusive job"),
    ] {
        assert_breaks(suites::scheduler(scheduler), requirement).await;
    }
}
