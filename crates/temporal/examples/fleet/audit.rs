//! Holds the logs against the ledger.

use crate::journal;
use crate::payer::{PAYMENTS, WAIT_TOOL};
use crate::user::PROMPTS;
use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use minidsh_session_api::{EndReason, Event, SessionId, State, Store, ToolOutcome};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::Path;

/// What the audited logs hold, in all.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) steps: u64,
    records: u64,
    decisions: usize,
    timers: usize,
    events: usize,
    outcomes: BTreeMap<ToolOutcome, u64>,
}

/// Fails unless every session finished, nothing was paid twice, and the logs agree with the ledger.
pub(crate) async fn check(store: &dyn Store, ids: &[SessionId], folder: &Path) -> Result<Tally> {
    let ledger = journal::read_ledger(folder)?;
    let mut paid = HashSet::new();
    let mut paid_twice = BTreeSet::new();
    for payment in ledger.lines() {
        if !paid.insert(payment) {
            paid_twice.insert(payment);
        }
    }
    let twice: Vec<&str> = paid_twice.into_iter().collect();
    ensure!(twice.is_empty(), "{} effects are in the ledger twice: {twice:?}", twice.len());

    let mut tally = Tally::default();
    for id in ids {
        let checked = check_log(store, id, &paid, &mut tally).await;
        checked.with_context(|| format!("in session {id}"))?;
    }
    let of_each_kind = ids.len() / PROMPTS.len();
    ensure!(tally.decisions == of_each_kind, "{} approvals were answered", tally.decisions);
    ensure!(tally.timers == of_each_kind, "{} timers fired", tally.timers);
    ensure!(tally.events == of_each_kind, "{} events were delivered", tally.events);
    Ok(tally)
}

async fn check_log(
    store: &dyn Store,
    id: &SessionId,
    paid: &HashSet<&str>,
    tally: &mut Tally,
) -> Result<()> {
    let state = minidsh_session::verify(store, id).await?;
    check_finished(&state)?;
    tally.steps += state.spent().steps;
    tally.records += state.seq();

    let mut payment_of_call = HashMap::new();
    let mut records = minidsh_session::decode(store.read(id, 1), 1);
    while let Some(record) = records.try_next().await? {
        match record.event {
            Event::ToolCalled(call) if call.name != WAIT_TOOL => {
                payment_of_call.insert(call.id, journal::payment(id, &call.args["number"]));
            }
            Event::ApprovalDecision(_) => tally.decisions += 1,
            Event::WaitDelivery(delivery) if delivery.timed_out => tally.timers += 1,
            Event::WaitDelivery(_) => tally.events += 1,
            Event::ToolResult(result) if payment_of_call.contains_key(&result.id) => {
                let outcome = result.outcome;
                let was_paid = paid.contains(payment_of_call[&result.id].as_str());
                ensure!(
                    agrees_with_ledger(outcome, was_paid),
                    "{} is logged as {outcome}; in the ledger: {was_paid}",
                    result.id
                );
                *tally.outcomes.entry(outcome).or_default() += 1;
            }
            _ => {}
        }
    }
    ensure!(payment_of_call.len() == PAYMENTS, "it has {} calls", payment_of_call.len());
    Ok(())
}

fn check_finished(state: &State) -> Result<()> {
    let turn = state.last_turn().context("there is no turn")?;
    let is_done = turn.end.as_ref().is_some_and(|end| end.reason == EndReason::Done);
    // The prompt was sent twice. A second turn, run or queued, would mean that it counted twice.
    let is_only_turn = turn.number == 1 && state.queue().len() == 0;
    ensure!(is_done && is_only_turn, "it is not one finished turn");
    Ok(())
}

fn agrees_with_ledger(outcome: ToolOutcome, was_paid: bool) -> bool {
    match outcome {
        ToolOutcome::Ok => was_paid,
        ToolOutcome::Denied => !was_paid,
        // A fault struck during the call, and the log claims nothing.
        ToolOutcome::Unknown => true,
        _ => false,
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { steps, records, decisions, timers, events, outcomes } = self;
        write!(f, "{steps} steps, {records} records, {decisions} decisions, ")?;
        write!(f, "{timers} timers, {events} events; payments:")?;
        for (outcome, count) in outcomes {
            write!(f, " {count} {outcome}")?;
        }
        Ok(())
    }
}
