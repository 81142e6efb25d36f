//! The sender's side: someone who asks for payments, and decides on the large ones.

use crate::payer;
use anyhow::{Result, bail};
use minidsh_session_api::{EndReason, SessionId};
use minidsh_temporal::{Client, Command, Rest};

/// One session in this many waits for a decision.
pub(crate) const SESSIONS_PER_DECISION: usize = 5;
/// One session in this many gets a denial. The other decisions are approvals.
const SESSIONS_PER_DENIAL: usize = 20;

/// Sends the session's prompt, answers what it asks, and returns when it is done.
pub(crate) async fn see_through(client: Client, id: SessionId, number: usize) -> Result<()> {
    let needs_decision = number.is_multiple_of(SESSIONS_PER_DECISION);
    let prompt = if needs_decision { payer::CAREFUL_PROMPT } else { "pay" };
    let mut command = Command::prompt(prompt);
    loop {
        // Every command is sent twice, as by a sender that was not sure of the first time.
        client.send(&id, command.clone()).await?;
        let ticket = client.send(&id, command).await?;

        let rest = ticket.wait().await?;
        command = match rest {
            Rest::Ended(EndReason::Done) => return Ok(()),
            Rest::Suspended(calls) if calls.len() == 1 => decide(&calls[0], number),
            other => bail!("session {id} came to rest as {other:?}"),
        };
    }
}

fn decide(call: &str, session_number: usize) -> Command {
    if session_number.is_multiple_of(SESSIONS_PER_DENIAL) {
        Command::deny(call, "too much")
    } else {
        Command::approve(call)
    }
}
