//! What came of the trials, in sum and beside another run.

use crate::{EvalError, Trial, junit, page, statistics};
use minidsh::session_api::{SessionId, State};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

const RESULTS_FILE: &str = "results.json";

/// A difference that is less likely than this by chance is called real.
const SIGNIFICANCE: f64 = 0.05;

/// How a trial went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TrialStatus {
    /// It finished, and passed every scorer.
    Passed,
    /// It failed a scorer, reached a limit, or waits for someone.
    Failed,
    /// It says nothing about the agent, as when the provider is down. The next run goes on with it.
    Error,
    /// It was not begun, since the limit on cost was reached.
    Skipped,
}

/// What came of one trial.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrialResult {
    /// The name of its case.
    pub case: String,
    /// Which attempt at that case it is, from 1.
    pub number: u32,
    /// How it went.
    pub status: TrialStatus,
    /// Why it did not pass.
    pub reasons: Vec<String>,
    /// Its folder, within that of the results.
    pub folder: String,
    /// Its log is `SESSION.jsonl` there, if it has begun.
    pub session: Option<SessionId>,
    /// Its steps.
    pub steps: u64,
    /// Its tokens, with those of its subagents and summaries.
    pub tokens: u64,
    /// What those and its judges cost; 0 without prices.
    pub cost: f64,
}

impl TrialResult {
    pub(crate) fn new(trial: &Trial) -> Self {
        TrialResult {
            case: trial.case.name.clone(),
            number: trial.number,
            status: TrialStatus::Skipped,
            reasons: Vec::new(),
            folder: format!("{}/{}", trial.case.folder_name(), trial.number),
            session: None,
            steps: 0,
            tokens: 0,
            cost: 0.0,
        }
    }

    pub(crate) fn note_log(&mut self, id: &SessionId, state: &State) {
        self.session = Some(id.clone());
        self.steps = state.spent().steps;
        self.tokens = state.spent().usage.total();
        self.cost = state.spent().cost;
    }
}

/// Some trials, counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// How many passed.
    pub passed: usize,
    /// How many failed.
    pub failed: usize,
    /// How many ended in an error. They are in no rate.
    pub errors: usize,
    /// How many were not begun.
    pub skipped: usize,
    /// The steps of those that passed or failed.
    pub steps: u64,
    /// Their tokens.
    pub tokens: u64,
    /// What all of them cost.
    pub cost: f64,
}

impl Tally {
    /// How many passed or failed.
    pub fn scored(&self) -> usize {
        self.passed + self.failed
    }

    /// Where the true pass rate lies, with 95% confidence, from 0 to 1.
    pub fn interval(&self) -> (f64, f64) {
        statistics::interval(self.passed, self.scored())
    }

    fn add(&mut self, trial: &TrialResult) {
        match trial.status {
            TrialStatus::Passed => self.passed += 1,
            TrialStatus::Failed => self.failed += 1,
            TrialStatus::Error => self.errors += 1,
            TrialStatus::Skipped => self.skipped += 1,
        }
        if matches!(trial.status, TrialStatus::Passed | TrialStatus::Failed) {
            self.steps += trial.steps;
            self.tokens += trial.tokens;
        }
        self.cost += trial.cost;
    }

    /// The texts under [`COLUMNS`].
    pub(crate) fn cells(&self) -> [String; 6] {
        let scored = self.scored();
        let mean = |sum: u64| sum as f64 / scored.max(1) as f64;
        let (low, high) = self.interval();
        let rate = match scored {
            0 => "none".to_owned(),
            _ => format!(
                "{:.0}% ({:.0} to {:.0})",
                100.0 * mean(self.passed as u64),
                100.0 * low,
                100.0 * high
            ),
        };
        [
            format!("{}/{scored}", self.passed),
            rate,
            (self.errors + self.skipped).to_string(),
            format!("{:.1}", mean(self.steps)),
            format!("{:.0}", mean(self.tokens)),
            format!("{:.4}", self.cost),
        ]
    }
}

/// Steps and tokens are those of a mean trial, and the cost is that of all.
pub(crate) const COLUMNS: [&str; 6] =
    ["passed", "rate (95% interval)", "unscored", "steps", "tokens", "cost"];

/// What came of all the trials of an eval. It prints as a table.
#[derive(Debug, Clone, PartialEq)]
pub struct Results {
    folder: PathBuf,
    trials: Vec<TrialResult>,
}

/// Two runs, on the cases that both have. It prints as a sentence.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The trials of this run.
    pub this: Tally,
    /// Those of the other.
    pub other: Tally,
    /// How likely so large a difference is by chance alone, by an exact test within each case.
    pub chance: f64,
}

impl Results {
    pub(crate) fn new(folder: PathBuf, trials: Vec<TrialResult>) -> Self {
        Results { folder, trials }
    }

    /// Reads the results that an earlier run left in `folder`.
    ///
    /// # Errors
    ///
    /// If there are none.
    pub fn read(folder: impl AsRef<Path>) -> Result<Results, EvalError> {
        let path = folder.as_ref().join(RESULTS_FILE);
        let read = || {
            let trials = serde_json::from_slice(&fs::read(&path)?)?;
            Ok(Results { folder: folder.as_ref().canonicalize()?, trials })
        };
        read().map_err(EvalError::at(&path))
    }

    /// The folder of the results, as an absolute path.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Every trial, round by round.
    pub fn trials(&self) -> &[TrialResult] {
        &self.trials
    }

    /// All trials together.
    pub fn total(&self) -> Tally {
        tally(&self.trials)
    }

    /// The name and the trials of each case, in their order.
    pub fn cases(&self) -> Vec<(&str, Tally)> {
        let names =
            self.trials.iter().filter(|trial| trial.number == 1).map(|trial| trial.case.as_str());
        names.map(|name| (name, tally(self.trials_of(name)))).collect()
    }

    /// Sets `other` beside these on the page `index.html`, and says how the two differ.
    ///
    /// # Errors
    ///
    /// If they have no case in common, or the page cannot be written.
    pub fn compare_with(&self, other: &Results) -> Result<Comparison, EvalError> {
        let comparison = self.comparison(other, |_| true);
        let comparison = comparison
            .ok_or_else(|| EvalError::Cases("the two runs have no scored case in common".into()))?;
        self.write(Some(other))?;
        Ok(comparison)
    }

    /// None if no case that `picks` is scored in both.
    pub(crate) fn comparison(
        &self,
        other: &Results,
        picks: impl Fn(&str) -> bool,
    ) -> Option<Comparison> {
        let mut names = Vec::new();
        let mut pairs = Vec::new();
        for (name, ours) in self.cases().into_iter().filter(|(name, _)| picks(name)) {
            let theirs = tally(other.trials_of(name));
            if ours.scored() > 0 && theirs.scored() > 0 {
                names.push(name);
                pairs.push((ours, theirs));
            }
        }
        if pairs.is_empty() {
            return None;
        }
        let common = |run: &Results| {
            tally(run.trials.iter().filter(|trial| names.contains(&trial.case.as_str())))
        };
        Some(Comparison {
            this: common(self),
            other: common(other),
            chance: statistics::chance(&pairs),
        })
    }

    pub(crate) fn trials_of<'a>(&'a self, case: &'a str) -> impl Iterator<Item = &'a TrialResult> {
        self.trials.iter().filter(move |trial| trial.case == case)
    }

    pub(crate) fn write(&self, other: Option<&Results>) -> Result<(), EvalError> {
        for (name, text) in [
            (RESULTS_FILE, format!("{:#}\n", serde_json::json!(self.trials))),
            ("junit.xml", junit::document(self)),
            ("index.html", page::document(self, other)),
        ] {
            let path = self.folder.join(name);
            fs::write(&path, text).map_err(EvalError::at(&path))?;
        }
        Ok(())
    }
}

fn tally<'a>(trials: impl IntoIterator<Item = &'a TrialResult>) -> Tally {
    let mut tally = Tally::default();
    for trial in trials {
        tally.add(trial);
    }
    tally
}

impl Comparison {
    /// Whether the difference is unlikely to be chance: it would come less than once in twenty times.
    pub fn is_significant(&self) -> bool {
        self.chance < SIGNIFICANCE
    }

    pub(crate) fn verdict(&self) -> String {
        let words = if self.is_significant() { "unlikely to be chance" } else { "could be chance" };
        if self.chance < 0.001 {
            format!("{words} (p < 0.001)")
        } else {
            format!("{words} (p = {:.3})", self.chance)
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Comparison { this, other, .. } = self;
        write!(f, "This run passes {} of {} trials, ", this.passed, this.scored())?;
        write!(
            f,
            "and the other {} of {}. The difference: {}.",
            other.passed,
            other.scored(),
            self.verdict()
        )
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![("case", COLUMNS.map(str::to_owned))];
        rows.extend(self.cases().into_iter().map(|(name, tally)| (name, tally.cells())));
        rows.push(("all", self.total().cells()));

        let name_width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let width_of =
            |column: usize| rows.iter().map(|(_, cells)| cells[column].len()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..COLUMNS.len()).map(width_of).collect();
        for (name, cells) in &rows {
            write!(f, "{name:<name_width$}")?;
            for (cell, width) in cells.iter().zip(&widths) {
                write!(f, "  {cell:>width$}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
