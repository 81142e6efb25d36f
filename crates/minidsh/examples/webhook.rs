//! A tool that waits for a webhook or 24 hours, across restarts. Run it once to place the order, and
//! again to pay for it.

use minidsh::host::{Command, Host, LocalHost};
use minidsh::prelude::*;
use minidsh_testkit::{ScriptedModel, call, json, say};
use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    number: u32,
}

fn await_payment() -> impl Tool {
    let wait = async |(), order: Order, call: Call| {
        let key = format!("paid-{}", order.number);
        match call.wait_for_within::<u32>(&key, DAY)? {
            Some(cents) => Ok(format!("{cents} cents came in.")),
            None => Ok("Nothing was paid within a day.".to_owned()),
        }
    };
    tool_with((), "await_payment", "Waits for a payment", wait).with_effect(Effect::Resumable)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let log_folder = std::env::temp_dir().join("minidsh-webhook-example");
    let has_ordered = log_folder.join("order-7.jsonl").exists();

    // The script stands in for a real model.
    let (reply, command) = if has_ordered {
        (say("Order 7 is paid."), Command::deliver("paid-7", 1999).with_id("bank-event-1"))
    } else {
        (call("await_payment", json!({"number": 7})), Command::prompt("Tell me when 7 is paid."))
    };
    let agent = Agent::builder().model(ScriptedModel::new([reply])).tool(await_payment());
    let host = LocalHost::start(agent.jsonl(log_folder).into_scope()?).await?;

    println!("{}", host.run("order-7", command).await?);
    host.shutdown(Duration::from_secs(5)).await;
    Ok(())
}
