//! An earlier release, taken from git and built beside today's code.

use crate::commands::{cargo, root, run};
use crate::metadata::Workspace;
use anyhow::Result;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// The commit of the latest release.
pub(crate) const LATEST: &str = "4627072";

/// The files of one commit, unpacked in the target folder.
pub(crate) struct Release {
    /// Holds the source, and whatever is made from it.
    pub(crate) folder: PathBuf,
    target_directory: PathBuf,
}

impl Release {
    pub(crate) fn unpack(commit: &str) -> Result<Release> {
        let target_directory = Workspace::current()?.target_directory;
        let folder = target_directory.join("released");
        let release = Release { folder, target_directory };

        let source = release.source();
        if source.exists() {
            fs::remove_dir_all(&source)?;
        }
        fs::create_dir_all(&source)?;
        let archive = release.folder.join("source.tar");
        run(Command::new("git")
            .current_dir(root())
            .args(["archive", "--output"])
            .arg(&archive)
            .arg(commit))?;
        // `-m` dates the files now, or cargo would take another commit's build as fresh.
        run(Command::new("tar").current_dir(&source).arg("-xmf").arg(&archive))?;
        Ok(release)
    }

    pub(crate) fn source(&self) -> PathBuf {
        self.folder.join("source")
    }

    /// Cargo in the release's source. It reuses the third-party crates that are built already.
    pub(crate) fn cargo(&self) -> Command {
        let mut cargo = cargo();
        cargo.current_dir(self.source());
        cargo.env("CARGO_TARGET_DIR", &self.target_directory);
        // The release's crates have the names and versions of today's, so cargo would mix up their
        // builds. It keeps apart what a wrapper has built, and `env` is one that changes nothing.
        cargo.env("RUSTC_WORKSPACE_WRAPPER", "env");
        cargo
    }
}

/// `cargo xtask released`: builds the command of `commit`, and prints its path.
pub(crate) fn build_command(commit: &str) -> Result<()> {
    let release = Release::unpack(commit)?;
    run(release.cargo().args(["build", "--locked", "--package", "minidsh-cli"]))?;
    // Moved, so that no one takes it for today's command, which the next build puts there again.
    let command = release.folder.join("minidsh");
    fs::rename(release.target_directory.join("debug/minidsh"), &command)?;
    println!("{}", command.display());
    Ok(())
}
