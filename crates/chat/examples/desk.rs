//! A chat with an agent of your own, which has a tool that needs approval and a slash command.
//!
//! Its model is scripted. Say anything, twice.

use minidsh::agent_api::front_end::{Action, FrontEndContext, SlashCommand};
use minidsh::prelude::*;
use minidsh_testkit::{ScriptedModel, call, json, say};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    id: u32,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let model = ScriptedModel::new([
        say("Hello. I can **refund** an order."),
        call("refund", json!({"id": 7})),
        say("That is done."),
    ]);
    let refund =
        tool("refund", "Refunds an order", async |Order { id }| Ok(format!("{id} is refunded")));
    let agent = Agent::builder().model(model).tool(refund).ask_before("refund").build().await?;

    let hours = async |_| Ok(Action::Show("We are open from 9 to 5.".to_owned()));
    agent.context().add_command(SlashCommand::new("hours", "show the opening hours", hours));

    minidsh_chat::chat(agent).await?;
    Ok(())
}
