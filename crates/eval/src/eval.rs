//! Running all the trials of some cases.

use crate::score::score;
use crate::trial::{self, Trial, final_status};
use crate::{Attempt, Case, EvalError, Results, TrialResult, TrialStatus};
use futures_util::{StreamExt, stream};
use minidsh::agent_api::InputStatus;
use minidsh::replay::Recording;
use minidsh::report::Report;
use minidsh::session_api::{SessionId, State};
use minidsh::{BoxError, Builder};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, fs};

const MAX_REPEATS: u32 = 10_000;

type Observer = dyn Fn(&TrialResult, usize) + Send + Sync;

/// Cases, and how to run them.
#[must_use = "an eval does nothing until it is run"]
pub struct Eval {
    cases: Vec<Case>,
    out: PathBuf,
    repeats: u32,
    at_once: usize,
    max_cost: Option<f64>,
    judge: Option<Box<dyn Fn() -> Builder + Send + Sync>>,
    observer: Box<Observer>,
    /// What the trials that were looked at so far have cost.
    spent: Mutex<f64>,
}

impl Eval {
    /// An eval that keeps each trial in `out/CASE/NUMBER`, and its results in `out`.
    pub fn new(cases: impl IntoIterator<Item = Case>, out: impl Into<PathBuf>) -> Self {
        Eval {
            cases: cases.into_iter().collect(),
            out: out.into(),
            repeats: 1,
            at_once: 4,
            max_cost: None,
            judge: None,
            observer: Box::new(|_, _| {}),
            spent: Mutex::new(0.0),
        }
    }

    /// Sets how often each case is tried: from 1, the default, to 10,000.
    pub fn with_repeats(self, repeats: u32) -> Self {
        Eval { repeats, ..self }
    }

    /// Sets how many trials run at once: 4 by default, and at least 1.
    pub fn with_trials_at_once(self, trials: usize) -> Self {
        Eval { at_once: trials.max(1), ..self }
    }

    /// Begins no trial once those in the folder have cost this much. Trials that are under way go
    /// on, so limit each turn's cost too. The agent needs prices.
    pub fn with_max_cost(self, cost: f64) -> Self {
        Eval { max_cost: Some(cost), ..self }
    }

    /// Has the model of this builder judge. Otherwise that of the agent under test does.
    pub fn with_judge(self, judge: impl Fn() -> Builder + Send + Sync + 'static) -> Self {
        Eval { judge: Some(Box::new(judge)), ..self }
    }

    /// Calls `observer` with each trial as it ends, and the number of trials in all.
    pub fn on_trial(self, observer: impl Fn(&TrialResult, usize) + Send + Sync + 'static) -> Self {
        Eval { observer: Box::new(observer), ..self }
    }

    /// Runs and scores every trial. `agent` gives the builder for one, and is called only if there
    /// is a model to ask. The eval sets its store and its session.
    ///
    /// It writes `results.json`, `junit.xml` and `index.html`, which links each trial's report.
    ///
    /// # Errors
    ///
    /// If a case or a limit is wrong, or the folder cannot be written.
    pub async fn run(
        self,
        agent: impl AsyncFn(&Trial) -> Result<Builder, BoxError>,
    ) -> Result<Results, EvalError> {
        self.check()?;
        fs::create_dir_all(&self.out).map_err(EvalError::at(&self.out))?;
        let out = self.out.canonicalize().map_err(EvalError::at(&self.out))?;

        // Round by round, so that a limit on cost leaves every case about as many trials.
        let mut trials = Vec::new();
        for number in 1..=self.repeats {
            trials.extend(self.cases.iter().map(|case| Trial::new(case, number, &out)));
        }
        // What earlier runs spent counts too. A log that cannot be read fails its own trial below.
        for trial in &trials {
            if let Ok(Some((_, state))) = trial.find().await {
                self.spend(state.spent().cost);
                self.spend(trial.spent_on_judges().await.unwrap_or_default());
            }
        }

        let attempts = trials.iter().enumerate().map(async |(index, trial)| {
            let result = self.try_once(trial, &agent).await;
            (self.observer)(&result, trials.len());
            (index, result)
        });
        let mut ended: Vec<_> =
            stream::iter(attempts).buffer_unordered(self.at_once).collect().await;
        ended.sort_by_key(|(index, _)| *index);

        let results = Results::new(out, ended.into_iter().map(|(_, result)| result).collect());
        results.write(None)?;
        Ok(results)
    }

    fn check(&self) -> Result<(), EvalError> {
        for (index, case) in self.cases.iter().enumerate() {
            if let Some(fault) = case.fault(&self.cases[..index]) {
                return Err(EvalError::Cases(fault));
            }
        }
        if self.cases.is_empty() {
            return Err(EvalError::Cases("there is no case".into()));
        }
        if !(1..=MAX_REPEATS).contains(&self.repeats) {
            return Err(EvalError::Cases(format!("a case is tried 1 to {MAX_REPEATS} times")));
        }
        if self.max_cost.is_some_and(|cost| !cost.is_finite() || cost < 0.0) {
            return Err(EvalError::Cases("the limit on cost is negative, or no number".into()));
        }
        Ok(())
    }

    async fn try_once(
        &self,
        trial: &Trial,
        agent: &impl AsyncFn(&Trial) -> Result<Builder, BoxError>,
    ) -> TrialResult {
        let mut result = TrialResult::new(trial);
        if let Err(error) = self.run_and_score(&mut result, trial, agent).await {
            result.status = TrialStatus::Error;
            result.reasons = vec![error.to_string()];
        }
        result
    }

    /// Takes the trial as far as it goes, and fills in `result`. After an error that has what was
    /// known by then.
    async fn run_and_score(
        &self,
        result: &mut TrialResult,
        trial: &Trial,
        agent: &impl AsyncFn(&Trial) -> Result<Builder, BoxError>,
    ) -> Result<(), BoxError> {
        let earlier = trial.find().await?;
        let mut worked = Ok(());
        if earlier.as_ref().is_none_or(|(_, state)| final_status(state).is_none()) {
            if self.max_cost.is_some_and(|limit| *self.spent() >= limit) {
                result.reasons.push("the limit on cost was reached".into());
                return Ok(());
            }
            worked = self.work(trial, earlier, agent).await;
        }

        // Also after a failure, whose log shows how far it got.
        let Some((id, state)) = trial.find().await? else { return worked };
        let logs = Recording::from_store(&trial.store(), &id).await?;
        result.note_log(&id, &state);
        let page = Report::with_subagents(logs.records(), logs.subagents())?.html();
        fs::write(trial.folder.join("report.html"), page)?;
        worked?;

        match final_status(&state) {
            Some(InputStatus::Done { text }) => {
                let attempt = Attempt {
                    answer: &text,
                    records: logs.records(),
                    workspace: trial.workspace(),
                };
                let judge = async || match &self.judge {
                    Some(judge) => Ok(judge()),
                    None => agent(trial).await,
                };
                let counted = trial.spent_on_judges().await?;
                let score = score(trial, &attempt, &trial::tools_called(&logs), judge).await;
                self.spend(trial.spent_on_judges().await? - counted);
                let score = score?;
                result.cost += score.judges_cost;
                result.reasons = score.faults;
            }
            Some(unfinished) => result.reasons.push(format!("it did not finish: {unfinished}")),
            None => return Err("it was interrupted".into()),
        }
        result.status =
            if result.reasons.is_empty() { TrialStatus::Passed } else { TrialStatus::Failed };
        Ok(())
    }

    async fn work(
        &self,
        trial: &Trial,
        earlier: Option<(SessionId, State)>,
        agent: &impl AsyncFn(&Trial) -> Result<Builder, BoxError>,
    ) -> Result<(), BoxError> {
        let id = match earlier {
            Some((id, _)) => id,
            None => trial.begin().await?,
        };
        let agent = trial.open(agent(trial).await?, &trial.folder, id.as_str()).await?;
        let before = agent.session().state();
        let worked = match self.max_cost {
            Some(_) if before.config().prices.is_none() => {
                Err("a limit on cost needs prices".into())
            }
            _ => trial.work(&agent).await,
        };
        agent.close().await;
        self.spend(agent.session().state().spent().cost - before.spent().cost);
        worked
    }

    fn spend(&self, cost: f64) {
        *self.spent() += cost;
    }

    fn spent(&self) -> MutexGuard<'_, f64> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Eval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Eval")
            .field("cases", &self.cases)
            .field("out", &self.out)
            .finish_non_exhaustive()
    }
}
