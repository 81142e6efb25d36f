//! An approval that outlives the process. Run it once to ask, and again to approve.

use minidsh::prelude::*;
use minidsh_testkit::{ScriptedModel, call, json, say};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    order: u32,
}

fn folder() -> std::path::PathBuf {
    std::env::temp_dir().join("minidsh-approval-example")
}

/// Stands in for a real model: it asks for the refund in the first process, and confirms in the second.
fn model() -> ScriptedModel {
    let asked = folder().join("order-7.jsonl").exists();
    ScriptedModel::new([if asked {
        say("Order 7 is refunded.")
    } else {
        call("refund", json!({"order": 7}))
    }])
}

// begin
#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let refund = tool("refund", "Refunds", async |Refund { order }| Ok(format!("Sent {order}.")));
    let agent = Agent::builder().model(model()).tool(refund).ask_before("refund");
    let agent = agent.jsonl(folder()).session("order-7").build().await?;
    let outcome = match agent.waiting().is_empty() {
        true => agent.run("Refund order 7.").await?,
        false => agent.approve_all().await?,
    };
    println!("{outcome}");
    Ok(())
}
// end
