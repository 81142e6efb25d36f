//! Loading a recording, and playing it.

use crate::built_in::{self, RecordedSections};
use crate::checked_session::CheckedSessions;
use crate::compare;
use crate::error::ReplayError;
use crate::logs::Logs;
use crate::model::RecordedModel;
use crate::offer;
use crate::player::{Player, lock};
use crate::tools::{self, RecordedApprover};
use futures_util::TryStreamExt;
use minidsh_agent_api::{Agent, AgentError, Outcome};
use minidsh_context::{Context, Plugin, Scope};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::Llm;
use minidsh_prompt_api::{Prompt, PromptContext};
use minidsh_session::MemoryStore;
use minidsh_session_api::{
    EndReason, Event, Playback, Record, SessionError, SessionId, SessionStatus, Sessions, State,
    Store, StoreStream,
};
use minidsh_session_jsonl::JsonlStore;
use minidsh_tools_api::{AfterTool, Approver, ExecuteTool};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A log, with those of its subagents.
#[derive(Debug, Clone)]
pub struct Recording {
    pub(crate) logs: Logs,
    /// The file that it was read from.
    path: Option<PathBuf>,
    pub(crate) options: Options,
}

/// How a recording is replayed.
#[derive(Debug, Clone, Default)]
pub(crate) struct Options {
    pub(crate) live_tools: bool,
    pub(crate) ignores_prompt: bool,
    optional_tools: Vec<String>,
    is_outside_tool: Option<fn(&str) -> bool>,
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
    /// If the file is missing, holds no record or is cut off in the middle of one, or if it or a
    /// subagent's log is damaged.
    pub async fn from_file(path: impl AsRef<Path>) -> Result<Self, SessionError> {
        let path = path.as_ref();
        let folder = JsonlStore::new(path.parent().unwrap_or(Path::new("")));
        let logs = Logs::load(&folder, whole_batches_only(JsonlStore::read_file(path))).await?;
        Ok(Recording { logs, path: Some(path.to_owned()), options: Options::default() })
    }

    /// Reads a session from any store.
    ///
    /// # Errors
    ///
    /// If the store fails or has no such session, or if a log is damaged.
    pub async fn from_store(store: &dyn Store, id: &SessionId) -> Result<Self, SessionError> {
        let logs = Logs::load(store, store.read(id, 1)).await?;
        Ok(Recording { logs, path: None, options: Options::default() })
    }

    /// Runs the tools for real, side effects and all, and compares their results too.
    ///
    /// Results are compared word for word, also those of built-in tools in a recording of another
    /// release.
    #[must_use]
    pub fn with_live_tools(mut self) -> Self {
        self.options.live_tools = true;
        self
    }

    /// Lets the system prompt differ from the recorded one. All else is still compared, so a test of
    /// tools, guards and hooks does not fail whenever the prompt is reworded.
    #[must_use]
    pub fn ignoring_prompt(mut self) -> Self {
        self.options.ignores_prompt = true;
        self
    }

    /// Takes the tools whose names `is_outside` picks from the recording, request by request. This is
    /// for tools that a server supplies, so that none has to run. Guards still judge their calls.
    #[must_use]
    pub fn with_outside_tools(mut self, is_outside: fn(&str) -> bool) -> Self {
        self.options.is_outside_tool = Some(is_outside);
        self
    }

    /// Offers the agent's tool `name` only in those requests whose recording offered it. This is for
    /// a tool that depends on who is there, such as one that asks the user.
    #[must_use]
    pub fn with_optional_tool(mut self, name: impl Into<String>) -> Self {
        self.options.optional_tools.push(name.into());
        self
    }

    /// The recorded log.
    pub fn records(&self) -> &[Record] {
        &self.logs.root
    }

    /// The logs of its subagents at any depth, in no order.
    pub fn subagents(&self) -> impl Iterator<Item = &[Record]> {
        self.logs.children.values().map(|log| &**log)
    }

    /// The file that it was read from, if it was.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Replays in a child scope of `ctx`, which has the agent's parts. Its models, store and
    /// approver are not used.
    ///
    /// # Errors
    ///
    /// [`ReplayError::Diverged`] at the first difference. [`ReplayError::Agent`] if `ctx` lacks a
    /// service, a plugin fails, or the recording breaks the log's grammar.
    pub async fn replay(&self, ctx: &Context) -> Result<Replayed, ReplayError> {
        let player = self.play(ctx).await?;
        if let Some(divergence) = player.divergence() {
            return Err(ReplayError::Diverged(divergence));
        }
        // A session in a store may have been killed. A file is a test, and must have something to say.
        if self.path.is_some() && !self.is_whole()? {
            return Err(ReplayError::Unfinished);
        }
        Ok(Replayed { answers: answers(&self.logs.root) })
    }

    /// Replays it until it ends or differs. The player says which.
    pub(crate) async fn play(&self, ctx: &Context) -> Result<Arc<Player>, ReplayError> {
        let player = Arc::new(Player::new(self.logs.clone(), self.options.clone()));
        let scope = ctx.child();
        mount_stand_ins(&scope, &player);
        for name in &self.options.optional_tools {
            offer::as_recorded(&scope, player.clone(), name.clone());
        }
        if let Some(is_outside) = self.options.is_outside_tool {
            offer::from_recording(&scope, player.clone(), is_outside);
        }

        match run_agent(scope).await {
            // A model's error is the recorded one.
            Ok(_) | Err(AgentError::Model(_)) => {}
            Err(_) if player.has_stopped() => {}
            Err(error) => return Err(error.into()),
        }
        check_nothing_is_left(&player);
        Ok(player)
    }

    /// Whether it has a turn, and ends where its agent came to rest.
    pub(crate) fn is_whole(&self) -> Result<bool, SessionError> {
        let end = State::fold(self.records(), |_, _| {})?;
        Ok(!matches!(SessionStatus::of(&end), SessionStatus::Idle | SessionStatus::Running))
    }
}

/// In a store, an unfinished batch may be on its way. In a file that is a test, it is damage.
fn whole_batches_only(stored: StoreStream<Vec<u8>>) -> StoreStream<Vec<u8>> {
    let as_damage = |error| match error {
        SessionError::TornTail { line, .. } => SessionError::damaged(line, "it is cut off there"),
        other => other,
    };
    Box::pin(stored.map_err(as_damage))
}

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
