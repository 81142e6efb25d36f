//! Crashing an agent at every point at which it can crash.
//!
//! A sweep is many *runs* of one *scenario*. A run is one or more *processes* in one *world*, which
//! holds what outlives them. When a run has finished, its logs are read as a *story*, and that must
//! match the story of the run with no crash.

mod crash;
mod disk;
mod fault;
mod files;
mod model;
mod run;
mod scenario;
mod story;
#[cfg(test)]
mod tests;
mod world;

use crash::CrashPoint;
use fault::Fault;
use futures_util::FutureExt;
use minidsh::Builder;
use model::{Mode, Replies};
use run::Run;
use scenario::Scenario;
use serde_json::Value;
use std::collections::HashMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use story::Story;
use world::{Interruptions, Steer};

const POINT_VARIABLE: &str = "MINIDSH_SWEEP_POINT";

/// A test that crashes an agent at every write to its log, and checks each recovery.
///
/// The sweep first runs your scenario with no crash, which is called the undisturbed run. It then
/// runs the scenario again for every append and sync of that run, and crashes there: as a kill, and
/// as a power cut that loses or tears what was not synced. It also crashes each recovery at each of
/// its first four writes. Every run is then finished, and these promises must hold:
///
/// - No call of a [`Once`](minidsh::tools_api::Effect::Once) tool ran twice.
/// - No input that the agent had accepted was lost.
/// - Every call has exactly one result, and every request is one that a provider would accept.
/// - The prompts, replies and results are those of the undisturbed run, except for outcomes marked as
///   unknown.
/// - No plugin has added more messages to a step than it did in the undisturbed run.
///
/// The model is asked only in the undisturbed run, and its replies are used again in the others.
/// The tools run in every one, which is hundreds of times, so give them fakes to act on.
///
/// ```
/// use minidsh_testkit::minidsh::prelude::*;
/// use minidsh_testkit::{Map, ScriptedModel, Sweep, call, json, say};
///
/// fn agent() -> Builder {
///     let model = ScriptedModel::new([call("refund", json!({"order": 7})), say("Refunded.")]);
///     let refund = tool("refund", "Refunds an order", async |_: Map| Ok("sent"));
///     Agent::builder().model(model).tool(refund).ask_before("refund")
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let crash_points = Sweep::new(agent).prompt("Refund order 7").run().await;
/// assert!(crash_points > 100);
/// # }
/// ```
#[must_use = "a sweep does nothing until it is run"]
pub struct Sweep<'a> {
    scenario: Scenario<'a>,
    compare_results: bool,
    only_point: Option<usize>,
    after_each: Box<dyn Fn() + Send + Sync + 'a>,
}

/// What the crashed runs need from the run with no crash.
struct Undisturbed {
    replies: Arc<Replies>,
    story: Story,
    /// How many appends and syncs it made.
    operations: usize,
    /// Every other fault that could have struck it.
    faults: Vec<Fault>,
}

impl<'a> Sweep<'a> {
    /// A sweep of the agent whose builder `agent` returns.
    ///
    /// `agent` is called for each process, and so again after each crash. The sweep replaces the
    /// agent's store with one in memory.
    pub fn new(agent: impl Fn() -> Builder + Send + Sync + 'a) -> Self {
        let scenario = Scenario {
            agent: Box::new(agent),
            prompts: Vec::new(),
            denied: Vec::new(),
            edits: HashMap::new(),
            deliveries: HashMap::new(),
            early_deliveries: Vec::new(),
            answer: None,
            interruptions: Interruptions::default(),
            allow_bad_calls: false,
            on_files: false,
        };
        Sweep { scenario, compare_results: true, only_point: None, after_each: Box::new(|| {}) }
    }

    /// Adds a turn in which the user says `text`. A sweep needs at least one.
    pub fn prompt(mut self, text: impl Into<String>) -> Self {
        self.scenario.prompts.push(text.into());
        self
    }

    /// Denies every approval that is asked for `tool`. All other approvals are given.
    pub fn deny(mut self, tool: impl Into<String>) -> Self {
        self.scenario.denied.push(tool.into());
        self
    }

    /// Approves each call of `tool` with these arguments in place of the model's.
    pub fn edit(mut self, tool: impl Into<String>, args: Value) -> Self {
        self.scenario.edits.insert(tool.into(), args);
        self
    }

    /// Delivers `value` whenever a call waits for `key`.
    ///
    /// A wait that gets nothing ends at its deadline, which the sweep brings on at once. If it has
    /// none, the run ends there.
    pub fn deliver(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.scenario.deliveries.insert(key.into(), value.into());
        self
    }

    /// Delivers `value` once, before the first prompt.
    pub fn deliver_early(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.scenario.early_deliveries.push((key.into(), value.into()));
        self
    }

    /// Gives this answer to every question that a tool asks.
    pub fn answer(mut self, answer: impl Into<Value>) -> Self {
        self.scenario.answer = Some(answer.into());
        self
    }

    /// Steers the agent with `text` while the model writes the reply of this number.
    ///
    /// Replies count from 1, through all turns. Those of subagents are not counted.
    pub fn steer_during(mut self, reply: usize, text: impl Into<String>) -> Self {
        self.scenario.interruptions.steers.push(Steer { reply, text: text.into() });
        self
    }

    /// Cancels while the model writes the reply of this number, and then resumes.
    pub fn cancel_during(mut self, reply: usize) -> Self {
        self.scenario.interruptions.cancel_model.push(reply);
        self
    }

    /// Cancels while the tools that the reply of this number called are running, and then resumes.
    pub fn cancel_after(mut self, reply: usize) -> Self {
        self.scenario.interruptions.cancel_tools.push(reply);
        self
    }

    /// Does not compare the results of calls with those of the undisturbed run.
    ///
    /// Use this for tools whose answers depend on the time or on earlier effects.
    pub fn without_comparing_results(mut self) -> Self {
        self.compare_results = false;
        self
    }

    /// Lets the model call unknown tools or give arguments that do not fit.
    ///
    /// Without this, such a call is taken for a mistake in the script, and fails the sweep.
    pub fn allowing_bad_calls(mut self) -> Self {
        self.scenario.allow_bad_calls = true;
        self
    }

    /// Calls `check` when each run has finished, so that you can assert on your fakes and reset them.
    pub fn after_each(mut self, check: impl Fn() + Send + Sync + 'a) -> Self {
        self.after_each = Box::new(check);
        self
    }

    /// Keeps the logs with the real JSONL store, in a temporary folder. A power cut then takes the
    /// bytes off its files that were not synced. This is some ten times slower.
    pub fn on_files(mut self) -> Self {
        self.scenario.on_files = true;
        self
    }

    /// Runs only the point of this number, which a failure names. So does the variable
    /// `MINIDSH_SWEEP_POINT`, for every sweep in the process.
    pub fn only_at(mut self, point: usize) -> Self {
        self.only_point = Some(point);
        self
    }

    /// Runs the sweep, and returns the number of points at which it crashed the agent.
    ///
    /// # Panics
    /// At the first broken promise, or panic of yours. The message names the point, how to run only
    /// that one, and its crashes, each as the number of the write and the kind of crash.
    ///
    /// Also if the scenario itself is broken: it has no prompt, its script runs out, or it names a
    /// tool that the agent does not have.
    pub async fn run(self) -> usize {
        let undisturbed = self.begin().await;
        let mut points = 0;
        for (point, plan) in self.chosen(crash::plans(undisturbed.operations)) {
            let crashes = match catch_panic(self.run_crashed(&plan, &undisturbed)).await {
                Ok(crashes) => crashes,
                Err(why) => fail_at(point, format_args!("after the crashes {plan:?}"), &why),
            };
            // A short recovery may be over before its crash is due, and that is no new point.
            if crashes == plan.len() {
                points += 1;
            }
        }
        points
    }

    /// Like [`run`](Self::run), but with other faults in place of crashes, one in each run:
    ///
    /// - each request to the model fails, or its reply is cut off, and the user resumes;
    /// - each run of a tool fails before its effect, or times out after it;
    /// - the user cancels after each append to the log, and resumes.
    ///
    /// A fault changes the story, so that is not compared. The model says what it said without the
    /// fault. The other promises must hold, the agent must come to rest, and
    /// [`after_each`](Self::after_each) is called. Returns the number of faults.
    ///
    /// # Panics
    /// As [`run`](Self::run) does.
    pub async fn run_faults(self) -> usize {
        let undisturbed = self.begin().await;
        let faults = self.chosen(undisturbed.faults.clone());
        for (point, fault) in &faults {
            if let Err(why) = catch_panic(self.run_faulty(*fault, &undisturbed)).await {
                fail_at(*point, format_args!("where {fault}"), &why);
            }
        }
        faults.len()
    }

    async fn begin(&self) -> Undisturbed {
        assert!(!self.scenario.prompts.is_empty(), "a sweep needs a prompt");
        match catch_panic(self.run_undisturbed()).await {
            Ok(undisturbed) => undisturbed,
            Err(why) => panic!("with no crash, {why}"),
        }
    }

    /// The points that are to be run, each with its number.
    fn chosen<T>(&self, all: Vec<T>) -> Vec<(usize, T)> {
        let from_variable = std::env::var(POINT_VARIABLE).ok().map(|text| {
            text.trim().parse().unwrap_or_else(|_| panic!("{POINT_VARIABLE} must be a number"))
        });
        let only = self.only_point.or(from_variable);
        let count = all.len();
        let mut points: Vec<(usize, T)> = (1..).zip(all).collect();
        if let Some(only) = only {
            points.retain(|(point, _)| *point == only);
            assert!(!points.is_empty(), "there is no point {only}; this sweep has 1 to {count}");
        }
        points
    }

    async fn run_undisturbed(&self) -> Result<Undisturbed, String> {
        let replies = Arc::new(Replies::default());
        let run = Run::new(&self.scenario, &replies, Mode::Record, None)?;
        run.finish(&[]).await?;
        let world = run.world();
        self.scenario.check(world).await?;
        (self.after_each)();
        let story = Story::of(world, self.compare_results).await?;
        let operations = world.disk.operations();
        Ok(Undisturbed { replies, story, operations, faults: world.counts.faults() })
    }

    /// Returns how many of the planned crashes happened.
    async fn run_crashed(
        &self,
        plan: &[CrashPoint],
        undisturbed: &Undisturbed,
    ) -> Result<usize, String> {
        let run = Run::new(&self.scenario, &undisturbed.replies, Mode::Replay, None)?;
        let crashes = run.finish(plan).await?;
        (self.after_each)();
        let story = Story::of(run.world(), self.compare_results).await?;
        story.check_against(&undisturbed.story)?;
        Ok(crashes)
    }

    async fn run_faulty(&self, fault: Fault, undisturbed: &Undisturbed) -> Result<(), String> {
        let run = Run::new(&self.scenario, &undisturbed.replies, Mode::Replay, Some(fault))?;
        run.finish(&[]).await?;
        (self.after_each)();
        Story::of(run.world(), false).await?;
        Ok(())
    }
}

fn fail_at(point: usize, what_happened: fmt::Arguments<'_>, why: &str) -> ! {
    panic!(
        "at point {point}, {what_happened}, {why}\n\
        To run only this point, add `.only_at({point})`, or set {POINT_VARIABLE}={point}."
    )
}

/// A failed assertion of the user's is a failure like any other, and must name its point too.
async fn catch_panic<T>(run: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    AssertUnwindSafe(run).catch_unwind().await.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(format!("there was a panic: {}", text.unwrap_or("with no message")))
    })
}

impl fmt::Debug for Sweep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sweep")
            .field("prompts", &self.scenario.prompts)
            .field("denied", &self.scenario.denied)
            .field("interruptions", &self.scenario.interruptions)
            .finish_non_exhaustive()
    }
}
