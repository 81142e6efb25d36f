//! An approval that outlives the process. Run it once to ask, and again to approve.

use minidsh::prelude::*;
use minidsh_testkit::{ScriptedModel, call, json, say};
use std::path::Path;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    order: u32,
}

/// Stands in for a real model: it asks for the refund in the first process, and confirms it in the
/// second.
fn model(log_folder: &Path) -> ScriptedModel {
    let has_asked = log_folder.join("order-7.jsonl").exists();
    if has_asked {
        ScriptedModel::new([say("Order 7 is refunded.")])
    } else {
        ScriptedModel::new([call("refund", json!({"order": 7}))])
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let log_folder = std::env::temp_dir().join("minidsh-approval-example");
    let refund = tool("refund", "Refunds", async |Refund { order }| Ok(format!("Sent {order}.")));

    // Both processes build the same agent. The second finds the first one's log under this id.
    let agent = Agent::builder()
        .model(model(&log_folder))
        .tool(refund)
        .ask_before("refund")
        .jsonl(&log_folder)
        .session("order-7")
        .build()
        .await?;

    let outcome = if agent.waiting().is_empty() {
        agent.run("Refund order 7.").await?
    } else {
        agent.approve_all().await?
    };
    println!("{outcome}");
    Ok(())
}
