//! `cargo xtask fleet`: finds the two servers' programs, and runs the `fleet` example with them.

use crate::commands::{cargo, root, run};
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;
use std::{env, fs};

/// Each program that the fleet starts, and how to install it.
const PROGRAMS: [(&str, &str); 2] = [
    ("initdb", "apt-get install postgresql"),
    ("temporal", "micromamba create --prefix target/tools/temporal -c conda-forge temporalio-cli"),
];

/// `options` are cargo's, such as `--release`.
pub(crate) fn run_fleet(options: &[&str]) -> Result<()> {
    ensure!(cfg!(unix), "the fleet pauses processes with signals, so it needs Linux or macOS");
    let path = search_path();

    // Checked first, since building the SDK takes minutes.
    let mut advice = String::new();
    for (program, install) in PROGRAMS {
        if !path.iter().any(|folder| folder.join(program).is_file()) {
            advice.push_str(&format!("\n  {program}: {install}"));
        }
    }
    if !advice.is_empty() {
        bail!("the fleet needs programs that are not on the PATH:{advice}");
    }

    run(cargo()
        .args(["run", "--package", "minidsh-temporal", "--features", "sdk", "--example", "fleet"])
        .args(options)
        .env("PATH", env::join_paths(path)?))
}

/// The `PATH`, and after it the places where the servers usually are.
fn search_path() -> Vec<PathBuf> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let mut path: Vec<PathBuf> = env::split_paths(&inherited).collect();
    if let Some(postgres) = debian_postgres() {
        path.push(postgres);
    }
    // `.ci/services` installs Temporal here.
    let tools = env::var_os("MINIDSH_TOOLS").map_or(root().join("target/tools"), PathBuf::from);
    path.push(tools.join("temporal/bin"));
    path
}

/// Debian keeps PostgreSQL's programs off the `PATH`, in a folder for each version.
fn debian_postgres() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").ok()?;
    versions.flatten().map(|version| version.path().join("bin")).max()
}
