//! A recorded run as a test. The replay calls no model and runs no tool.

use minidsh::prelude::*;
use minidsh_testkit::{Map, ScriptedModel, call, json, say};
use std::path::{Path, PathBuf};

/// The agent under test, which a real program would give a model and a store.
fn support_agent() -> Builder {
    let refund = tool("refund", "Refunds an order", async |_: Map| {
        println!("(the refund is sent)");
        Ok("Sent.")
    });
    Agent::builder().system("You help customers.").tool(refund)
}

/// Runs the agent for real, and returns the path of its log.
async fn record(folder: &Path) -> Result<PathBuf, BoxError> {
    let model = ScriptedModel::new([call("refund", json!({"order": 7})), say("Refunded.")]);
    let agent = support_agent().model(model).jsonl(folder).session("refund").build().await?;
    agent.run("Refund order 7.").await?;
    Ok(folder.join("refund.jsonl"))
}

/// In your own project this is a `#[tokio::test]`, with the path of a log that you have committed.
async fn the_refund_still_goes_as_recorded(log: &Path) {
    support_agent().replay(log).await.unwrap();
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let log = record(folder.path()).await?;

    the_refund_still_goes_as_recorded(&log).await;

    // With another prompt the replay fails, and shows what has changed.
    let changed_agent = support_agent().system("You help nobody.");
    let difference = changed_agent.replay(&log).await.unwrap_err();
    println!("{difference}");
    Ok(())
}
