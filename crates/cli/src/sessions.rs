//! `minidsh sessions`.

use crate::assemble::{App, Opening};
use crate::{Usage, args::Sessions, checkpoints::Checkpoints, home, json, rewind, text, view};
use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt};
use minidsh::prelude::*;
use minidsh::session::decode;
use minidsh::session_api::{Listing, SessionError, SessionId, SessionStart, State, Store};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, io, path::Path};

pub(crate) async fn run(app: &App, command: Sessions) -> Result<()> {
    let store = &*app.store().await?;
    let said = match command {
        Sessions::List { all } => return list(store, all, app.place.json).await,
        Sessions::Show { id } => return show(store, &id, app.place.json).await,
        Sessions::Verify { id } => {
            let state = minidsh::session::verify(store, &id).await?;
            format!("session {id} is whole: {} records\n", state.seq())
        }
        Sessions::Fork { id, turn } => {
            if let Err(damage @ SessionError::Damaged { .. }) =
                minidsh::session::load(store, &id).await
            {
                text::warn(damage);
            }
            format!("{}\n", fork(app, &id, turn).await?)
        }
        Sessions::Rewind { id, turn } => {
            let (agent, workspace) = app
                .open_log(
                    &Opening { id: Some(id.clone()), must_exist: true, ..Opening::default() },
                    |_| {},
                )
                .await?;
            let logged = agent.session().state().config().policy.clone();
            app.equip(
                agent.context(),
                &app.layers(&workspace)?.with_session(logged, true).resolve()?,
                &workspace,
            )?;
            Checkpoints::mount(agent.context(), app.home.checkpoints(&id))?;
            text::plain(&(rewind::rewind(&agent, turn).await?.join("\n") + "\n"))
        }
        Sessions::Export { id, html, .. } => {
            let records: Vec<_> = decode(store.read(&id, 1), 1).try_collect().await?;
            if html {
                minidsh::report::html(&records)?
            } else {
                minidsh::report::markdown(&records)?
            }
        }
        Sessions::Copy { id, to } => {
            let (to, mut said) = (app.home.store(Some(&to)).await?, String::new());
            for id in family(store, id).await? {
                said += &format!(
                    "copied {id}: {} records\n",
                    minidsh::session::copy(store, &*to, &id).await?
                );
            }
            said
        }
        Sessions::Delete { id } => {
            for id in family(store, id).await? {
                store.delete(&id).await?;
                for folder in [app.home.checkpoints(&id), app.home.outputs().join(id.as_str())] {
                    fs::remove_dir_all(folder).or_else(|e| {
                        if e.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(e) }
                    })?;
                }
            }
            String::new()
        }
    };
    Ok(text::print(said)?)
}

/// Forks a session, with its saved files.
pub(crate) async fn fork(app: &App, id: &SessionId, turn: Option<u64>) -> Result<SessionId> {
    let fork = minidsh::session::fork(&*app.store().await?, id, turn).await?;
    for saved in fs::read_dir(app.home.checkpoints(id)).into_iter().flatten() {
        let (saved, folder) = (saved?, app.home.checkpoints(&fork));
        home::create_private(&folder)?;
        fs::hard_link(saved.path(), folder.join(saved.file_name()))?;
    }
    Ok(fork)
}

/// What the first few records of a log say.
#[derive(Default)]
pub(crate) struct Head {
    pub(crate) start: Option<SessionStart>,
    prompt: String,
}

pub(crate) async fn head(store: &dyn Store, id: &SessionId) -> Result<Head, SessionError> {
    let (mut head, mut records) = (Head::default(), decode(store.read(id, 1), 1).take(4));
    while let Some(record) = records.try_next().await? {
        match record.event {
            Event::SessionStart(start) => head.start = Some(start),
            Event::InputQueued(input) => return Ok(Head { prompt: input.content, ..head }),
            _ => {}
        }
    }
    Ok(head)
}

async fn newest_first(store: &dyn Store) -> Result<Vec<Listing>> {
    let mut all: Vec<Listing> = store.list().try_collect().await?;
    all.sort_by(|a, b| (b.modified, &a.id).cmp(&(a.modified, &b.id)));
    Ok(all)
}

pub(crate) async fn latest_in(store: &dyn Store, folder: &Path) -> Result<SessionId> {
    for Listing { id, .. } in newest_first(store).await? {
        let head = head(store, &id).await.unwrap_or_default();
        let here = head.start.is_some_and(|start| {
            start.parent.is_none() && start.workspace.as_deref() == folder.to_str()
        });
        if here && !head.prompt.is_empty() {
            return Ok(id);
        }
    }
    Err(Usage(format!("there is no session of {} to continue", folder.display())).into())
}

/// A session, and then its subagents, whose ids begin with their parent's `uid`.
async fn family(store: &dyn Store, id: SessionId) -> Result<Vec<SessionId>> {
    let (all, mut family, mut searched) = (newest_first(store).await?, vec![id], 0);
    while let Some(member) = family.get(searched).cloned() {
        if let Some(start) = head(store, &member).await.unwrap_or_default().start {
            let own = format!("{}-call_", start.uid);
            let children = all
                .iter()
                .map(|listing| &listing.id)
                .filter(|id| id.as_str().starts_with(&own) && !family.contains(id));
            family.extend(Vec::from_iter(children.cloned()));
        }
        searched += 1;
    }
    Ok(family)
}

async fn list(store: &dyn Store, all: bool, as_json: bool) -> Result<()> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
    for Listing { id, modified, .. } in newest_first(store).await? {
        let head = head(store, &id).await;
        let (error, Head { start, prompt }) =
            (head.as_ref().err().map(ToString::to_string), head.unwrap_or_default());
        let (workspace, parent) =
            start.map(|start| (start.workspace, start.parent)).unwrap_or_default();
        if parent.is_some() && !all {
            continue;
        }
        if as_json {
            let (id, prompt) = (id.as_str(), text::brief(&prompt, 200));
            json::line(
                &serde_json::json!({"id": id, "modified": modified, "workspace": workspace, "parent": parent, "prompt": prompt, "error": error}),
            )?;
            continue;
        }
        let age = match now.saturating_sub(modified / 1000) {
            seconds @ ..3600 => format!("{}m", seconds / 60),
            seconds @ ..172_800 => format!("{}h", seconds / 3600),
            seconds => format!("{}d", seconds / 86_400),
        };
        let about = error.unwrap_or_else(|| {
            format!("{}  {}", workspace.unwrap_or_default(), text::brief(&prompt, 60))
        });
        text::print(format!("{id:<12} {age:>4} ago  {}\n", text::brief(&about, 200)))?;
    }
    Ok(())
}

async fn show(store: &dyn Store, id: &SessionId, as_json: bool) -> Result<()> {
    let (mut state, mut records) = (State::default(), decode(store.read(id, 1), 1));
    while let Some(record) = records.try_next().await? {
        state.apply(&record)?;
        match as_json {
            true => json::line(&serde_json::json!(record))?,
            false => describe(&state, &record.event)
                .into_iter()
                .try_for_each(|line| text::print(text::plain(&line) + "\n"))?,
        }
    }
    let mut end = Vec::from_iter(state.queue().map(|input| format!("queued: {}", input.content)));
    end.extend(
        state
            .waiting()
            .iter()
            .map(|ask| format!("waiting for approval of {}: {} {}", ask.id, ask.name, ask.args)),
    );
    end.push(view::usage(&state));
    Ok(if as_json { Ok(()) } else { text::print(text::plain(&format!("\n{}\n", end.join("\n")))) }?)
}

fn describe(state: &State, event: &Event) -> Option<String> {
    Some(match event {
        Event::SessionStart(start) => {
            format!("session {} in {}", start.id, start.workspace.as_deref().unwrap_or("no folder"))
        }
        Event::TurnStart(start) => format!(
            "\nturn {}{}",
            state.turn()?.number,
            if start.resumes.is_some() { ", resumed" } else { "" }
        ),
        Event::UserMessage(said) => format!("{}: {}", said.source, said.content),
        Event::AssistantMessage(said) if !said.content.trim().is_empty() => {
            format!("assistant: {}", said.content)
        }
        Event::ToolCalled(call) => {
            format!("  {} {} {}", call.id, call.name, view::gist(&call.args))
        }
        Event::ApprovalDecision(answer) => {
            format!("  {} {}", answer.id, if answer.approved { "approved" } else { "not approved" })
        }
        Event::ToolResult(result) => {
            format!("  {} {}: {}", result.id, result.outcome, text::brief(&result.result, 100))
        }
        Event::RequestError(failed) => format!("error: {}", failed.error),
        Event::SurfaceReplace(_) => "(the conversation was shortened)".into(),
        Event::SessionRewind(rewind) => format!("(rewound to record {})", rewind.to),
        Event::SessionRepair(repair) => format!("(repaired: {})", repair.detail),
        Event::TurnEnd(end) if end.reason != EndReason::Done => format!("({})", end.reason),
        _ => return None,
    })
}

/// A line for each turn, with its prompt.
pub(crate) fn turns(records: &[Record]) -> Result<String> {
    let mut lines = String::new();
    State::fold(records, |state, record| {
        if let (Event::UserMessage(said), Some(turn)) =
            (&record.event, state.turn().filter(|turn| !turn.has_input))
        {
            lines += &format!("{:>3}  {}\n", turn.number, text::brief(&said.content, 70));
        }
    })?;
    Ok(lines)
}
