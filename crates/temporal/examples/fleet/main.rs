//! What `cargo xtask fleet` runs: three workers on real servers, first in peace and then under
//! faults, and an audit of what they did. `docs/scaling.md` describes it.

mod audit;
mod crew;
mod journal;
mod payer;
mod servers;

use anyhow::{Context, Result, bail};
use crew::{Crew, Fault};
use minidsh_session_api::{EndReason, SessionId};
use minidsh_session_postgres::PostgresStore;
use minidsh_temporal::{Client, Command, Rest};
use servers::Servers;
use std::{path::Path, time::Duration};
use tokio::{task::JoinSet, time::Instant};

const SESSIONS: usize = 200;
const TAKEOVER: Duration = Duration::from_secs(3);
const DEADLINE: Duration = Duration::from_secs(300);
/// Each strikes while a fresh share of the sessions is under way.
const FAULTS: [Fault; 5] =
    [Fault::Kill, Fault::Pause, Fault::CrashPostgres, Fault::Kill, Fault::Drain];

#[tokio::main]
async fn main() -> Result<()> {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [] => {}
        [role, temporal, folder] if role == "worker" => {
            return payer::work(temporal, folder.as_ref()).await;
        }
        _ => bail!("the fleet takes no arguments"),
    }
    let scratch = tempfile::Builder::new().prefix("minidsh-fleet-").tempdir()?;
    let trial = tokio::select! {
        ended = tokio::time::timeout(DEADLINE, trial(scratch.path())) => ended,
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
    };
    let trial = trial.context("not every session finished in time").flatten();
    trial
        .with_context(|| format!("the fleet failed; its files are in {}", scratch.keep().display()))
}

async fn trial(folder: &Path) -> Result<()> {
    let servers = Servers::start(folder).await?;
    let client = Client::connect(&servers.temporal).await?.with_takeover(TAKEOVER);
    let mut crew = Crew::start(&servers, folder)?;
    let store = PostgresStore::connect(&servers.postgres).await?;

    for (phase, faults) in [("calm", &[][..]), ("faults", &FAULTS)] {
        let ids = (0..SESSIONS).map(|n| format!("{phase}-{n}").parse());
        let ids: Vec<SessionId> = ids.collect::<Result<_, _>>()?;
        let (began, mut users) = (Instant::now(), JoinSet::new());
        let mut waiting =
            ids.iter().cloned().enumerate().map(|(n, id)| user(client.clone(), id, n));
        for fault in faults {
            waiting.by_ref().take(SESSIONS / faults.len()).for_each(|user| _ = users.spawn(user));
            println!("  {}", crew.suffer(*fault).await?);
        }
        waiting.for_each(|user| _ = users.spawn(user));
        while let Some(finished) = users.join_next().await {
            finished??;
        }
        let seconds = began.elapsed().as_secs_f64();
        let tally = audit::check(&store, &ids, folder).await?;
        let pace = tally.steps as f64 / seconds;
        println!(
            "{phase}: {SESSIONS} sessions in {seconds:.1} s, {pace:.0} steps a second; {tally}"
        );
    }
    println!("{}", crew.takeovers()?);
    println!("every session finished, every log verifies, and no effect happened twice");
    Ok(())
}

/// Sees one session through. One in five needs an approval, and every command is sent twice.
async fn user(client: Client, id: SessionId, n: usize) -> Result<()> {
    let mut command = Command::prompt(if n.is_multiple_of(5) { payer::CAREFULLY } else { "pay" });
    loop {
        client.send(&id, command.clone()).await?;
        command = match client.send(&id, command).await?.wait().await? {
            Rest::Ended(EndReason::Done) => return Ok(()),
            Rest::Suspended(calls) if calls.len() == 1 && n.is_multiple_of(20) => {
                Command::deny(&calls[0], "too much")
            }
            Rest::Suspended(calls) if calls.len() == 1 => Command::approve(&calls[0]),
            other => bail!("session {id} came to rest as {other:?}"),
        };
    }
}
