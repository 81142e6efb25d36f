//! The project's chores: `cargo xtask TASK`.

mod fleet;
mod fuzz;

use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

const TASKS: &str = "\
cargo xtask demo                    the real stack on a scripted model
cargo xtask demo ladder             nine upgrades, from a hand-written loop to the whole harness
cargo xtask sweep [POINTS [SEED]]   crash generated scenarios at every append and sync
cargo xtask bench [NAME]            what a step costs, in process
cargo xtask fleet                   workers, PostgreSQL and Temporal under faults
cargo xtask fuzz PARSER [SECONDS]   look for an input that breaks a parser, for 600 s by default
cargo xtask semver COMMIT           check that the public API has not broken since COMMIT";

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["demo"] => example("dev", "demo", &[]),
        ["demo", "ladder"] => example("dev", "ladder", &[]),
        ["sweep", ref rest @ ..] => example("release", "sweep", rest),
        ["bench", ref rest @ ..] => bench(rest),
        ["fleet"] => fleet::fleet(),
        ["fuzz", parser] => fuzz::fuzz(parser, "600"),
        ["fuzz", parser, seconds] => fuzz::fuzz(parser, seconds),
        ["semver", commit] => semver(commit),
        _ => bail!("use one of:\n{TASKS}"),
    }
}

fn example(profile: &str, name: &str, args: &[&str]) -> Result<()> {
    run(cargo()
        .args(["run", "--package", "minidsh-tests", "--no-default-features"])
        .args(["--profile", profile, "--example", name, "--"])
        .args(args))
}

/// Builds the command too, which one row runs.
fn bench(args: &[&str]) -> Result<()> {
    run(cargo()
        .args(["build", "--release", "--package", "minidsh-cli", "--package", "minidsh-tests"])
        .args(["--no-default-features", "--features", "minidsh-tests/http"])
        .args(["--bin", "minidsh", "--example", "bench"]))?;
    let built = std::env::current_exe()?.with_file_name("../release/examples/bench");
    run(Command::new(built).args(args))
}

fn semver(commit: &str) -> Result<()> {
    ensure!(
        cargo().args(["semver-checks", "--version"]).output()?.status.success(),
        "this needs cargo-semver-checks: run `cargo install cargo-semver-checks --locked`"
    );
    // It resolves dependencies afresh, and would take versions that need a newer compiler.
    let resolver = ("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
    // Judged as a minor release whatever the version numbers say, since no release may break.
    run(cargo().envs([resolver]).args([
        "semver-checks",
        "--workspace",
        "--release-type",
        "minor",
        "--baseline-rev",
        commit,
    ]))
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root());
    cargo
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.status()?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
