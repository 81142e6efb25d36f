//! The three worker processes, and what befalls them.

use crate::journal::{self, LEDGER};
use crate::servers::{Servers, log_file};
use crate::{TAKEOVER, payer::STORE_VARIABLE};
use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use std::{collections::HashSet, fs, path::Path, time::Duration};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

/// A fault strikes the first worker that is in the midst of this many sessions, so it cannot miss.
const BUSY: usize = 5;
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Kill,
    /// Freezes a worker until others have taken its sessions, and then wakes it.
    Pause,
    Drain,
    CrashPostgres,
}

pub(crate) struct Crew<'a> {
    servers: &'a Servers,
    folder: &'a Path,
    workers: Vec<Child>,
    /// Seconds from a worker's end to another's having opened one of its sessions.
    takeovers: Vec<f64>,
}

impl<'a> Crew<'a> {
    pub(crate) fn start(servers: &'a Servers, folder: &'a Path) -> Result<Self> {
        let mut crew = Crew { servers, folder, workers: Vec::new(), takeovers: Vec::new() };
        crew.workers = (0..3).map(|n| crew.spawn(n)).collect::<Result<_>>()?;
        Ok(crew)
    }

    /// Brings a fault about, mends it, and says what happened.
    pub(crate) async fn suffer(&mut self, fault: Fault) -> Result<String> {
        let (n, pid) = self.busy_worker().await?;
        match fault {
            Fault::Kill => {
                signal(pid, Signal::KILL)?;
                self.workers[n] = self.spawn(n)?;
                Ok(format!(
                    "killed worker {n}, which held {} sessions",
                    self.taken_from(pid).await?
                ))
            }
            Fault::Pause => {
                signal(pid, Signal::STOP)?;
                let held = self.taken_from(pid).await?;
                signal(pid, Signal::CONT)?;
                Ok(format!("paused worker {n} until its {held} sessions were taken, and woke it"))
            }
            Fault::Drain => {
                signal(pid, Signal::TERM)?;
                let (began, status) = (Instant::now(), self.workers[n].wait().await?);
                ensure!(status.success(), "after SIGTERM worker {n} ended with {status}");
                Ok(format!("drained worker {n} in {:.1?}", began.elapsed()))
            }
            Fault::CrashPostgres => {
                let began = Instant::now();
                self.servers.crash_postgres()?;
                Ok(format!("crashed PostgreSQL, which was back in {:.1?}", began.elapsed()))
            }
        }
    }

    pub(crate) fn takeovers(&mut self) -> Result<String> {
        self.takeovers.sort_by(f64::total_cmp);
        let (count, most) = (self.takeovers.len(), self.takeovers.last().context("no takeover")?);
        let (median, mut fenced) = (self.takeovers[count / 2], 0);
        for n in 0..self.workers.len() {
            let log = fs::read_to_string(self.folder.join(format!("worker-{n}.log")))?;
            fenced += log.matches("taken over by another writer").count();
        }
        Ok(format!(
            "takeover, with a timeout of {TAKEOVER:?}: median {median:.1} s, \
            longest {most:.1} s, of {count} sessions; {fenced} stale writers were fenced"
        ))
    }

    fn spawn(&self, n: usize) -> Result<Child> {
        let log = log_file(self.folder, &format!("worker-{n}"))?;
        let mut worker = Command::new(std::env::current_exe()?);
        worker.args(["worker", &self.servers.temporal]).arg(self.folder);
        worker.env(STORE_VARIABLE, &self.servers.postgres).stdout(log.try_clone()?).stderr(log);
        Ok(worker.kill_on_drop(true).spawn()?)
    }

    async fn busy_worker(&mut self) -> Result<(usize, u32)> {
        let began = Instant::now();
        while began.elapsed().as_secs() < 60 {
            let ledger = fs::read_to_string(self.folder.join(LEDGER))?;
            let early = |session: &&String| {
                ledger.contains(&format!("{session} 1\n"))
                    && !ledger.contains(&format!("{session} 5\n"))
            };
            for n in 0..self.workers.len() {
                ensure!(self.workers[n].try_wait()?.is_none(), "worker {n} has ended by itself");
                let pid = self.workers[n].id().context("a worker is gone")?;
                if self.held_by(pid)?.iter().filter(early).count() >= BUSY {
                    return Ok((n, pid));
                }
            }
            sleep(POLL * 2).await;
        }
        bail!("no worker was ever in the midst of {BUSY} sessions")
    }

    fn held_by(&self, pid: u32) -> Result<HashSet<String>> {
        let mut held = HashSet::new();
        for entry in journal::entries(self.folder)?.into_iter().filter(|entry| entry.pid == pid) {
            _ = if entry.opened { held.insert(entry.session) } else { held.remove(&entry.session) };
        }
        Ok(held)
    }

    /// Waits until others have opened every session of a worker that has just stopped.
    async fn taken_from(&mut self, pid: u32) -> Result<usize> {
        let struck = journal::now();
        sleep(POLL).await;
        let mut orphans = self.held_by(pid)?;
        let count = orphans.len();
        while !orphans.is_empty() {
            sleep(POLL * 5).await;
            for entry in journal::entries(self.folder)? {
                let by_another = entry.opened && entry.pid != pid && entry.time > struck;
                if by_another && orphans.remove(&entry.session) {
                    self.takeovers.push(entry.time - struck);
                }
            }
        }
        Ok(count)
    }
}

fn signal(pid: u32, signal: Signal) -> Result<()> {
    Ok(kill_process(Pid::from_raw(pid.try_into()?).context("no such process")?, signal)?)
}
