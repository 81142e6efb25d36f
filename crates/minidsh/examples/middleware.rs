//! A closure around every tool call, and a projection: a value of one's own, computed from the log.

use minidsh::prelude::*;
use minidsh::session_api::Projection;
use minidsh_testkit::{Map, ScriptedModel, call, json, say};
use std::collections::BTreeMap;
use std::time::Instant;

/// How often each tool was asked for. Each append to the log keeps it up to date.
#[derive(Default)]
struct CallCounts(BTreeMap<String, u32>);

impl Projection for CallCounts {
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

    agent.context().around(ExecuteTool, |call, next| async move {
        let name = call.name().to_owned();
        let began = Instant::now();
        // This runs the tool, inside any other handlers of the hook.
        let output = next.run(call).await;
        println!("{name} took {:?}", began.elapsed());
        output
    });

    agent.run("What time is it?").await?;

    let count = agent.session().project(|counts: &CallCounts| counts.0["time"]).await?;
    println!("time was asked for {count} time");
    Ok(())
}
