//! The tests that cross crates, in one binary.

mod compaction;
mod context;
mod durable;
mod facade;
mod files;
mod format;
mod grammar;
mod jsonl;
mod mcp;
mod models;
mod parsers;
mod permission;
mod pipeline;
mod replay;
mod requests;
mod shell;
mod subagent;
mod swaps;
mod sweep;
mod wire;

use minidsh::message::ToolCall;
use minidsh::prelude::*;
use minidsh::session_api::ToolResult;
use minidsh::tools_api::FnTool;
use minidsh_test_support::{is_running, seeded, until};
use minidsh_testkit::{Map, Scripted, ScriptedModel};
use serde_json::Value;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

fn scripted(lines: impl IntoIterator<Item = Scripted>) -> Builder {
    Agent::builder().model(ScriptedModel::new(lines))
}

/// A tool that answers with its arguments, and a way to ask how often it has run.
fn counted(name: &str) -> (FnTool, impl Fn() -> usize + Clone + use<>) {
    let runs = Arc::new(AtomicUsize::new(0));
    let run = async |runs: Arc<AtomicUsize>, args: Map, _| {
        runs.fetch_add(1, Ordering::SeqCst);
        Ok(args)
    };
    (tool_with(runs.clone(), name, "Counts", run), move || runs.load(Ordering::SeqCst))
}

/// A tool that never returns.
fn hanging(name: &str) -> FnTool {
    tool(name, "Hangs", async |_: Map| Ok(std::future::pending::<String>().await))
}

/// Runs one call through the pipeline, outside any session.
async fn use_tool(ctx: &Context, name: &str, args: Value) -> ToolOutput {
    ctx.tools().unwrap().call(ctx, &[ToolCall::new("c", name, args)]).await.remove(0)
}

/// The results in the log, in the order of their calls.
async fn results(agent: &Agent) -> Vec<ToolResult> {
    let events = agent.session().records().await.unwrap().into_iter().map(|record| record.event);
    let mut results = Vec::from_iter(events.filter_map(|event| {
        if let Event::ToolResult(result) = event { Some(result) } else { None }
    }));
    results.sort_by_key(|result| (result.id.len(), result.id.clone()));
    results
}

async fn outcomes(agent: &Agent) -> String {
    Vec::from_iter(results(agent).await.iter().map(|result| result.outcome.to_string())).join(" ")
}

/// Waits until a record of this type is appended, in the agent or in a subagent.
fn logged(agent: &Agent, kind: &'static str) -> impl Future<Output = ()> + use<> {
    let mut records = agent.context().subscribe::<Record>();
    async move { while records.recv().await.unwrap().unwrap().event.kind() != kind {} }
}

fn stopped(outcome: Outcome) -> EndReason {
    match outcome {
        Outcome::Stopped { reason, .. } => reason,
        other => panic!("the turn did not stop: {other:?}"),
    }
}
