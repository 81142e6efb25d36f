//! An approval that changes the call: the model asks to refund 900 cents, and a person allows 500.

use minidsh::prelude::*;
use minidsh_testkit::{ScriptedModel, call, json, say, transcript};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    cents: u32,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let model =
        ScriptedModel::new([call("refund", json!({"cents": 900})), say("You get 500 back.")]);
    let refund = tool("refund", "Refunds", async |Refund { cents }| Ok(format!("Sent {cents}.")));
    let agent = Agent::builder().model(model).tool(refund).ask_before("refund").build().await?;
    agent.run("Refund my order.").await?;

    let approval = ApprovalDecision::new(&agent.waiting()[0].id, true).by(json!("manager-1"));
    agent.decide_edited(approval, json!({"cents": 500})).await?;
    agent.advance().await?;

    println!("{}", transcript(agent.session()));
    Ok(())
}
