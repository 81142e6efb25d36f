//! `cargo xtask fleet`: finds the two servers' programs, and runs the `fleet` example with them.

use crate::{cargo, root, run};
use anyhow::{Result, ensure};
use std::{env, fs, path::PathBuf};

pub(crate) fn fleet() -> Result<()> {
    ensure!(cfg!(unix), "the fleet pauses processes with signals, so it needs Linux or macOS");

    // Debian keeps PostgreSQL's programs off the PATH, and `.ci/services` installs Temporal here.
    let mut path = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    path.extend(versions.map(|version| version.path().join("bin")).max());
    let tools = env::var_os("MINIDSH_TOOLS").map_or(root().join("target/tools"), PathBuf::from);
    path.push(tools.join("temporal/bin"));

    // Checked first, since building the SDK takes minutes.
    let temporal = "micromamba create --prefix target/tools/temporal -c conda-forge temporalio-cli";
    let needs = [("initdb", "apt-get install postgresql"), ("temporal", temporal)];
    let missing = needs.iter().filter(|(name, _)| !path.iter().any(|at| at.join(name).is_file()));
    let advice: String = missing.map(|(name, how)| format!("\n  {name}: {how}")).collect();
    ensure!(advice.is_empty(), "the fleet needs programs that are not on the PATH:{advice}");

    run(cargo()
        .args(["run", "--package", "minidsh-temporal", "--features", "sdk", "--example", "fleet"])
        .env("PATH", env::join_paths(path)?))
}
