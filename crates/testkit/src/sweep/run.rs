//! One run of a scenario: a process for each crash, and a last one that finishes the work.

use super::crash::CrashPoint;
use super::fault::{Fault, INJECTED};
use super::model::{Mode, Replies, SweepLlm};
use super::scenario::Scenario;
use super::world::World;
use minidsh::agent_api::{Agent, AgentError, Input, Outcome, deadline_batch};
use minidsh::llm_api::{Llm, LlmContext};
use minidsh::session_api::{
    ApprovalDecision, ApprovalRequest, Awaited, EndReason, Expected, SessionConfig, SessionId,
    WaitDelivery,
};
use serde_json::Value;
use std::sync::Arc;

const SESSION_ID: &str = "sweep";

/// How often in a turn a tool that waits for something outside is asked again. One that polls gets
/// its chance, and one that waits for what never comes ends the run.
const MAX_POLLS: usize = 16;

pub(super) struct Run<'a> {
    scenario: &'a Scenario<'a>,
    world: Arc<World>,
    replies: Arc<Replies>,
    mode: Mode,
}

impl<'a> Run<'a> {
    /// A run in a new world, whose disk is empty.
    pub(super) fn new(
        scenario: &'a Scenario<'a>,
        replies: &Arc<Replies>,
        mode: Mode,
        fault: Option<Fault>,
    ) -> Result<Self, String> {
        let world = World::new(scenario.interruptions.clone(), scenario.on_files, fault);
        let world = world.map_err(|error| format!("there is no folder for the logs: {error}"))?;
        Ok(Run { scenario, world: Arc::new(world), replies: replies.clone(), mode })
    }

    pub(super) fn world(&self) -> &World {
        &self.world
    }

    /// Starts processes until one finishes, and returns how many crashed. That is fewer than
    /// planned if a process is done before it reaches its crash point.
    pub(super) async fn finish(&self, plan: &[CrashPoint]) -> Result<usize, String> {
        let mut crashes = 0;
        loop {
            self.world.disk.boot(plan.get(crashes).copied());
            let ended = self.process().await;
            self.world.check_violations()?;
            if !self.world.disk.is_down() {
                // Only here does an error count. A crash makes the agent fail too, as it should.
                ended.map_err(|error| format!("the agent failed: {error}"))?;
                return Ok(crashes);
            }
            crashes += 1;
            self.world.check_accepted_inputs().await?;
        }
    }

    /// One life of the process. It sends every prompt again, as a client with no answer would.
    async fn process(&self) -> Result<(), AgentError> {
        let builder = (self.scenario.agent)();
        let (parts, config) = builder.into_parts()?;
        let scope = parts.child();
        self.world.surround(&scope);
        let llm = SweepLlm {
            world: self.world.clone(),
            replies: self.replies.clone(),
            mode: self.mode,
            real: scope.llm()?,
        };
        scope.provide::<dyn Llm>(Arc::new(llm));

        let id: SessionId = SESSION_ID.parse()?;
        let agent = Agent::open(scope, id).await?;
        let played = self.play_user(&agent, config).await;
        // A process that dies lets go of its files.
        agent.close().await;
        played
    }

    async fn play_user(&self, agent: &Agent, config: SessionConfig) -> Result<(), AgentError> {
        agent.configure(|settings| *settings = config).await?;
        for (index, (key, value)) in self.scenario.early_deliveries.iter().enumerate() {
            let delivery = WaitDelivery::new(key).value(value.clone());
            agent.deliver_with(delivery.id(format!("early-{index}"))).await?;
        }
        for (index, prompt) in self.scenario.prompts.iter().enumerate() {
            // With an id, a prompt that an earlier process logged is not taken a second time.
            let id = format!("prompt-{index}");
            agent.follow_up(Input::new(prompt).with_id(&id)).await?;
            self.world.note_accepted(id);
            self.finish_turn(agent).await?;
        }
        Ok(())
    }

    /// Plays the user until the turn is over, or waits for what never comes. Resumes after each cancel.
    async fn finish_turn(&self, agent: &Agent) -> Result<(), AgentError> {
        let mut outcome = agent.advance().await;
        let mut polls = 0;
        loop {
            outcome = match outcome {
                Ok(Outcome::Suspended(_)) if self.respond(agent).await? => agent.advance().await,
                Ok(Outcome::Suspended(_)) if waits_for_a_resume(agent) && polls < MAX_POLLS => {
                    polls += 1;
                    agent.resume().await
                }
                Ok(Outcome::Stopped { reason: EndReason::Interrupted, .. }) => agent.resume().await,
                Ok(_) | Err(AgentError::Model(_)) if ended_by_a_fault(agent) => {
                    agent.resume().await
                }
                // A failed model call ends the turn, and is part of the story like any other end.
                Ok(_) | Err(AgentError::Model(_)) => return Ok(()),
                Err(error) => return Err(error),
            };
        }
    }

    /// Gives the turn what the scenario has for its waits, or else lets time pass until its next
    /// deadline. Returns whether anything came of that.
    async fn respond(&self, agent: &Agent) -> Result<bool, AgentError> {
        let session = agent.session();
        let seq_before = session.state().seq();
        for awaited in agent.awaited() {
            match awaited {
                Awaited::Approval(request) => self.decide(agent, request).await?,
                Awaited::Delivery(expected) => {
                    if let Some(value) = self.value_for(&expected) {
                        agent.deliver(&expected.key, value.clone()).await?;
                    }
                }
                _ => {}
            }
        }
        if session.state().seq() == seq_before
            && let Some(deadline) = session.state().deadline()
        {
            session.append_with(|state| deadline_batch(state, deadline)).await?;
        }
        Ok(session.state().seq() > seq_before)
    }

    async fn decide(&self, agent: &Agent, request: ApprovalRequest) -> Result<(), AgentError> {
        let approved = !self.scenario.denied.contains(&request.name);
        let decision = ApprovalDecision::new(request.id, approved);
        match self.scenario.edits.get(&request.name) {
            Some(args) => agent.decide_edited(decision, args.clone()).await,
            None => agent.decide(decision).await,
        }
    }

    fn value_for(&self, expected: &Expected) -> Option<&Value> {
        match expected.question {
            Some(_) => self.scenario.answer.as_ref(),
            None => self.scenario.deliveries.get(&expected.key),
        }
    }
}

fn waits_for_a_resume(agent: &Agent) -> bool {
    agent.awaited().iter().any(|awaited| matches!(awaited, Awaited::External { .. }))
}

fn ended_by_a_fault(agent: &Agent) -> bool {
    let state = agent.session().state();
    let Some(turn) = state.last_turn() else { return false };
    let Some(end) = &turn.end else { return false };
    let was_cut_off = turn.reply.as_ref().is_some_and(|reply| reply.provider == INJECTED);
    match &end.error {
        Some(error) => error.message == INJECTED,
        None => was_cut_off && end.reason == EndReason::OutputLimit,
    }
}
