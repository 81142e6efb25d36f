//! What `cargo xtask fleet` runs: three workers on real servers, first in peace and then under
//! faults, and an audit of what they did. `docs/scaling.md` describes it.
//!
//! The program starts itself again for each worker. To see how a worker is made, read `payer.rs`; to
//! see how a session is driven from outside, read `user.rs`.

mod audit;
mod crew;
mod journal;
mod payer;
mod servers;
mod user;

use anyhow::{Context, Result, anyhow, bail};
use crew::{Crew, Fault};
use minidsh_session_api::SessionId;
use minidsh_session_postgres::PostgresStore;
use minidsh_temporal::Client;
use servers::Servers;
use std::path::Path;
use std::time::Duration;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

const SESSIONS: usize = 200;
const TAKEOVER: Duration = Duration::from_secs(3);
const DEADLINE: Duration = Duration::from_secs(300);

/// Each strikes while a fresh wave of sessions is under way.
const FAULTS: [Fault; 5] =
    [Fault::Kill, Fault::Pause, Fault::CrashPostgres, Fault::Kill, Fault::Drain];

#[tokio::main]
async fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.as_slice() {
        [] => run_in_scratch_folder().await,
        [role, temporal, folder] if role == "worker" => {
            payer::work(temporal, Path::new(folder)).await
        }
        _ => bail!("the fleet takes no arguments"),
    }
}

async fn run_in_scratch_folder() -> Result<()> {
    let scratch = tempfile::Builder::new().prefix("minidsh-fleet-").tempdir()?;
    let in_time = tokio::select! {
        in_time = timeout(DEADLINE, run_trial(scratch.path())) => in_time,
        // Returning, rather than dying of the signal, lets the servers be stopped.
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
    };
    let error = match in_time {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(error)) => error,
        Err(elapsed) => anyhow!(elapsed).context("not every session finished in time"),
    };
    let kept = scratch.keep();
    Err(error).context(format!("the fleet failed; its files are in {}", kept.display()))
}

async fn run_trial(folder: &Path) -> Result<()> {
    let servers = Servers::start(folder).await?;
    let client = Client::connect(&servers.temporal_address).await?;
    let crew = Crew::start(&servers, folder)?;
    let store = PostgresStore::connect(&servers.postgres_url).await?;
    let mut trial = Trial { client: client.with_takeover(TAKEOVER), crew, store, folder };

    trial.run_phase("calm", &[]).await?;
    trial.run_phase("faults", &FAULTS).await?;

    let takeovers = trial.crew.describe_takeovers()?;
    println!("takeover, with a timeout of {TAKEOVER:?}: {takeovers}");
    println!("every session finished, every log verifies, and no effect happened twice");
    Ok(())
}

struct Trial<'a> {
    client: Client,
    crew: Crew<'a>,
    store: PostgresStore,
    folder: &'a Path,
}

impl Trial<'_> {
    /// Runs [`SESSIONS`] sessions to their ends, audits them, and prints how fast they went.
    async fn run_phase(&mut self, phase: &str, faults: &[Fault]) -> Result<()> {
        let mut ids: Vec<SessionId> = Vec::new();
        for number in 0..SESSIONS {
            ids.push(format!("{phase}-{number}").parse()?);
        }

        // With no faults, all the sessions are one wave.
        let wave_size = SESSIONS / faults.len().max(1);
        let mut faults = faults.iter();
        let began = Instant::now();
        let mut users = JoinSet::new();
        for (number, id) in ids.iter().enumerate() {
            users.spawn(user::see_through(
                self.client.clone(),
                self.store.clone(),
                id.clone(),
                number,
            ));

            let ends_a_wave = (number + 1).is_multiple_of(wave_size);
            if ends_a_wave && let Some(fault) = faults.next() {
                let what_happened = self.crew.inject(*fault).await?;
                println!("  {what_happened}");
            }
        }
        while let Some(joined) = users.join_next().await {
            let finished = joined?;
            finished?;
        }
        let seconds = began.elapsed().as_secs_f64();

        let tally = audit::check(&self.store, &ids, self.folder).await?;
        let pace = tally.steps as f64 / seconds;
        println!(
            "{phase}: {SESSIONS} sessions in {seconds:.1} s, {pace:.0} steps a second; {tally}"
        );
        Ok(())
    }
}
