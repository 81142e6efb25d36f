//! `cargo xtask bench [NAME]`: what the harness itself costs. Each row runs in a process of its own,
//! and reads its memory from Linux's /proc.

mod logs;
mod measure;
mod steps;
mod streams;
mod workload;

use measure::again;
use minidsh::BoxError;

const ROWS: [&str; 9] =
    ["step", "agents", "open", "memory", "list", "deltas", "terminal", "parallel", "replay"];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let (args, folder) = (Vec::from_iter(std::env::args().skip(1)), tempfile::tempdir()?);
    let row = match args.first().map(String::as_str) {
        None => {
            return ROWS
                .iter()
                .try_for_each(|row| again(&[row]).map(|said| print!("{row:<9} {said}")));
        }
        Some("step") => steps::step().await?,
        Some("agents") => steps::agents().await?,
        Some("open") => logs::open(folder.path()).await?,
        Some("memory") => logs::memory(folder.path(), args.get(1)).await?,
        Some("list") => logs::list(folder.path()).await?,
        Some("deltas") => streams::deltas().await?,
        Some("terminal") => streams::terminal(folder.path()).await?,
        Some("parallel") => steps::parallel().await?,
        Some("replay") => logs::replay(folder.path()).await?,
        Some(_) => return Err(format!("the benchmarks are {}", ROWS.join(", ")).into()),
    };
    println!("{row}");
    Ok(())
}
