//! The tests that cross crates, in one binary. What one crate does alone is tested in that crate.

mod durable;
#[cfg(unix)]
mod fixing_a_bug;
mod format;
mod format_additions;
mod parsers;
mod replay;
mod swaps;
mod sweep;

use minidsh::prelude::*;
use minidsh::session_api::ToolResult;
use minidsh::tools_api::FnTool;
use minidsh_testkit::{Map, Scripted, ScriptedModel};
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
    let tool = tool_with(runs.clone(), name, "Counts", run);
    (tool, move || runs.load(Ordering::SeqCst))
}

/// The results in the log, in the order of their calls.
async fn results(agent: &Agent) -> Vec<ToolResult> {
    let mut results = Vec::new();
    for record in agent.session().records().await.unwrap() {
        if let Event::ToolResult(result) = record.event {
            results.push(result);
        }
    }
    // By length first, so that `call_9` comes before `call_10`.
    results.sort_by_key(|result| (result.id.len(), result.id.clone()));
    results
}

/// The outcomes of the results, such as `ok error ok`.
async fn outcomes(agent: &Agent) -> String {
    let results = results(agent).await;
    let outcomes: Vec<_> = results.iter().map(|result| result.outcome.to_string()).collect();
    outcomes.join(" ")
}

/// Waits until a record of this type is appended, in the agent or in a subagent.
fn logged(agent: &Agent, kind: &'static str) -> impl Future<Output = ()> + use<> {
    let mut records = agent.context().subscribe::<Record>();
    async move { while records.recv().await.unwrap().unwrap().event.kind() != kind {} }
}
