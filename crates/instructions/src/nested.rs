//! The files of instructions below the workspace.

use crate::file::InstructionFile;
use crate::text::TextError;
use minidsh_agent_api::eventbus::EventBus;
use minidsh_agent_api::session_api::{
    Cacheable, Event, Projection, Record, SessionContext, UserMessage,
};
use minidsh_agent_api::{AgentError, Notice, is_in_sight, remind, room_for_reminders};
use minidsh_context::{Context, Plugin};
use minidsh_tools_api::meta;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

const SOURCE: &str = "instructions";

/// The plugin that gives the model a folder's `AGENTS.md`, or else its `CLAUDE.md`, as a message, once
/// a tool has read or changed a file below it. The system prompt stays the same.
///
/// Mount it before compaction. It then gives a file again if a summary has replaced it.
#[derive(Debug)]
pub struct NestedInstructions {
    workspace: PathBuf,
    /// The passage of each folder that has been looked at, if it has one.
    passages: Mutex<HashMap<PathBuf, Option<Arc<str>>>>,
}

impl NestedInstructions {
    /// For the folders below `workspace`, which is a resolved path.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        NestedInstructions { workspace: workspace.into(), passages: Mutex::default() }
    }

    async fn missing(&self, agent: &Context) -> Result<Vec<Event>, AgentError> {
        let session = agent.session()?;
        let passages =
            session.project(|visited: &Visited| self.passages_of(visited, agent)).await?;
        if passages.is_empty() {
            return Ok(Vec::new());
        }

        let state = session.state();
        let given = session.project(|visited: &Visited| visited.given.clone()).await?;
        let mut room = room_for_reminders(&state);
        let mut messages = Vec::new();
        for passage in passages {
            let was_given = given.contains(&passage);
            let text = match room.checked_sub(passage.len()) {
                Some(left) => {
                    room = left;
                    passage.to_string()
                }
                None if was_given => pointer_to(&passage),
                None => passage.to_string(),
            };
            if !is_in_sight(&state, &passage) && !is_in_sight(&state, &text) {
                messages.push(UserMessage::new(text, SOURCE).into());
            }
        }
        Ok(messages)
    }

    fn passages_of(&self, visited: &Visited, agent: &Context) -> Vec<Arc<str>> {
        let mut known = self.passages.lock().unwrap_or_else(PoisonError::into_inner);
        let is_below =
            |folder: &&PathBuf| folder.starts_with(&self.workspace) && **folder != self.workspace;
        let mut passages = Vec::new();
        for folder in visited.folders.iter().filter(is_below) {
            if !known.contains_key(folder) {
                let passage = self.read(folder, agent).unwrap_or_else(|error| {
                    agent.emit(&Notice::new(error.to_string()));
                    None
                });
                known.insert(folder.clone(), passage.map(Arc::from));
            }
            passages.extend(known[folder].clone());
        }
        passages
    }

    fn read(&self, folder: &Path, agent: &Context) -> Result<Option<String>, TextError> {
        let Some(file) = InstructionFile::in_folder(folder) else { return Ok(None) };
        if file.leads_out_of(&self.workspace)? {
            let file = file.path.display();
            agent
                .emit(&Notice::new(format!("{file} leads outside the workspace, and is not read")));
            return Ok(None);
        }
        file.passage(&self.workspace)
    }
}

fn pointer_to(passage: &str) -> String {
    let heading = passage.lines().next().unwrap_or_default();
    format!("{heading} they still hold, so read that file again if you need them.")
}

impl Plugin for NestedInstructions {
    fn mount(self, ctx: &Context) {
        let nested = Arc::new(self);
        let is_own = |event: &Event| matches!(event, Event::UserMessage(message) if message.source == SOURCE);
        remind(ctx, is_own, move |agent| {
            let nested = nested.clone();
            async move { nested.missing(&agent).await }
        });
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Visited {
    /// Those of the files that tools have worked on, and all above them. An outer one sorts first.
    folders: BTreeSet<PathBuf>,
    given: HashSet<Arc<str>>,
}

impl Projection for Visited {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::ToolResult(result) => {
                let file = result.meta.get(meta::PATH).and_then(|path| path.as_str());
                for folder in Path::new(file.unwrap_or_default()).ancestors().skip(1) {
                    if !self.folders.insert(folder.to_owned()) {
                        break;
                    }
                }
            }
            Event::UserMessage(message) if message.source == SOURCE => {
                self.given.insert(message.content.as_str().into());
            }
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh::compaction::Compaction;
    use minidsh::{Agent, fs::LocalFs, tools_fs::FileTools};
    use minidsh_testkit::{ScriptedModel, call, json, say};
    use std::fs;

    #[tokio::test]
    async fn a_file_is_given_once_and_again_after_a_summary() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = folder.path().canonicalize().unwrap();
        fs::create_dir_all(workspace.join("web/src")).unwrap();
        fs::write(workspace.join("web/CLAUDE.md"), "\u{feff}Use tabs.\r\n").unwrap();
        fs::write(workspace.join("web/src/f"), "long ".repeat(300)).unwrap();
        let read = || call("read_file", json!({"path": "web/src/f"}));
        let agent = Agent::builder()
            .model(ScriptedModel::new([read(), read(), say("Seen."), say("Summary."), say("Yes.")]))
            .plugin(LocalFs::new(&workspace).unwrap())
            .plugin(FileTools)
            .plugin(NestedInstructions::new(workspace))
            .build()
            .await
            .unwrap();
        let times_given = || {
            let passage = "The project's instructions in web/CLAUDE.md:\n\nUse tabs.";
            agent.session().derive_messages().iter().filter(|seen| seen.content == passage).count()
        };

        agent.run("Look.").await.unwrap();
        assert_eq!(times_given(), 1);
        Compaction::compact_now(agent.context()).await.unwrap();
        assert_eq!(times_given(), 0);
        agent.run("Go on.").await.unwrap();
        assert_eq!(times_given(), 1);
    }
}
