//! A guardrail on what the model says, and a replay that notices when it is gone.

use minidsh::agent_api::ReplyVerdict;
use minidsh::prelude::*;
use minidsh_testkit::{ScriptedModel, say};

fn guardrail(reply: &str) -> ReplyVerdict {
    if reply.contains("guarantee") {
        ReplyVerdict::SendBack("Promise nothing.".into())
    } else if reply.contains("4242") {
        ReplyVerdict::Replace(reply.replace("4242", "****"))
    } else {
        ReplyVerdict::Accept
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let logs = tempfile::tempdir()?;
    let model = ScriptedModel::new([say("I guarantee a refund."), say("Card 4242 may get one.")]);
    let builder = Agent::builder().model(model).check_replies(guardrail);
    let agent = builder.jsonl(logs.path()).session("s").build().await?;
    println!("{}", agent.run("Do I get my money back?").await?);
    agent.close().await;

    let log = logs.path().join("s.jsonl");
    Agent::builder().check_replies(guardrail).replay(&log).await?;
    if let Err(difference) = Agent::builder().replay(&log).await {
        println!("Without the guardrail, {difference}");
    }
    Ok(())
}
