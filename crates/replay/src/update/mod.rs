//! Updating a recording like a snapshot: what still holds is kept, and only the rest is paid for.

mod files;
mod user;

use crate::error::{Divergence, ReplayError};
use crate::player::lock;
use crate::{Recording, compare};
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::Context;
use minidsh_session_api::{Event, FORMAT, Record, SessionId, SessionStart, State, Store};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use user::{User, prompts_in};

/// A recording that is out of date or missing, and what it takes to make it right.
///
/// [`run`](Self::run) asks the real model, and **really runs tools**.
#[derive(Debug)]
pub struct Update {
    path: PathBuf,
    old: Option<Recording>,
    /// How many of its records are kept.
    kept: usize,
    divergence: Option<Divergence>,
    user: User,
}

/// A recording that was written.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Updated {
    /// A unified diff of the conversation, from the old recording to the new.
    pub diff: String,
    /// What the user had done after the first difference and was not done again, such as a cancel.
    pub left_out: Vec<String>,
}

impl Recording {
    /// Replays this file against `ctx`, and gives the update that it needs, or none if it passes.
    ///
    /// With `prompts`, those are what the user is to have said, and a recording of others is out of
    /// date too. Without, the recorded ones are sent again.
    ///
    /// # Errors
    ///
    /// [`ReplayError::NoFile`] if it was not read from a file, and those of [`replay`](Self::replay)
    /// that are no difference.
    pub async fn plan_update(
        &self,
        ctx: &Context,
        prompts: Option<&[String]>,
    ) -> Result<Option<Update>, ReplayError> {
        let path = self.path().ok_or(ReplayError::NoFile)?.to_owned();
        let records = self.records();
        let player = self.play(ctx).await?;
        let mut divergence = player.divergence();

        let mut kept = records.len();
        if divergence.is_some() || !self.is_whole()? {
            let tape = player.root.get().and_then(|root| player.tape(root.id()));
            kept = last_safe_cut(records, tape.map_or(1, |tape| lock(&tape).reached()));
        }
        if let Some(prompts) = prompts
            && let Some((before, difference)) = first_other_prompt(records, prompts)
        {
            kept = kept.min(last_safe_cut(records, before));
            divergence.get_or_insert(difference);
        }
        if divergence.is_none() && self.is_whole()? {
            return Ok(None);
        }

        let mut user = User::after(self, kept)?;
        if let Some(prompts) = prompts {
            user.replace_prompts(&prompts[prompts_in(&records[..kept]).count()..]);
        }
        Ok(Some(Update { path, old: Some(self.clone()), kept, divergence, user }))
    }
}

impl Update {
    /// Makes the missing recording `path`, of a user who says `prompts` in turn.
    pub fn of_missing(path: impl Into<PathBuf>, prompts: &[String]) -> Update {
        let mut user = User::default();
        user.replace_prompts(prompts);
        Update { path: path.into(), old: None, kept: 0, divergence: None, user }
    }

    /// Where the recording first differs. None if it is missing, or only unfinished.
    pub fn divergence(&self) -> Option<&Divergence> {
        self.divergence.as_ref()
    }

    /// Goes on live from the first difference, and replaces the file, whole or not at all.
    ///
    /// `open` makes today's agent, with a real model, for the given session of the given store. It
    /// gets the recorded inputs. A recorded decision is given again only to a call of the same tool
    /// with the same arguments, and a delivery only to the same key or question. `workspace` is the
    /// folder that the new log is to name.
    ///
    /// # Errors
    ///
    /// [`ReplayError::NeedsAnswer`] if the agent waits for something that the recording does not
    /// have, and [`ReplayError::Agent`] if it fails, as when the model does. The file is then as it was.
    pub async fn run<A: Into<Agent>>(
        mut self,
        workspace: Option<&Path>,
        open: impl AsyncFnOnce(Arc<dyn Store>, SessionId) -> Result<A, AgentError>,
    ) -> Result<Updated, ReplayError> {
        let old_records = self.old.as_ref().map_or(&[][..], Recording::records);
        let (id, start) = new_start(workspace)?;
        let mut seed = vec![start];
        seed.extend(old_records.iter().take(self.kept).skip(1).cloned());

        let staging = files::Staging::beside(&self.path, &id, &seed).await?;
        let agent: Agent = open(staging.store(), id).await?.into();
        let played = self.user.play(&agent).await;
        agent.close().await;
        played?;

        let old_state = State::fold(old_records, |_, _| {})?;
        let diff = compare::diff(&transcript(&old_state), &transcript(&agent.session().state()));
        staging.replace(&self.path, self.old.as_ref()).await?;
        Ok(Updated { diff, left_out: self.user.into_left_out() })
    }
}

/// A new `uid`, since the calls that follow are new ones, and must not get the old idempotency keys.
fn new_start(workspace: Option<&Path>) -> Result<(SessionId, Record), ReplayError> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(|error| AgentError::Plugin(error.to_string().into()))?;
    let uid = format!("{:032x}", u128::from_le_bytes(random));
    let id: SessionId = uid[uid.len() - 12..].parse()?;
    let workspace = workspace.map(|folder| folder.to_string_lossy().into_owned());
    let start = SessionStart::new(FORMAT, id.as_str(), uid).workspace(workspace);
    let time = minidsh_session_api::current_time(&minidsh_context::Scope::new());
    Ok((id, Record::new(1, time, start)))
}

/// How many records to keep of a log that is right for its first `reached`: up to a point from which
/// the loop goes on with nothing half done. A reply is kept with its calls, and without their runs.
fn last_safe_cut(records: &[Record], reached: usize) -> usize {
    let is_safe = |record: &Record| {
        matches!(
            record.event,
            Event::SessionStart(_)
                | Event::SessionRewind(_)
                | Event::TurnStart(_)
                | Event::AssistantMessage(_)
                | Event::StepEnd(_)
                | Event::TurnEnd(_)
        )
    };
    let cut = records[..reached].iter().rposition(is_safe).map_or(1, |index| index + 1);
    let is_call = |record: &&Record| matches!(record.event, Event::ToolCalled(_));
    cut + records[cut..].iter().take_while(is_call).count()
}

/// Where the recorded prompts first differ from `wanted`: after how many records, and how.
fn first_other_prompt(records: &[Record], wanted: &[String]) -> Option<(usize, Divergence)> {
    let recorded: Vec<(u64, &str)> = prompts_in(records).collect();
    let alike = recorded.iter().zip(wanted).take_while(|((_, old), new)| old == new).count();
    if alike == recorded.len() && alike == wanted.len() {
        return None;
    }
    let before = recorded.get(alike).map_or(records.len(), |(seq, _)| *seq as usize - 1);
    let old = recorded.get(alike).map_or("(none)", |(_, text)| text);
    let new = wanted.get(alike).map_or("(none)", String::as_str);
    let state = State::fold(&records[..before], |_, _| {}).unwrap_or_default();
    let divergence = Divergence {
        session: state.start().map(|start| start.id.clone()).unwrap_or_default(),
        step: state.spent().steps + 1,
        what: format!("prompt {}", alike + 1),
        diff: compare::diff(old, new),
    };
    Some((before, divergence))
}

fn transcript(state: &State) -> String {
    let messages = state.derive_messages();
    let shown = (0..messages.len()).map(|index| compare::show_message(messages.get(index)));
    shown.collect::<Vec<_>>().join("\n")
}
