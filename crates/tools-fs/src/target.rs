//! The file or folder that a call is about.

use crate::clip::clip;
use crate::outside::OutsideReads;
use crate::walk::Walk;
use minidsh_fs_api::{Entry, FileSystem, FsContext};
use minidsh_tools_api::{BoxError, Call};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use strsim::{jaro, normalized_damerau_levenshtein};

/// How much of a path that cannot be used is repeated in the error.
const MAX_QUOTED_BYTES: usize = 1000;

/// How far the files that a model may have meant are looked for, and how many it is told.
const MAX_COMPARED_FILES: usize = 20_000;
const MAX_NEAREST: usize = 3;
/// About one wrong letter in three.
const MIN_LIKENESS: f64 = 0.7;

/// What a call's `path` names; the workspace if it has none.
pub(crate) struct Target {
    pub(crate) fs: Arc<dyn FileSystem>,
    /// Resolved.
    pub(crate) path: PathBuf,
}

impl Target {
    pub(crate) async fn of(call: &Call) -> Result<Self, BoxError> {
        Target::in_file_system(call.context().fs()?, call).await
    }

    /// For a tool that only reads, and so may reach [outside](OutsideReads).
    pub(crate) async fn to_read(call: &Call) -> Result<Self, BoxError> {
        let inside = Target::of(call).await;
        let target = match call.context().get::<OutsideReads>() {
            Ok(outside) if inside.is_err() => {
                Target::in_file_system(outside.0.clone(), call).await?
            }
            _ => inside?,
        };
        Ok(target.or_look_alike().await)
    }

    async fn in_file_system(fs: Arc<dyn FileSystem>, call: &Call) -> Result<Self, BoxError> {
        let given = call.args()["path"].as_str().unwrap_or(".");
        let path = match (Path::new(given).strip_prefix("~"), std::env::home_dir()) {
            (Ok(in_home), Some(home)) => home.join(in_home),
            _ => given.into(),
        };
        match fs.resolve(&path).await {
            Ok(path) => Ok(Target { fs, path }),
            Err(why) => Err(format!("Cannot use {}: {why}.", clip(given, MAX_QUOTED_BYTES)).into()),
        }
    }

    /// The names of screenshots have spaces that look like plain ones, and that no model types.
    async fn or_look_alike(mut self) -> Self {
        let Some(name) = self.path.file_name().and_then(|name| name.to_str()) else { return self };
        let Some(folder) = self.path.parent().filter(|_| name.contains(' ')) else { return self };
        let entries = self.fs.list(folder).await.unwrap_or_default();
        let looks_alike =
            |entry: &&Entry| entry.name.to_string_lossy().replace(char::is_whitespace, " ") == name;
        let alike: Vec<&Entry> = entries.iter().filter(looks_alike).collect();
        if let [only] = alike[..]
            && let Ok(path) = self.fs.resolve(&folder.join(&only.name)).await
        {
            self.path = path;
        }
        self
    }

    /// Tells the model that there is no such file, and which files it may have meant.
    pub(crate) async fn cannot_find(&self, call: &Call, verb: &str) -> BoxError {
        let missing = self.cannot(verb, &ErrorKind::NotFound.into());
        let nearest = self.nearest_files(call).await;
        if nearest.is_empty() {
            return missing;
        }
        format!("{missing} The nearest: {}.", nearest.join(", ")).into()
    }

    async fn nearest_files(&self, call: &Call) -> Vec<String> {
        let file_name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let wanted = file_name(&self.path);
        // Not this target's own file system, which may reach further than a person has approved.
        let Ok(fs) = call.context().fs() else { return Vec::new() };
        let workspace = Target { path: fs.workspace().to_owned(), fs };
        let Ok(mut walk) = Walk::new(call, &workspace).await else { return Vec::new() };

        let mut candidates = Vec::new();
        for _ in 0..MAX_COMPARED_FILES {
            let Some(path) = walk.next().await else { break };
            let name_likeness = normalized_damerau_levenshtein(&wanted, &file_name(&path));
            if name_likeness >= MIN_LIKENESS {
                let name = self.name_of(&path);
                candidates.push((name_likeness + jaro(&self.name(), &name), name));
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        candidates.into_iter().take(MAX_NEAREST).map(|(_, name)| name).collect()
    }

    /// Its path as the model should write it.
    pub(crate) fn name(&self) -> String {
        self.name_of(&self.path)
    }

    /// Any path as the model should write it: relative if it is in the workspace.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        let short = path.strip_prefix(self.fs.workspace()).unwrap_or(path);
        if short == Path::new("") { ".".into() } else { short.display().to_string() }
    }

    /// Tells the model why it cannot `verb` the target.
    pub(crate) fn cannot(&self, verb: &str, error: &io::Error) -> BoxError {
        let why = match error.kind() {
            ErrorKind::NotFound => "there is no such file".into(),
            ErrorKind::IsADirectory => {
                "it is a folder; use glob with it as `path` to list it".into()
            }
            _ => error.to_string(),
        };
        format!("Cannot {verb} {}: {why}.", self.name()).into()
    }
}
