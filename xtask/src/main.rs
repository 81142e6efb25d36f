//! The project's chores: `cargo xtask TASK`.

mod fleet;

use anyhow::{Result, bail, ensure};
use std::path::Path;
use std::process::Command;

const TASKS: &str = "cargo xtask demo            the real stack on a scripted model
cargo xtask demo ladder     nine upgrades, from a hand-written loop to the whole harness
cargo xtask sweep [POINTS [SEED]]   crash generated scenarios at every append and sync
cargo xtask bench [NAME]    what a step costs, in process
cargo xtask fleet           workers, PostgreSQL and Temporal under faults
cargo xtask semver COMMIT   check that the public API has not broken since COMMIT";

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["demo"] => example(&[], "demo", &[]),
        ["demo", "ladder"] => example(&[], "ladder", &[]),
        ["sweep", ref rest @ ..] => example(&["--release"], "sweep", rest),
        ["bench", ref rest @ ..] => example(&["--release"], "bench", rest),
        ["fleet", ..] => fleet::run(&args[1..]),
        ["semver", commit] => semver(commit),
        _ => bail!("use one of:\n{TASKS}"),
    }
}

fn example(flags: &[&str], name: &str, args: &[&str]) -> Result<()> {
    cargo(
        &[
            &["run", "--package", "minidsh-tests", "--no-default-features", "--example", name],
            flags,
            &["--"],
            args,
        ]
        .concat(),
    )
}

fn semver(commit: &str) -> Result<()> {
    let installed =
        Command::new(env!("CARGO")).args(["semver-checks", "--version"]).output()?.status.success();
    ensure!(
        installed,
        "this needs cargo-semver-checks: run `cargo install cargo-semver-checks --locked`"
    );
    // Judged as a minor release whatever the version numbers say, since no release may break.
    cargo(&["semver-checks", "--workspace", "--release-type", "minor", "--baseline-rev", commit])
}

fn cargo(args: &[&str]) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    ensure!(
        Command::new(env!("CARGO")).args(args).current_dir(root).status()?.success(),
        "`cargo {}` failed",
        args.join(" ")
    );
    Ok(())
}
