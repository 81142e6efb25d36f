//! What the command pays for a long session, and for snapshots of a large repository.

use crate::measure::median;
use crate::workload::Workload;
use minidsh::prelude::*;
use minidsh_test_support::provider::Provider;
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const WINDOW: u64 = 128_000;
const REPOSITORY_FILES: usize = 50_000;
const FILES_IN_A_FOLDER: usize = 50;
const COMMANDS: usize = 10;

/// A turn in a session that has been compacted many times, against one in a short session.
pub(crate) async fn take_up(folder: &Path) -> Result<String, BoxError> {
    let provider = Provider::answering([chat_says("Done.")]);
    let mut times = Vec::new();
    for steps in [100, 10_000] {
        let session = steps.to_string();
        let workload = Workload { reads: steps, result_bytes: 2048 };
        let builder = workload
            .add_to(Agent::builder())
            .configure(|config| config.context_window = Some(WINDOW));
        let agent = builder.jsonl(folder.join("sessions")).session(&session).build().await?;
        agent.run("go").await?;
        agent.close().await;

        // The command's own plugins are cached by its first turn.
        let turns: Result<Vec<_>, _> =
            (0..12).map(|_| time_of_turn(folder, folder, &provider, &session)).collect();
        times.push(median(turns?.split_off(1)));
    }
    let ratio = times[1].div_duration_f64(times[0]);
    Ok(format!(
        "a turn after 100 steps: {:.1?}; after 10,000: {:.1?}; ratio {ratio:.2}",
        times[0], times[1]
    ))
}

/// What a command that changes one file costs in a large repository.
pub(crate) fn snapshots(folder: &Path) -> Result<String, BoxError> {
    let repository = folder.join("repository");
    for number in 0..REPOSITORY_FILES {
        let inner = repository.join((number / FILES_IN_A_FOLDER).to_string());
        fs::create_dir_all(&inner)?;
        fs::write(inner.join(number.to_string()), format!("{number}\n").repeat(400))?;
    }
    let pack = "git init -q && git add . && git -c user.name=b -c user.email=b@b.invalid -c gc.auto=0 commit -qm all && git gc -q";
    if !Command::new("sh").args(["-c", pack]).current_dir(&repository).status()?.success() {
        return Err("git could not make the repository".into());
    }

    let mut times = Vec::new();
    for commands in [1, 1 + COMMANDS] {
        let change =
            |number| chat_calls("shell", json!({"command": format!("echo {number} >> 0/0")}));
        let provider = Provider::answering((0..commands).map(change).chain([chat_says("Done.")]));
        times.push(time_of_turn(folder, &repository, &provider, &commands.to_string())?);
    }
    let later = times[1].saturating_sub(times[0]) / COMMANDS as u32;
    Ok(format!(
        "in 50,000 files, a run with one command: {:.1?}; each further command: {later:.0?}",
        times[0]
    ))
}

fn time_of_turn(
    home: &Path,
    workspace: &Path,
    provider: &Provider,
    session: &str,
) -> Result<Duration, BoxError> {
    // Cargo puts examples in a folder beside the binaries.
    let mut minidsh = Command::new(std::env::current_exe()?.with_file_name("../minidsh"));
    minidsh
        .args(["run", "go", "--session", session, "--permissions", "all", "--sandbox", "off"])
        .args(["--provider", "openai", "--model", "m", "--base-url", &provider.url])
        .current_dir(workspace)
        .env("MINIDSH_HOME", home)
        .stdin(Stdio::null());
    let began = Instant::now();
    let output = minidsh.output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(began.elapsed())
}
