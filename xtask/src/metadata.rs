//! What `cargo metadata` says about a workspace.

use crate::commands::{cargo, output, root};
use anyhow::Result;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
pub(crate) struct Workspace {
    packages: Vec<Package>,
    pub(crate) target_directory: PathBuf,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) features: BTreeMap<String, Vec<String>>,
    targets: Vec<Target>,
    /// The registries that it may go to. An empty list stands for `publish = false`.
    publish: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    /// `dev`, `build`, or none for a normal dependency.
    pub(crate) kind: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

impl Workspace {
    /// The workspace of this checkout.
    pub(crate) fn current() -> Result<Workspace> {
        Workspace::at(&root())
    }

    pub(crate) fn at(folder: &Path) -> Result<Workspace> {
        let args = ["metadata", "--no-deps", "--format-version", "1"];
        let json = output(cargo().current_dir(folder).args(args))?;
        Ok(serde_json::from_str(&json)?)
    }

    /// The packages that users can depend on or install.
    pub(crate) fn published(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.publish != Some(Vec::new()))
    }
}

impl Package {
    /// The name of its library, if it has one.
    pub(crate) fn library(&self) -> Option<&str> {
        let library = self.targets.iter().find(|target| target.kind == ["lib"])?;
        Some(&library.name)
    }
}
