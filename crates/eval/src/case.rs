//! A prompt, and what must hold of its outcome.

use crate::EvalError;
use minidsh::session_api::Record;
use regex::Regex;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MAX_NAME_CHARS: usize = 100;

type Closure = dyn Fn(&Attempt<'_>) -> Result<(), String> + Send + Sync;

/// A prompt, and the scorers that its outcome must all pass.
#[derive(Clone)]
#[must_use]
pub struct Case {
    pub(crate) name: String,
    pub(crate) prompt: String,
    pub(crate) workspace: Option<PathBuf>,
    pub(crate) scorers: Vec<Scorer>,
}

#[derive(Clone)]
pub(crate) enum Scorer {
    Answer(Regex),
    MustCall(String),
    MustNotCall(String),
    Check(String),
    Closure(Arc<Closure>),
    Judge(String),
}

/// A finished trial, as a scorer gets it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Attempt<'a> {
    /// The model's last reply.
    pub answer: &'a str,
    /// The trial's log.
    pub records: &'a [Record],
    /// The folder that it worked in.
    pub workspace: &'a Path,
}

impl Case {
    /// A case with no scorer yet. Its `name` is also that of its folder.
    pub fn new(name: impl Into<String>, prompt: impl Into<String>) -> Self {
        Case { name: name.into(), prompt: prompt.into(), workspace: None, scorers: Vec::new() }
    }

    /// Gives each trial a fresh copy of `folder` to work in. Otherwise it gets an empty one.
    pub fn in_copy_of(self, folder: impl Into<PathBuf>) -> Self {
        Case { workspace: Some(folder.into()), ..self }
    }

    /// The regular expression `pattern` must match somewhere in the answer.
    ///
    /// # Errors
    ///
    /// If it is no regular expression.
    pub fn answer_matching(self, pattern: &str) -> Result<Self, EvalError> {
        let pattern = Regex::new(pattern).map_err(|error| EvalError::Cases(error.to_string()))?;
        Ok(self.with(Scorer::Answer(pattern)))
    }

    /// The agent or a subagent must call `tool`.
    pub fn must_call(self, tool: impl Into<String>) -> Self {
        self.with(Scorer::MustCall(tool.into()))
    }

    /// Neither may call `tool`, even if a guard would stop it.
    pub fn must_not_call(self, tool: impl Into<String>) -> Self {
        self.with(Scorer::MustNotCall(tool.into()))
    }

    /// `sh -c COMMAND` must succeed within ten minutes, in the trial's folder. Its standard input is
    /// the answer.
    pub fn checked_by(self, command: impl Into<String>) -> Self {
        self.with(Scorer::Check(command.into()))
    }

    /// A model must find that the answer meets `criterion`. Its verdict is logged and paid for once.
    pub fn judged_by(self, criterion: impl Into<String>) -> Self {
        self.with(Scorer::Judge(criterion.into()))
    }

    /// `score` must give `Ok`. Its error says why the trial fails.
    pub fn scored_by(
        self,
        score: impl Fn(&Attempt<'_>) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.with(Scorer::Closure(Arc::new(score)))
    }

    /// A name that is safe as a folder's and in a link, also where letter case does not count.
    pub(crate) fn folder_name(&self) -> String {
        let safe = |letter: char| if letter.is_alphanumeric() { letter } else { '-' };
        self.name.trim().to_lowercase().chars().map(safe).collect()
    }

    /// What is wrong with it, beside the `earlier` cases of its suite.
    pub(crate) fn fault(&self, earlier: &[Case]) -> Option<String> {
        let name = &self.name;
        if !(1..=MAX_NAME_CHARS).contains(&name.trim().chars().count()) {
            return Some(format!("a case's name has 1 to {MAX_NAME_CHARS} characters"));
        }
        if let Some(twin) = earlier.iter().find(|other| other.folder_name() == self.folder_name()) {
            return Some(format!("the case {name:?} would share a folder with {:?}", twin.name));
        }
        if self.prompt.trim().is_empty() {
            return Some(format!("the case {name:?} has an empty prompt"));
        }
        if self.scorers.is_empty() {
            return Some(format!("the case {name:?} has no scorer, so it could not fail"));
        }
        let missing = self.workspace.as_ref().filter(|folder| !folder.is_dir())?;
        Some(format!("the workspace of {name:?}, {}, is no folder", missing.display()))
    }

    fn with(mut self, scorer: Scorer) -> Self {
        self.scorers.push(scorer);
        self
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Case").field(&self.name).finish()
    }
}
