//! The sender's side: someone who asks for payments, decides on the large ones, and sends events.

use crate::payer;
use anyhow::{Result, bail};
use minidsh_session_api::{EndReason, SessionId, SessionStatus, Summary};
use minidsh_session_postgres::PostgresStore;
use minidsh_temporal::{Client, Command, Rest, minidsh_host};
use std::time::Duration;

/// Sessions take turns with these. So one in five waits for a decision, one for a timer, and one for
/// an outside event.
pub(crate) const PROMPTS: [&str; 5] =
    [payer::CAREFUL_PROMPT, payer::TIMER_PROMPT, payer::EVENT_PROMPT, "pay", "pay"];
/// One session in this many gets a denial. The other decisions are approvals.
const SESSIONS_PER_DENIAL: usize = 20;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Sends the session's prompt, answers what it asks, and returns when it is done.
pub(crate) async fn see_through(
    client: Client,
    store: PostgresStore,
    id: SessionId,
    number: usize,
) -> Result<()> {
    let prompt = PROMPTS[number % PROMPTS.len()];
    let mut command = Command::prompt(prompt);
    loop {
        // Every command is sent twice, as by a sender that was not sure of the first time.
        client.send(&id, command.clone()).await?;
        let ticket = client.send(&id, command).await?;

        let rest = ticket.wait().await?;
        command = match rest {
            Rest::Ended(EndReason::Done) => return Ok(()),
            Rest::Suspended(calls) if calls.len() == 1 => decide(&calls[0], number),
            Rest::Suspended(_) if prompt == payer::EVENT_PROMPT => {
                minidsh_host::Command::deliver(payer::EVENT_KEY, true).into()
            }
            Rest::Suspended(_) if prompt == payer::TIMER_PROMPT => {
                return until_done(&store, &id).await;
            }
            other => bail!("session {id} came to rest as {other:?}"),
        };
    }
}

/// Only reads, so that nothing but its timer can wake the session.
async fn until_done(store: &PostgresStore, id: &SessionId) -> Result<()> {
    while Summary::read(store, id).await?.status != SessionStatus::Done {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}

fn decide(call: &str, session_number: usize) -> Command {
    if session_number.is_multiple_of(SESSIONS_PER_DENIAL) {
        Command::deny(call, "too much")
    } else {
        Command::approve(call)
    }
}
