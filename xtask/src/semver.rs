//! `cargo xtask semver`: holds every library's public API against that of a release.
//!
//! Left to itself, cargo-semver-checks builds each crate in a project of its own with freshly
//! resolved dependencies, some of which do not compile. So it is given rustdoc's JSON instead, made
//! once for each whole workspace, with that workspace's lock file and all features.

use crate::commands::{cargo, run};
use crate::metadata::{Package, Workspace};
use crate::release::Release;
use anyhow::{Result, bail, ensure};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Set when cargo is to run this program in place of rustdoc.
const AS_RUSTDOC: &str = "XTASK_AS_RUSTDOC";

pub(crate) fn check(commit: &str) -> Result<()> {
    let installed = cargo().args(["semver-checks", "--version"]).output()?.status.success();
    ensure!(installed, "first run `cargo install cargo-semver-checks --locked`");

    let release = Release::unpack(commit)?;
    let released = Workspace::at(&release.source())?;
    let current = Workspace::current()?;
    let doc = current.target_directory.join("doc");
    let released_api = release.folder.join("released-api");
    let current_api = release.folder.join("current-api");
    describe_api(release.cargo(), &released, &doc, &released_api)?;
    describe_api(cargo(), &current, &doc, &current_api)?;

    let mut faults = Vec::new();
    let mut compared = 0;
    for old in released.published() {
        let Some(new) = current.published().find(|new| new.name == old.name) else {
            faults.push(format!("{} is gone", old.name));
            continue;
        };
        faults.extend(lost_features(old, new));
        let Some(library) = old.library() else { continue };
        println!("{}", old.name);
        let file = format!("{library}.json");
        if !is_compatible(&released_api.join(&file), &current_api.join(&file))? {
            faults.push(format!("{} does not pass; see above", old.name));
        }
        compared += 1;
    }
    if !faults.is_empty() {
        bail!("the API of {commit} is broken:\n  {}", faults.join("\n  "));
    }
    println!("all {compared} libraries keep the API of {commit}");
    Ok(())
}

/// Puts rustdoc's JSON for each library of `workspace` into the folder `to`.
fn describe_api(mut cargo: Command, workspace: &Workspace, doc: &Path, to: &Path) -> Result<()> {
    run(cargo
        .args(["doc", "--locked", "--workspace", "--lib", "--no-deps", "--all-features"])
        .env("RUSTDOC", env::current_exe()?)
        .env(AS_RUSTDOC, "1"))?;
    fs::create_dir_all(to)?;
    for library in workspace.published().filter_map(Package::library) {
        let file = format!("{library}.json");
        fs::rename(doc.join(&file), to.join(&file))?;
    }
    Ok(())
}

/// Rustdoc knows nothing of features, so they are compared here.
fn lost_features(old: &Package, new: &Package) -> Vec<String> {
    let mut faults = Vec::new();
    for (feature, enables) in &old.features {
        let Some(enables_now) = new.features.get(feature) else {
            faults.push(format!("{} has lost the feature {feature}", old.name));
            continue;
        };
        let own_features = enables.iter().filter(|enabled| old.features.contains_key(*enabled));
        for enabled in own_features {
            if !enables_now.contains(enabled) {
                faults.push(format!("in {}, {feature} no longer enables {enabled}", old.name));
            }
        }
    }
    faults
}

fn is_compatible(released_api: &Path, current_api: &Path) -> Result<bool> {
    let mut check = cargo();
    // Judged as a minor release whatever the version numbers say, since no release may break.
    check.args(["semver-checks", "--release-type", "minor"]);
    check.arg("--baseline-rustdoc").arg(released_api);
    check.arg("--current-rustdoc").arg(current_api);
    Ok(check.status()?.success())
}

pub(crate) fn is_rustdoc_wrapper() -> bool {
    env::var_os(AS_RUSTDOC).is_some()
}

/// Runs rustdoc for JSON, which a stable compiler allows only with `RUSTC_BOOTSTRAP`. If cargo
/// itself saw that variable, it would build most dependencies again.
pub(crate) fn run_rustdoc(args: &[String]) -> Result<()> {
    run(Command::new("rustdoc")
        .env("RUSTC_BOOTSTRAP", "1")
        .args(args)
        .args(["-Zunstable-options", "--output-format=json", "--cap-lints=allow"])
        .args(["--document-private-items", "--document-hidden-items"]))
}
