//! Going back to the end of a turn, in the conversation and in the files.
//!
//! The rewind is logged first and its end last. Restoring is safe to repeat, so whoever opens the
//! session after a crash in between finishes it.

use crate::checkpoints::{CHANGE, Change, Checkpoints};
use crate::text::sha256;
use anyhow::Result;
use futures_util::TryStreamExt;
use minidsh::fs_api::FileSystem;
use minidsh::prelude::*;
use minidsh::session_api::{Custom, SessionError, SessionRewind, State, TurnCancel, USER};
use std::collections::BTreeMap;

const FINISHED: &str = "file/rewound";

/// Returns what to tell the user.
pub(crate) async fn rewind(agent: &Agent, turn: u64) -> Result<Vec<String>> {
    let session = agent.session();
    let (mut to, mut state, mut records) =
        ((turn == 0).then_some(1), State::default(), session.read(1));
    while let Some(record) = records.try_next().await? {
        if matches!(record.event, Event::TurnEnd(_))
            && state.turn().is_some_and(|open| open.number == turn)
        {
            to = Some(record.seq);
        }
        state.apply(&record)?;
    }
    let to = to.ok_or(SessionError::NoSuchTurn(turn))?;
    if state.turn().is_some() {
        session.append(TurnCancel::new(USER, EndReason::Interrupted)).await?;
        agent.advance().await?;
    }
    session.append(SessionRewind::new(to)).await?;
    let mut said = finish(agent).await?;
    said.push(format!(
        "Back at the end of turn {turn}. What shell commands and MCP tools did is not undone."
    ));
    Ok(said)
}

/// Restores the files, if the last rewind has not.
pub(crate) async fn finish(agent: &Agent) -> Result<Vec<String>> {
    let (session, state) = (agent.session(), agent.session().state());
    // A rewind leaves its turn with no beginning, which spares every other session this reading.
    if state.last_turn().is_none_or(|turn| turn.began > 0) {
        return Ok(Vec::new());
    }
    let (mut changes, mut unfinished, mut records) = (Vec::new(), None, session.read(1));
    while let Some(record) = records.try_next().await? {
        match record.event {
            Event::Custom(fact) if fact.name == CHANGE => {
                changes.push((record.seq, serde_json::from_value::<Change>(fact.data)?))
            }
            Event::Custom(fact) if fact.name == FINISHED => unfinished = None,
            Event::SessionRewind(rewind) => unfinished = Some(rewind.to),
            _ => {}
        }
    }
    let Some(to) = unfinished else { return Ok(Vec::new()) };
    let mut by_file = BTreeMap::<_, Vec<&Change>>::new();
    changes
        .iter()
        .filter(|(seq, _)| *seq > to)
        .for_each(|(_, change)| by_file.entry(&change.path).or_default().push(change));

    let (files, mut said) = (agent.context().get::<Checkpoints>()?, Vec::new());
    for (path, changes) in by_file {
        let name = path.strip_prefix(files.workspace()).unwrap_or(path).display();
        match restore(&files, &changes).await {
            Ok(done) => said.extend(done.map(|done| format!("{done} {name}"))),
            Err(why) => said.push(format!("left {name} alone: {why}")),
        }
    }
    session.append(Custom::new(FINISHED, serde_json::json!({"to": to}))).await?;
    Ok(said)
}

/// Undoes `changes`, all of one file. Says what it did, unless the file was right already.
async fn restore(files: &Checkpoints, changes: &[&Change]) -> Result<Option<&'static str>> {
    let (first, last) = (changes[0], changes[changes.len() - 1]);
    let now = files.current(&first.path).await?.as_deref().map(sha256);
    // A change is logged before it is made, so a crash may have left either side of it.
    let follows =
        |hash: &Option<String>, change: &Change| *hash == change.after || *hash == change.before;
    if now == first.before {
        return Ok(None);
    }
    if !follows(&now, last) || !changes.windows(2).all(|pair| follows(&pair[1].before, pair[0])) {
        anyhow::bail!("something other than the file tools has changed it since");
    }
    let Some(hash) = &first.before else {
        return Ok(files.remove(&first.path).await.map(|()| Some("removed"))?);
    };
    let bytes =
        files.saved(hash).ok_or_else(|| anyhow::anyhow!("its earlier bytes were not saved"))?;
    Ok(files.write(&first.path, &bytes).await.map(|()| Some("restored"))?)
}
