//! A closure around every tool call, and a projection of one's own over the log.

use minidsh::{prelude::*, session_api::Projection};
use minidsh_testkit::{Map, ScriptedModel, call, json, say};
use std::{collections::BTreeMap, time::Instant};

/// How often each tool was asked for. Each append keeps it up to date.
#[derive(Default)]
struct Popularity(BTreeMap<String, u32>);

impl Projection for Popularity {
    fn apply(&mut self, record: &Record) {
        if let Event::ToolCalled(call) = &record.event {
            *self.0.entry(call.name.clone()).or_default() += 1;
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let model = ScriptedModel::new([call("time", json!({})), say("It is 10:00.")]);
    let time = tool("time", "Tells the time", async |_: Map| Ok("10:00"));
    let agent = Agent::builder().model(model).tool(time).build().await?;

    // begin
    agent.context().around(ExecuteTool, |call, next| async move {
        let (name, began) = (call.name().to_owned(), Instant::now());
        let output = next.run(call).await;
        println!("{name} took {:?}", began.elapsed());
        output
    });
    // end

    agent.run("What time is it?").await?;
    let asked = agent.session().project(|popularity: &Popularity| popularity.0["time"]).await?;
    println!("time was asked for {asked} time");
    Ok(())
}
