//! The tool in a whole agent. Parent and child share one script, so their replies take turns in it.

mod deleting;
mod limits;
mod running;
mod senders;
mod waiting;

use minidsh::prelude::*;
use minidsh::session::load;
use minidsh::session_api::{State, Store, SubagentLink, ToolResult};
use minidsh::tools_api::FnTool;
use minidsh_subagent::SubagentTool;
use minidsh_testkit::{Map, Scripted, ScriptedModel, call, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The line in which a model starts a subagent.
fn task() -> Scripted {
    call("task", json!({"prompt": "Do your part."}))
}

/// An agent with the default `task` tool.
fn delegating(script: impl IntoIterator<Item = Scripted>) -> Builder {
    Agent::builder().model(ScriptedModel::new(script)).tool(SubagentTool::default())
}

/// Counts the runs of a tool named `pay`.
#[derive(Clone, Default)]
struct Payments(Arc<AtomicUsize>);

impl Payments {
    fn tool(&self) -> FnTool {
        tool_with(self.0.clone(), "pay", "Pays", async |count, _: Map, _| {
            count.fetch_add(1, Ordering::SeqCst);
            Ok("Paid.")
        })
    }

    fn count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

/// The results in the agent's own log.
async fn results(agent: &Agent) -> Vec<ToolResult> {
    let mut results = Vec::new();
    for record in agent.session().records().await.unwrap() {
        if let Event::ToolResult(result) = record.event {
            results.push(result);
        }
    }
    results
}

/// The link to the agent's first child.
async fn first_link(agent: &Agent) -> SubagentLink {
    let records = agent.session().records().await.unwrap();
    let link = records.iter().find_map(|record| SubagentLink::from_event(&record.event));
    link.expect("a child was started")
}

/// What the log of the agent's first child folds to.
async fn first_child(agent: &Agent) -> State {
    let id = first_link(agent).await.session.parse().unwrap();
    let store = agent.context().get::<dyn Store>().unwrap();
    load(&*store, &id).await.unwrap()
}

fn stop_reason(outcome: Outcome) -> EndReason {
    match outcome {
        Outcome::Stopped { reason, .. } => reason,
        other => panic!("the turn did not stop: {other:?}"),
    }
}
