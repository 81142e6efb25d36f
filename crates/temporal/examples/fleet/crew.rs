//! The three worker processes, and the faults that are done to them.

use crate::journal;
use crate::payer::STORE_VARIABLE;
use crate::servers::{Servers, log_path, open_log};
use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::Duration;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

const WORKERS: usize = 3;

/// A fault strikes the first worker that is in the midst of this many sessions, so it cannot miss.
const BUSY_SESSIONS: usize = 5;
/// A session is in its midst from the first of these payments until the second.
const EARLY_PAYMENT: usize = 1;
const LATE_PAYMENT: usize = 5;

const BUSY_DEADLINE: Duration = Duration::from_secs(60);
const BUSY_POLL: Duration = Duration::from_millis(40);
const TAKEOVER_POLL: Duration = Duration::from_millis(100);
/// Time for a signal to take effect.
const SIGNAL_DELAY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    /// Kills a worker, and starts another in its place.
    Kill,
    /// Freezes a worker until others have taken its sessions, and then wakes it.
    Pause,
    /// Tells a worker to stop, and waits until it has.
    Drain,
    CrashPostgres,
}

pub(crate) struct Crew<'a> {
    servers: &'a Servers,
    folder: &'a Path,
    workers: Vec<Child>,
    /// For each session that was taken over, the seconds from the fault until another worker had it.
    takeover_seconds: Vec<f64>,
}

/// The worker that a fault strikes.
struct Target {
    index: usize,
    pid: u32,
}

impl<'a> Crew<'a> {
    pub(crate) fn start(servers: &'a Servers, folder: &'a Path) -> Result<Self> {
        let mut crew = Crew { servers, folder, workers: Vec::new(), takeover_seconds: Vec::new() };
        for index in 0..WORKERS {
            let worker = crew.spawn_worker(index)?;
            crew.workers.push(worker);
        }
        Ok(crew)
    }

    /// Brings a fault about, waits until the fleet is over it, and says what happened.
    pub(crate) async fn inject(&mut self, fault: Fault) -> Result<String> {
        let Target { index, pid } = self.wait_for_busy_worker().await?;
        match fault {
            Fault::Kill => {
                send_signal(pid, Signal::KILL)?;
                self.workers[index] = self.spawn_worker(index)?;
                let held = self.wait_for_takeover(pid).await?;
                Ok(format!("killed worker {index}, which held {held} sessions"))
            }
            Fault::Pause => {
                send_signal(pid, Signal::STOP)?;
                let held = self.wait_for_takeover(pid).await?;
                send_signal(pid, Signal::CONT)?;
                Ok(format!(
                    "paused worker {index} until its {held} sessions were taken, and woke it"
                ))
            }
            Fault::Drain => {
                send_signal(pid, Signal::TERM)?;
                let began = Instant::now();
                let status = self.workers[index].wait().await?;
                ensure!(status.success(), "after SIGTERM worker {index} ended with {status}");
                Ok(format!("drained worker {index} in {:.1?}", began.elapsed()))
            }
            Fault::CrashPostgres => {
                let began = Instant::now();
                self.servers.crash_postgres()?;
                Ok(format!("crashed PostgreSQL, which was back in {:.1?}", began.elapsed()))
            }
        }
    }

    pub(crate) fn describe_takeovers(&mut self) -> Result<String> {
        self.takeover_seconds.sort_by(f64::total_cmp);
        let longest = self.takeover_seconds.last().context("no takeover")?;
        let count = self.takeover_seconds.len();
        let median = self.takeover_seconds[count / 2];

        let mut fenced = 0;
        for index in 0..WORKERS {
            let log = fs::read_to_string(log_path(self.folder, &worker_name(index)))?;
            fenced += log.matches("taken over by another writer").count();
        }
        Ok(format!(
            "median {median:.1} s, longest {longest:.1} s, of {count} sessions; \
            {fenced} stale writers were fenced"
        ))
    }

    fn spawn_worker(&self, index: usize) -> Result<Child> {
        let program = std::env::current_exe()?;
        let stdout = open_log(self.folder, &worker_name(index))?;
        let stderr = stdout.try_clone()?;
        let worker = Command::new(program)
            .args(["worker", &self.servers.temporal_address])
            .arg(self.folder)
            .env(STORE_VARIABLE, &self.servers.postgres_url)
            .stdout(stdout)
            .stderr(stderr)
            .kill_on_drop(true)
            .spawn()?;
        Ok(worker)
    }

    async fn wait_for_busy_worker(&mut self) -> Result<Target> {
        let began = Instant::now();
        while began.elapsed() < BUSY_DEADLINE {
            let ledger = journal::read_ledger(self.folder)?;
            let paid: HashSet<&str> = ledger.lines().collect();
            for index in 0..WORKERS {
                let pid = self.pid_of_running_worker(index)?;
                let held = self.sessions_held_by(pid)?;
                let in_their_midst = held.iter().filter(|session| is_in_its_midst(session, &paid));
                if in_their_midst.count() >= BUSY_SESSIONS {
                    return Ok(Target { index, pid });
                }
            }
            sleep(BUSY_POLL).await;
        }
        bail!("no worker was ever in the midst of {BUSY_SESSIONS} sessions")
    }

    fn pid_of_running_worker(&mut self, index: usize) -> Result<u32> {
        let worker = &mut self.workers[index];
        let exit_status = worker.try_wait()?;
        ensure!(exit_status.is_none(), "worker {index} has ended by itself");
        worker.id().context("a worker is gone")
    }

    fn sessions_held_by(&self, pid: u32) -> Result<HashSet<String>> {
        let mut held = HashSet::new();
        for change in journal::read_hold_changes(self.folder)? {
            if change.pid != pid {
                continue;
            }
            if change.opened {
                held.insert(change.session);
            } else {
                held.remove(&change.session);
            }
        }
        Ok(held)
    }

    /// Waits until others have opened every session of a worker that has just been stopped, and says
    /// how many there were.
    async fn wait_for_takeover(&mut self, pid: u32) -> Result<usize> {
        let struck_at = journal::now();
        sleep(SIGNAL_DELAY).await;
        let mut orphans = self.sessions_held_by(pid)?;
        let count = orphans.len();

        while !orphans.is_empty() {
            sleep(TAKEOVER_POLL).await;
            for change in journal::read_hold_changes(self.folder)? {
                let opened_by_another =
                    change.opened && change.pid != pid && change.time > struck_at;
                if opened_by_another && orphans.contains(&change.session) {
                    orphans.remove(&change.session);
                    self.takeover_seconds.push(change.time - struck_at);
                }
            }
        }
        Ok(count)
    }
}

fn is_in_its_midst(session: &str, paid: &HashSet<&str>) -> bool {
    let has_paid = |number| paid.contains(journal::payment(session, number).as_str());
    has_paid(EARLY_PAYMENT) && !has_paid(LATE_PAYMENT)
}

fn worker_name(index: usize) -> String {
    format!("worker-{index}")
}

fn send_signal(pid: u32, signal: Signal) -> Result<()> {
    let pid = i32::try_from(pid)?;
    let pid = Pid::from_raw(pid).context("no such process")?;
    kill_process(pid, signal)?;
    Ok(())
}
