//! Crashing an agent at every point at which it can crash.

use crate::disk::{CRASHES, Crash};
use crate::world::{Interruptions, Replies, World};
use crate::{lock, story::Story};
use minidsh::llm_api::ErrorKind;
use minidsh::prelude::*;
use minidsh::session_api::{SessionId, ToolOutcome};
use std::{collections::HashSet, sync::Arc};

/// How many of a recovery's appends are crashed at in turn. After those it is an ordinary run.
const RECOVERY_POINTS: usize = 4;

/// Runs a scenario, then again with a crash at every append and sync: as a kill, and as a power cut
/// that loses or tears what was not synced. Each recovery is crashed again, and then finished.
///
/// Every time, no `once` effect may be repeated, no accepted input lost, no call left without one
/// result, and no request invalid; and the end must be the undisturbed run's, except for outcomes
/// marked unknown. The model is asked only in the undisturbed run. The tools run in every one.
///
/// ```
/// use minidsh::prelude::*;
/// use minidsh_testkit::{Map, ScriptedModel, Sweep, call, json, say};
///
/// fn agent() -> Builder {
///     let model = ScriptedModel::new([call("refund", json!({"order": 7})), say("Refunded.")]);
///     let refund = tool("refund", "Refunds an order", async |_: Map| Ok("sent"));
///     Agent::builder().model(model).tool(refund).ask_before("refund")
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// Sweep::new(agent).prompt("Refund order 7").run().await;
/// # }
/// ```
#[must_use = "a sweep does nothing until it is run"]
pub struct Sweep<'a> {
    agent: Box<dyn Fn() -> Builder + Send + Sync + 'a>,
    prompts: Vec<String>,
    denied: Vec<String>,
    interruptions: Interruptions,
    with_results: bool,
    with_bad_calls: bool,
    after_each: Box<dyn Fn() + Send + Sync + 'a>,
}

impl<'a> Sweep<'a> {
    /// A sweep of the agent that `agent` begins. Its store is replaced.
    pub fn new(agent: impl Fn() -> Builder + Send + Sync + 'a) -> Self {
        let (prompts, denied, interruptions) = Default::default();
        Sweep {
            agent: Box::new(agent),
            prompts,
            denied,
            interruptions,
            with_results: true,
            with_bad_calls: false,
            after_each: Box::new(|| {}),
        }
    }

    /// Adds a turn.
    pub fn prompt(mut self, text: impl Into<String>) -> Self {
        self.prompts.push(text.into());
        self
    }

    /// Denies the approvals of this tool. All others are given.
    pub fn deny(mut self, tool: impl Into<String>) -> Self {
        self.denied.push(tool.into());
        self
    }

    /// Steers while the model writes this reply, counting from 1.
    pub fn steer_during(mut self, reply: usize, text: impl Into<String>) -> Self {
        self.interruptions.steer.push((reply, text.into()));
        self
    }

    /// Cancels while the model writes this reply, and then resumes.
    pub fn cancel_during(mut self, reply: usize) -> Self {
        self.interruptions.cancel_model.push(reply);
        self
    }

    /// Cancels while the tools of this reply run, and then resumes.
    pub fn cancel_after(mut self, reply: usize) -> Self {
        self.interruptions.cancel_tools.push(reply);
        self
    }

    /// Does not compare results, for tools whose answers depend on the time or on earlier effects.
    pub fn without_comparing_results(self) -> Self {
        Sweep { with_results: false, ..self }
    }

    /// Lets the model call unknown tools or give bad arguments, which is otherwise taken for a slip.
    pub fn allowing_bad_calls(self) -> Self {
        Sweep { with_bad_calls: true, ..self }
    }

    /// Calls `check` when each run has finished, to assert on your fakes and reset them.
    pub fn after_each(self, check: impl Fn() + Send + Sync + 'a) -> Self {
        Sweep { after_each: Box::new(check), ..self }
    }

    /// Runs it, and returns at how many points it crashed.
    ///
    /// # Panics
    /// At the first broken promise, naming the crash that led to it. Also if the scenario itself is
    /// broken, as when its script runs out or names a tool that the agent does not have.
    pub async fn run(self) -> usize {
        assert!(!self.prompts.is_empty(), "a sweep needs a prompt");
        let replies = Arc::<Replies>::default();
        let (undisturbed, operations) =
            self.attempt(&replies, &[]).await.unwrap_or_else(|why| panic!("with no crash, {why}"));
        let mut points = 0;
        for (at, (kind, first)) in (0..operations)
            .flat_map(|at| CRASHES.into_iter().enumerate().map(move |crash| (at, crash)))
        {
            let again = (0..RECOVERY_POINTS).map(|later| {
                vec![(at, first), (later, CRASHES[(at + kind + later) % CRASHES.len()])]
            });
            for crashes in [vec![(at, first)]].into_iter().chain(again) {
                let ended = self.attempt(&replies, &crashes).await;
                let checked = ended
                    .and_then(|(story, crashed)| story.matches(&undisturbed).map(|()| crashed));
                let crashed =
                    checked.unwrap_or_else(|why| panic!("after the crashes {crashes:?}, {why}"));
                points += usize::from(crashed == crashes.len());
            }
        }
        points
    }

    /// One run to the end. Also gives how many of `crashes` happened, or with none, how many
    /// operations there were.
    async fn attempt(
        &self,
        replies: &Arc<Replies>,
        crashes: &[(usize, Crash)],
    ) -> Result<(Story, usize), String> {
        let (interruptions, replies, undisturbed) =
            (self.interruptions.clone(), replies.clone(), crashes.is_empty());
        let (world, mut crashed) =
            (Arc::new(World { interruptions, replies, undisturbed, ..World::default() }), 0);
        loop {
            world.disk.boot(crashes.get(crashed).copied());
            let ended = self.process(&world).await;
            lock(&world.faults).pop().map_or(Ok(()), Err)?;
            if !world.disk.is_down() {
                ended.map_err(|error| format!("the agent failed: {error}"))?;
                if undisturbed {
                    self.check_scenario(&world)?;
                }
                (self.after_each)();
                return Ok((
                    Story::of(&world, self.with_results)?,
                    if undisturbed { world.disk.operations() } else { crashed },
                ));
            }
            crashed += 1;
            let logs = world.disk.logs();
            let is_logged = |id: &&String| {
                logs.values()
                    .flatten()
                    .any(|r| matches!(&r.event, Event::InputQueued(i) if i.id == **id))
            };
            if let Some(lost) = lock(&world.accepted).iter().find(|id| !is_logged(id)) {
                return Err(format!("the accepted input {lost} was lost"));
            }
        }
    }

    /// Refuses a scenario that would pass only because it does less than its author meant.
    fn check_scenario(&self, world: &World) -> Result<(), String> {
        let agent = (self.agent)();
        let is_missing = |name: &&String| agent.context().named::<dyn Tool>(name).is_none();
        if let Some(name) = self.denied.iter().find(is_missing) {
            return Err(format!("`deny` names {name:?}, and there is no such tool"));
        }
        for records in world.disk.logs().values() {
            let mut started = HashSet::new();
            for record in records {
                match &record.event {
                    Event::RequestError(failed) if failed.error.kind == ErrorKind::Other => {
                        return Err(failed.error.to_string());
                    }
                    Event::ToolStart(start) => _ = started.insert(&start.id),
                    Event::ToolResult(bad)
                        if bad.outcome == ToolOutcome::Error
                            && !started.contains(&bad.id)
                            && !self.with_bad_calls =>
                    {
                        let advice = "if that is meant, use `allowing_bad_calls`";
                        return Err(format!("a call could not start ({advice}): {}", bad.result));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// One life of the process. It repeats every prompt, as a client with no answer would.
    async fn process(&self, world: &Arc<World>) -> Result<(), AgentError> {
        let (parts, config) = (self.agent)().into_parts()?;
        let scope = parts.child();
        world.surround(&scope)?;
        let agent = minidsh::agent_api::Agent::open(scope, "sweep".parse::<SessionId>()?).await?;
        agent.configure(|settings| *settings = config).await?;
        for (count, prompt) in self.prompts.iter().enumerate() {
            let id = format!("prompt-{count}");
            agent.follow_up(Input::new(prompt).with_id(&id)).await?;
            lock(&world.accepted).insert(id);
            let mut outcome = agent.advance().await;
            loop {
                outcome = match outcome {
                    Ok(Outcome::Suspended(asks)) if !asks.is_empty() => {
                        for ask in asks {
                            agent
                                .decide(ApprovalDecision::new(
                                    ask.id,
                                    !self.denied.contains(&ask.name),
                                ))
                                .await?;
                        }
                        agent.advance().await
                    }
                    Ok(
                        Outcome::Suspended(_)
                        | Outcome::Stopped { reason: EndReason::Interrupted, .. },
                    ) => agent.resume().await,
                    Ok(_) | Err(AgentError::Model(_)) => break,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }
}
