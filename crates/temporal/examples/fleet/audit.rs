//! Holds the logs against the ledger.

use crate::{journal::LEDGER, payer::PAYMENTS};
use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use minidsh_session_api::{EndReason, Event, SessionId, Store, ToolOutcome};
use std::collections::{BTreeMap, HashMap};
use std::{fmt, fs, path::Path};

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) steps: u64,
    records: u64,
    decisions: u64,
    outcomes: BTreeMap<ToolOutcome, u64>,
}

pub(crate) async fn check(store: &dyn Store, ids: &[SessionId], folder: &Path) -> Result<Tally> {
    let ledger = fs::read_to_string(folder.join(LEDGER))?;
    let mut paid = HashMap::<&str, u32>::new();
    ledger.lines().for_each(|payment| *paid.entry(payment).or_default() += 1);
    let twice = Vec::from_iter(paid.iter().filter(|(_, times)| **times > 1).map(|(what, _)| what));
    ensure!(twice.is_empty(), "{} effects are in the ledger twice: {twice:?}", twice.len());

    let mut tally = Tally::default();
    for id in ids {
        check_log(store, id, &paid, &mut tally)
            .await
            .with_context(|| format!("in session {id}"))?;
    }
    ensure!(tally.decisions == ids.len() as u64 / 5, "{} approvals were answered", tally.decisions);
    Ok(tally)
}

async fn check_log(
    store: &dyn Store,
    id: &SessionId,
    paid: &HashMap<&str, u32>,
    tally: &mut Tally,
) -> Result<()> {
    let state = minidsh_session::verify(store, id).await?;
    let turn = state.last_turn().context("there is no turn")?;
    let done = turn.end.as_ref().is_some_and(|end| end.reason == EndReason::Done);
    ensure!(done && turn.number == 1 && state.queue().len() == 0, "it is not one finished turn");
    tally.steps += state.spent().steps;
    tally.records += state.seq();

    let (mut records, mut calls) = (minidsh_session::decode(store.read(id, 1), 1), HashMap::new());
    while let Some(record) = records.try_next().await? {
        match record.event {
            Event::ToolCalled(call) => {
                _ = calls.insert(call.id, format!("{id} {}", call.args["number"]))
            }
            Event::ApprovalDecision(_) => tally.decisions += 1,
            Event::ToolResult(result) => {
                let (outcome, happened) = (result.outcome, paid.contains_key(&*calls[&result.id]));
                let agrees = match outcome {
                    ToolOutcome::Ok => happened,
                    ToolOutcome::Denied => !happened,
                    other => other == ToolOutcome::Unknown,
                };
                ensure!(agrees, "{} is logged as {outcome}; in the ledger: {happened}", result.id);
                *tally.outcomes.entry(outcome).or_default() += 1;
            }
            _ => {}
        }
    }
    ensure!(calls.len() == PAYMENTS, "it has {} calls", calls.len());
    Ok(())
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { steps, records, decisions, outcomes } = self;
        write!(f, "{steps} steps, {records} records, {decisions} decisions; calls:")?;
        outcomes.iter().try_for_each(|(outcome, count)| write!(f, " {count} {outcome}"))
    }
}
