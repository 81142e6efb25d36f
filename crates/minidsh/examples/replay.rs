//! A recorded run as a test. The replay calls no model and runs no tool.

use minidsh::prelude::*;
use minidsh_testkit::{Map, ScriptedModel, call, json, say};

/// The agent under test, which a real program would give a model and a store.
fn support_agent() -> Builder {
    let refund = tool("refund", "Refunds an order", async |_: Map| {
        println!("(the refund is sent)");
        Ok("Sent.")
    });
    Agent::builder().system("You help customers.").tool(refund)
}

// Put `#[tokio::test]` on this, and the path of a log that you have committed in it.
// begin
async fn the_refund_still_goes_as_recorded(log: &std::path::Path) {
    support_agent().replay(log).await.unwrap();
}
// end

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let model = ScriptedModel::new([call("refund", json!({"order": 7})), say("Refunded.")]);
    let recorded =
        support_agent().model(model).jsonl(folder.path()).session("refund").build().await?;
    recorded.run("Refund order 7.").await?;

    let log = folder.path().join("refund.jsonl");
    the_refund_still_goes_as_recorded(&log).await;
    println!("{}", support_agent().system("You help nobody.").replay(&log).await.unwrap_err());
    Ok(())
}
