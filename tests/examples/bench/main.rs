//! `cargo xtask bench [NAME]`: what the harness itself costs.
//!
//! Each benchmark prints one row. It runs in a process of its own, so that it measures no other's
//! memory, which it reads from Linux's /proc.

mod chat;
mod command;
mod logs;
mod measure;
mod serve;
mod steps;
mod streams;
mod workload;

use measure::run_in_new_process;
use minidsh::BoxError;

const BENCHMARKS: [&str; 14] = [
    "step",
    "agents",
    "open",
    "memory",
    "list",
    "deltas",
    "terminal",
    "parallel",
    "replay",
    "take-up",
    "snapshots",
    "chat",
    "serve",
    "at-rest",
];

const SESSIONS_UNDER_WAY: usize = 2000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let mut args = std::env::args().skip(1);
    let Some(name) = args.next() else {
        return run_all();
    };

    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let row = match name.as_str() {
        "step" => steps::step().await?,
        "agents" => steps::agents().await?,
        "open" => logs::open(folder).await?,
        // This one writes a log, and then starts a process that is given its folder and opens it.
        "memory" => match args.next() {
            None => logs::memory(folder).await?,
            Some(written) => logs::peak_memory_of_opening(written.as_ref()).await?,
        },
        "list" => logs::list(folder).await?,
        "deltas" => streams::deltas().await?,
        "terminal" => streams::terminal(folder).await?,
        "parallel" => steps::parallel().await?,
        "replay" => logs::replay(folder).await?,
        "take-up" => command::take_up(folder).await?,
        "snapshots" => command::snapshots(folder)?,
        "chat" => chat::typing(folder).await?,
        "serve" => {
            let sessions = args.next().map_or(Ok(SESSIONS_UNDER_WAY), |number| number.parse())?;
            serve::under_load(folder, sessions).await?
        }
        "at-rest" => serve::at_rest(folder).await?,
        _ => return Err(format!("the benchmarks are {}", BENCHMARKS.join(", ")).into()),
    };
    println!("{row}");
    Ok(())
}

fn run_all() -> Result<(), BoxError> {
    for name in BENCHMARKS {
        let row = run_in_new_process(&[name])?;
        print!("{name:<9} {row}");
    }
    Ok(())
}
