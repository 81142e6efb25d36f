//! One attempt at one case: its folder, and taking its session as far as it goes.

use crate::{Case, workspace};
use futures_util::TryStreamExt;
use minidsh::agent_api::{Input, InputStatus};
use minidsh::replay::Recording;
use minidsh::session::{decode, load};
use minidsh::session_api::{
    EndReason, Event, Record, SessionError, SessionId, SessionQuery, State, Store,
};
use minidsh::session_jsonl::JsonlStore;
use minidsh::{Agent, BoxError, Builder};
use std::path::{Path, PathBuf};

const PROMPT_ID: &str = "prompt";

/// One attempt at a case, for which an agent is needed.
#[derive(Debug, Clone)]
pub struct Trial {
    pub(crate) case: Case,
    pub(crate) number: u32,
    pub(crate) folder: PathBuf,
    workspace: PathBuf,
}

impl Trial {
    /// `out` is absolute.
    pub(crate) fn new(case: &Case, number: u32, out: &Path) -> Self {
        let folder = out.join(case.folder_name()).join(number.to_string());
        Trial { case: case.clone(), number, workspace: folder.join("workspace"), folder }
    }

    /// The name of its case.
    pub fn case(&self) -> &str {
        &self.case.name
    }

    /// Which attempt at that case it is, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The folder for its agent to work in.
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    pub(crate) fn store(&self) -> JsonlStore {
        JsonlStore::new(&self.folder)
    }

    /// Where its judges keep their logs.
    pub(crate) fn judges_folder(&self) -> PathBuf {
        self.folder.join("judges")
    }

    /// What all its judges have cost, in any run and whether or not they came to a verdict.
    pub(crate) async fn spent_on_judges(&self) -> Result<f64, SessionError> {
        let store = JsonlStore::new(self.judges_folder());
        let mut cost = 0.0;
        let mut judges = store.list();
        while let Some(judge) = judges.try_next().await? {
            cost += load(&store, &judge.id).await?.spent().cost;
        }
        Ok(cost)
    }

    /// Its session and what that folds to, if an earlier run began it.
    pub(crate) async fn find(&self) -> Result<Option<(SessionId, State)>, BoxError> {
        let store = self.store();
        let Some(summary) = store.find(&SessionQuery::new()).await?.sessions.pop() else {
            return Ok(None);
        };
        let records = read(&store, &summary.id).await?;
        if records.iter().any(|record| self.is_another_prompt(record)) {
            return Err(
                format!("its log has another prompt; delete {}", self.folder.display()).into()
            );
        }
        let state = load(&store, &summary.id).await?;
        Ok(Some((summary.id, state)))
    }

    /// Whether `record` holds the trial's prompt, with other words than its case has now.
    fn is_another_prompt(&self, record: &Record) -> bool {
        let Event::InputQueued(input) = &record.event else { return false };
        input.id == PROMPT_ID && input.content != self.case.prompt
    }

    /// Makes the folder of a trial that has no log yet, and chooses its session's id.
    pub(crate) async fn begin(&self) -> Result<SessionId, BoxError> {
        let from = self.case.workspace.clone();
        let to = self.workspace.clone();
        let copied = tokio::task::spawn_blocking(move || workspace::prepare(from.as_deref(), &to));
        copied.await?.map_err(|error| format!("cannot make its workspace: {error}"))?;
        // Random, since plugins may keep files under a session's id, in a folder that all share.
        let random = getrandom::u64().map_err(|error| error.to_string())?;
        Ok(format!("{random:016x}").parse()?)
    }

    /// Opens the session `id` in `folder` with the parts of `builder`.
    pub(crate) async fn open(
        &self,
        builder: Builder,
        folder: &Path,
        id: &str,
    ) -> Result<Agent, BoxError> {
        let builder = builder.workspace(self.workspace.to_string_lossy());
        Ok(builder.jsonl(folder).session(id).build().await?)
    }

    /// Takes the prompt as far as it goes, from wherever an earlier run left it.
    pub(crate) async fn work(&self, agent: &Agent) -> Result<(), BoxError> {
        agent.send(Input::new(&self.case.prompt).with_id(PROMPT_ID)).await?;
        if !is_final(&agent.status(PROMPT_ID).await?) {
            agent.resume().await?;
        }
        Ok(())
    }
}

/// The status of the prompt in a trial's log, if asking again would change nothing.
pub(crate) fn final_status(state: &State) -> Option<InputStatus> {
    InputStatus::of_last_turn(state).filter(is_final)
}

/// An outage or an interrupt says nothing about the agent, so such a trial goes on.
fn is_final(status: &InputStatus) -> bool {
    match status {
        InputStatus::Stopped { reason, .. } => *reason != EndReason::Interrupted,
        InputStatus::Done { .. } | InputStatus::Suspended { .. } => true,
        _ => false,
    }
}

async fn read(store: &JsonlStore, id: &SessionId) -> Result<Vec<Record>, SessionError> {
    decode(store.read(id, 1), 1).try_collect().await
}

/// The names of the tools that were called in a trial, also by subagents at any depth.
pub(crate) fn tools_called(logs: &Recording) -> Vec<String> {
    let mut names = Vec::new();
    for record in logs.records().iter().chain(logs.subagents().flatten()) {
        if let Event::ToolCalled(call) = &record.event {
            names.push(call.name.clone());
        }
    }
    names
}
