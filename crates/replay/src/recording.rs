//! Loading a recording, and playing it.

use crate::{ReplayError, player::Player};
use futures_util::TryStreamExt;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::Context;
use minidsh_session::decode;
use minidsh_session_api::{EndReason, Event, Record, SessionError, SessionId, Store, StoreStream};
use minidsh_session_jsonl::JsonlStore;
use std::{collections::HashMap, path::Path, sync::Arc};

/// A log, with those of its subagents.
#[derive(Debug, Clone)]
pub struct Recording {
    pub(crate) root: Arc<[Record]>,
    /// By session id.
    pub(crate) children: HashMap<String, Arc<[Record]>>,
    pub(crate) live_tools: bool,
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
    pub async fn from_file(path: impl AsRef<Path>) -> Result<Self, SessionError> {
        let beside = JsonlStore::new(path.as_ref().parent().unwrap_or(Path::new("")));
        Self::load(&beside, JsonlStore::read_file(path.as_ref())).await
    }

    /// Reads a session from any store.
    pub async fn from_store(store: &dyn Store, id: &SessionId) -> Result<Self, SessionError> {
        Self::load(store, store.read(id, 1)).await
    }

    async fn load(store: &dyn Store, root: StoreStream<Vec<u8>>) -> Result<Self, SessionError> {
        let read = async |stored| {
            decode(stored, 1).try_collect::<Vec<_>>().await.map(Arc::<[Record]>::from)
        };
        let (root, mut children) = (read(root).await?, HashMap::new());
        let mut unsearched = vec![root.clone()];
        while let Some(log) = unsearched.pop() {
            for (_, id) in log.iter().filter_map(child_of) {
                match read(store.read(&id.parse()?, 1)).await {
                    Err(SessionError::NotFound(_)) => {}
                    child if !children.contains_key(id) => {
                        let child = child?;
                        children.insert(id.to_owned(), child.clone());
                        unsearched.push(child);
                    }
                    _ => {}
                }
            }
        }
        match root.is_empty() {
            true => Err(SessionError::damaged(1, "it holds no whole record")),
            false => Ok(Recording { root, children, live_tools: false }),
        }
    }

    /// Runs the tools for real, side effects and all, and compares their results too.
    #[must_use]
    pub fn with_live_tools(self) -> Self {
        Recording { live_tools: true, ..self }
    }

    /// The recorded log.
    pub fn records(&self) -> &[Record] {
        &self.root
    }

    /// Replays in a child scope of `ctx`, which has the agent's parts. Its models, store and
    /// approver are not used.
    pub async fn replay(&self, ctx: &Context) -> Result<Replayed, ReplayError> {
        let scope = ctx.child();
        let player = Player::mount(self.clone(), &scope).map_err(AgentError::from)?;
        let outcome =
            async { Agent::open(scope, "replay".parse::<SessionId>()?).await?.advance().await }
                .await;
        player.verdict(outcome)?;
        let (mut answers, mut last) = (Vec::new(), "");
        for record in self.root.iter() {
            match &record.event {
                Event::AssistantMessage(reply) => last = &reply.content,
                Event::TurnEnd(end) if end.reason == EndReason::Done => {
                    answers.push(last.to_owned())
                }
                _ => {}
            }
        }
        Ok(Replayed { answers })
    }
}

/// The call and the session, if this record says that a subagent was started.
pub(crate) fn child_of(record: &Record) -> Option<(&str, &str)> {
    let Event::Custom(fact) = &record.event else { return None };
    fact.data["call"]
        .as_str()
        .zip(fact.data["session"].as_str())
        .filter(|_| fact.name == "subagent/start")
}
