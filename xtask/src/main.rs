//! The project's chores: `cargo xtask TASK`.

mod commands;
mod fleet;
mod fuzz;
mod layers;
mod metadata;
mod models;
mod release;
mod semver;

use anyhow::{Result, bail};
use commands::{cargo, run};
use metadata::Workspace;
use std::env;
use std::process::Command;

const TASKS: &str = "\
cargo xtask demo                    the real stack on a scripted model
cargo xtask demo ladder             nine upgrades, from a hand-written loop to the whole harness
cargo xtask sweep [POINTS [SEED]]   crash generated scenarios at every append and sync
cargo xtask bench [NAME]            what a step costs, in process
cargo xtask fleet [--release]       workers, PostgreSQL and Temporal under faults
cargo xtask fuzz PARSER [SECONDS]   look for an input that breaks a parser, for 600 s by default
cargo xtask layers                  check that every crate depends only on what its layer may
cargo xtask models                  refresh the catalogue of models, from two packages on PyPI
cargo xtask semver [COMMIT]         check that the public API of the last release has not broken
cargo xtask released [COMMIT]       build the last release's command, and print its path";

fn main() -> Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    if semver::is_rustdoc_wrapper() {
        return semver::run_rustdoc(&args);
    }

    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match args.as_slice() {
        ["demo"] => run_example("dev", "demo", &[]),
        ["demo", "ladder"] => run_example("dev", "ladder", &[]),
        ["sweep", rest @ ..] => run_example("release", "sweep", rest),
        ["bench", rest @ ..] => bench(rest),
        ["fleet"] => fleet::run_fleet(&[]),
        ["fleet", "--release"] => fleet::run_fleet(&["--release"]),
        ["fuzz", parser] => fuzz::fuzz(parser, "600"),
        ["fuzz", parser, seconds] => fuzz::fuzz(parser, seconds),
        ["layers"] => layers::check(),
        ["models"] => models::refresh(),
        ["semver"] => semver::check(release::LATEST),
        ["semver", commit] => semver::check(commit),
        ["released"] => release::build_command(release::LATEST),
        ["released", commit] => release::build_command(commit),
        _ => bail!("use one of:\n{TASKS}"),
    }
}

fn run_example(profile: &str, name: &str, args: &[&str]) -> Result<()> {
    run(cargo()
        .args(["run", "--package", "minidsh-tests", "--no-default-features"])
        .args(["--profile", profile, "--example", name, "--"])
        .args(args))
}

fn bench(args: &[&str]) -> Result<()> {
    // The command is built too, since one benchmark runs it.
    run(cargo()
        .args(["build", "--release", "--package", "minidsh-cli", "--package", "minidsh-tests"])
        .args(["--no-default-features", "--features", "minidsh-tests/http"])
        .args(["--bin", "minidsh", "--example", "bench"]))?;
    let bench = Workspace::current()?.target_directory.join("release/examples/bench");
    run(Command::new(bench).args(args))
}
