//! Loading a recording, and playing it.

use crate::built_in::{self, RecordedSections};
use crate::checked_session::CheckedSessions;
use crate::compare;
use crate::error::ReplayError;
use crate::logs::Logs;
use crate::model::RecordedModel;
use crate::player::{Player, lock};
use crate::tools::{self, RecordedApprover};
use minidsh_agent_api::{Agent, AgentError, Outcome};
use minidsh_context::{Context, Plugin, Scope};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::Llm;
use minidsh_prompt_api::{Prompt, PromptContext};
use minidsh_session::MemoryStore;
use minidsh_session_api::{
    EndReason, Event, Playback, Record, SessionError, SessionId, Sessions, Store,
};
use minidsh_session_jsonl::JsonlStore;
use minidsh_tools_api::{AfterTool, Approver, ExecuteTool};
use std::path::Path;
use std::sync::Arc;

/// A log, with those of its subagents.
#[derive(Debug, Clone)]
pub struct Recording {
    pub(crate) logs: Logs,
    live_tools: bool,
    optional_tools: Vec<String>,
}

/// A replay that matched its recording.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replayed {
    /// The answer of each turn that was finished.
    pub answers: Vec<String>,
}

impl Recording {
    /// Reads a JSONL log. Subagents' logs are looked for beside it; where one is missing, the
    /// subagent's recorded answer stands in.
    ///
    /// # Errors
    ///
    /// If the file is missing or holds no record, or if it or a subagent's log is damaged.
    pub async fn from_file(path: impl AsRef<Path>) -> Result<Self, SessionError> {
        let path = path.as_ref();
        let folder = JsonlStore::new(path.parent().unwrap_or(Path::new("")));
        let logs = Logs::load(&folder, JsonlStore::read_file(path)).await?;
        Ok(Recording { logs, live_tools: false, optional_tools: Vec::new() })
    }

    /// Reads a session from any store.
    ///
    /// # Errors
    ///
    /// If the store fails or has no such session, or if a log is damaged.
    pub async fn from_store(store: &dyn Store, id: &SessionId) -> Result<Self, SessionError> {
        let logs = Logs::load(store, store.read(id, 1)).await?;
        Ok(Recording { logs, live_tools: false, optional_tools: Vec::new() })
    }

    /// Runs the tools for real, side effects and all, and compares their results too.
    ///
    /// Results are compared word for word, also those of built-in tools in a recording of another
    /// release.
    #[must_use]
    pub fn with_live_tools(self) -> Self {
        Recording { live_tools: true, ..self }
    }

    /// Offers the agent's tool `name` only in those requests whose recording offered it. This is for
    /// a tool that depends on who is there, such as one that asks the user.
    #[must_use]
    pub fn with_optional_tool(mut self, name: impl Into<String>) -> Self {
        self.optional_tools.push(name.into());
        self
    }

    /// The recorded log.
    pub fn records(&self) -> &[Record] {
        &self.logs.root
    }

    /// Replays in a child scope of `ctx`, which has the agent's parts. Its models, store and
    /// approver are not used.
    ///
    /// # Errors
    ///
    /// [`ReplayError::Diverged`] at the first difference. [`ReplayError::Agent`] if `ctx` lacks a
    /// service, a plugin fails, or the recording breaks the log's grammar.
    pub async fn replay(&self, ctx: &Context) -> Result<Replayed, ReplayError> {
        let player = Arc::new(Player::new(self.logs.clone(), self.live_tools));
        let scope = ctx.child();
        mount_stand_ins(&scope, &player);
        for name in &self.optional_tools {
            tools::offer_as_recorded(&scope, player.clone(), name.clone());
        }

        match run_agent(scope).await {
            // A model's error is the recorded one.
            Ok(_) | Err(AgentError::Model(_)) => {}
            Err(_) if player.has_stopped() => {}
            Err(error) => return Err(error.into()),
        }
        check_nothing_is_left(&player);
        match player.divergence() {
            Some(divergence) => Err(ReplayError::Diverged(divergence)),
            None => Ok(Replayed { answers: answers(&self.logs.root) }),
        }
    }
}

/// Puts the recording in place of all that is outside the agent.
fn mount_stand_ins(ctx: &Context, player: &Arc<Player>) {
    MemoryStore::new().mount(ctx);
    ctx.provide::<dyn Sessions>(Arc::new(CheckedSessions(player.clone())));
    ctx.provide::<dyn Llm>(Arc::new(RecordedModel(player.clone())));
    ctx.provide::<dyn Approver>(Arc::new(RecordedApprover(player.clone())));
    let for_tools = player.clone();
    ctx.around(ExecuteTool, move |call, next| tools::execute(for_tools.clone(), call, next));

    // And in place of what minidsh itself wrote.
    ctx.provide::<dyn Playback>(player.clone());
    if let Ok(prompt) = ctx.prompt() {
        ctx.provide::<dyn Prompt>(Arc::new(RecordedSections { player: player.clone(), prompt }));
    }
    let for_guards = player.clone();
    ctx.around(AfterTool, move |ended, next| {
        built_in::note_denial(for_guards.clone(), ended, next)
    });
}

/// Opening the session plays the first input, so the agent only has to go on.
async fn run_agent(scope: Scope) -> Result<Outcome, AgentError> {
    let id: SessionId = "replay".parse()?;
    let agent = Agent::open(scope, id).await?;
    agent.advance().await
}

/// An agent that stops before its recording does differs from it too.
fn check_nothing_is_left(player: &Player) {
    let Some(root) = player.root.get() else { return };
    let Some(tape) = player.tape(root.id()) else { return };
    let Some(next) = lock(&tape).next_landmark().cloned() else { return };
    if let Err(stop) = compare::what_happens_next(&next.event, "the agent stops") {
        player.stop(&tape, &root.state(), stop);
    }
}

fn answers(records: &[Record]) -> Vec<String> {
    let mut answers = Vec::new();
    let mut last_reply = "";
    for record in records {
        match &record.event {
            Event::AssistantMessage(reply) => last_reply = &reply.content,
            Event::TurnEnd(end) if end.reason == EndReason::Done => answers.push(last_reply.into()),
            _ => {}
        }
    }
    answers
}
