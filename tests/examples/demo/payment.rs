//! A real process is killed between making a payment and logging its result.

use crate::layout;
use minidsh::prelude::*;
use minidsh::replay::ReplayError;
use minidsh_testkit::{ScriptedModel, call, json, say, transcript};
use schemars::JsonSchema;
use serde::Deserialize;
use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

const PROMPT: &str = "You pay invoices.\nNever pay one twice.";
const CHANGED_PROMPT: &str = "You pay invoices.\nIf in doubt, pay again.";
const SESSION: &str = "invoices";

/// What the child prints once the money has left.
const PAID: &str = "paid";

#[derive(Deserialize, JsonSchema)]
struct Payment {
    invoice: u32,
    euros: u32,
}

/// The agent, as both processes and the replay build it. Its bank is a file in `folder`.
fn accountant(folder: &Path) -> Builder {
    let pay = tool_with(ledger(folder), "pay", "Pays an invoice", pay);
    let statement = tool_with(ledger(folder), "statement", "Lists the payments", statement);
    Agent::builder().system(PROMPT).tool(pay).tool(statement.read_only())
}

async fn pay(ledger: PathBuf, payment: Payment, _: Call) -> Result<&'static str, BoxError> {
    let mut ledger = OpenOptions::new().create(true).append(true).open(ledger)?;
    writeln!(ledger, "invoice {}: {} euros", payment.invoice, payment.euros)?;
    println!("{PAID}");
    // The bank is slow to confirm, and that is when the process dies.
    tokio::time::sleep(Duration::from_secs(60)).await;
    Ok("confirmed")
}

async fn statement(ledger: PathBuf, _: (), _: Call) -> Result<String, BoxError> {
    Ok(fs::read_to_string(ledger)?)
}

fn ledger(folder: &Path) -> PathBuf {
    folder.join("ledger.txt")
}

/// All that the child process does.
pub(crate) async fn pay_until_killed(folder: &Path) -> Result<(), BoxError> {
    let model = ScriptedModel::new([call("pay", json!({"invoice": 7, "euros": 120}))]);
    let agent = accountant(folder).model(model).jsonl(folder).session(SESSION).build().await?;
    agent.run("Pay invoice 7.").await?;
    Err("the child was not killed".into())
}

pub(crate) async fn kill_and_resume(folder: &Path) -> Result<(), BoxError> {
    kill_a_paying_child(folder)?;

    let model = ScriptedModel::new([call("statement", json!({})), say("Invoice 7 is paid.")]);
    let agent = accountant(folder).model(model).jsonl(folder).session(SESSION).build().await?;
    let found = transcript(agent.session());
    layout::text("A child process has sent the money, and gets SIGKILL. Its log says:\n");
    layout::quote(&found);

    agent.resume().await?;
    layout::text("\nAnother process opens that log and resumes:\n");
    layout::quote(&transcript(agent.session()));
    agent.close().await;
    println!();
    expect_one_payment(folder)
}

fn kill_a_paying_child(folder: &Path) -> Result<(), BoxError> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command.arg(folder).stdout(Stdio::piped()).spawn()?;
    let output = child.stdout.take().ok_or("the child has no output")?;
    let mut first_line = String::new();
    BufReader::new(output).read_line(&mut first_line)?;
    child.kill()?;
    child.wait()?;
    if first_line.trim_end() != PAID {
        return Err("the child ended before it had paid".into());
    }
    Ok(())
}

pub(crate) async fn replay(folder: &Path) -> Result<(), BoxError> {
    let log = folder.join(format!("{SESSION}.jsonl"));

    let replayed = accountant(folder).replay(&log).await?;
    layout::text(&format!("Against the same agent it passes: {:?}", replayed.answers));

    let changed = accountant(folder).system(CHANGED_PROMPT);
    let difference = match changed.replay(&log).await {
        Err(difference @ ReplayError::Diverged(_)) => difference,
        Err(other) => return Err(other.into()),
        Ok(_) => return Err("the replay did not notice the changed prompt".into()),
    };
    layout::text("After someone has changed the prompt, it fails:\n");
    layout::quote(&difference.to_string());
    println!();
    expect_one_payment(folder)
}

fn expect_one_payment(folder: &Path) -> Result<(), BoxError> {
    let payments = fs::read_to_string(ledger(folder))?.lines().count();
    layout::text(&format!("Payments in the bank's ledger: {payments}"));
    if payments != 1 {
        return Err("there should be exactly one".into());
    }
    Ok(())
}
