//! Giving the model a skill again, once a compaction has replaced it. The text comes from the log.

use minidsh_agent_api::session_api::{
    Cacheable, Event, Projection, Record, SessionContext, ToolOutcome, UserMessage,
};
use minidsh_agent_api::{AgentError, is_in_sight, remind, room_for_reminders};
use minidsh_context::Context;
use minidsh_tools_api::meta;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub(crate) const FILE_NAME: &str = "SKILL.md";

/// It begins a message that holds a skill. The path follows.
pub(crate) const HEADING: &str = "Follow the skill in ";

const SOURCE: &str = "skills";

/// Without skills it serves only a replay, whose recording may have had some.
pub(crate) fn mount(ctx: &Context, has_skills: bool) {
    let is_own =
        |event: &Event| matches!(event, Event::UserMessage(message) if message.source == SOURCE);
    remind(ctx, is_own, move |agent| async move {
        if has_skills { missing(&agent).await } else { Ok(Vec::new()) }
    });
}

async fn missing(agent: &Context) -> Result<Vec<Event>, AgentError> {
    let session = agent.session()?;
    let in_use = session.project(InUse::if_compacted).await?;
    let state = session.state();

    let mut room = room_for_reminders(&state);
    let mut messages = Vec::new();
    for Use { path, text, .. } in
        in_use.iter().rev().filter(|used| !is_in_sight(&state, &used.text))
    {
        let reminder = match room.checked_sub(text.len()) {
            Some(left) => {
                room = left;
                format!("You were given this skill earlier, from {path}:\n\n{text}")
            }
            None => format!("You were using the skill in {path}. Read it again if you need it."),
        };
        if !is_in_sight(&state, &reminder) {
            messages.push(UserMessage::new(reminder, SOURCE).into());
        }
    }
    Ok(messages)
}

#[derive(Default, Serialize, Deserialize)]
struct InUse {
    /// The latest of each skill, in order.
    uses: Vec<Use>,
    was_compacted: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Use {
    seq: u64,
    path: String,
    /// As the model was shown it.
    text: String,
}

impl InUse {
    fn if_compacted(&self) -> Vec<Use> {
        if self.was_compacted { self.uses.clone() } else { Vec::new() }
    }

    fn add(&mut self, seq: u64, path: &str, text: &str) {
        self.uses.retain(|earlier| earlier.path != path);
        self.uses.push(Use { seq, path: path.to_owned(), text: text.to_owned() });
    }
}

impl Projection for InUse {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            // A result with a diff is that of a change to the file.
            Event::ToolResult(result)
                if result.outcome == ToolOutcome::Ok && !result.meta.contains_key(meta::DIFF) =>
            {
                let path =
                    result.meta.get(meta::PATH).and_then(|path| path.as_str()).unwrap_or_default();
                if Path::new(path)
                    .file_name()
                    .is_some_and(|name| name.eq_ignore_ascii_case(FILE_NAME))
                {
                    self.add(record.seq, path, &result.result);
                }
            }
            Event::UserMessage(message) => {
                let called =
                    message.content.strip_prefix(HEADING).and_then(|rest| rest.split_once(":\n"));
                if let Some((path, _)) = called {
                    self.add(record.seq, path, &message.content);
                }
            }
            Event::SurfaceReplace(_) => self.was_compacted = true,
            Event::SessionRewind(rewind) => self.uses.retain(|used| used.seq <= rewind.to),
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}
