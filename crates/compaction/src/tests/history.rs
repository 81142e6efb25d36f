//! Searching what a summary has replaced.

use super::{builder, surface};
use crate::{Compaction, HistorySearch};
use minidsh::Agent;
use minidsh_session_api::serde_json::json;
use minidsh_testkit::{ScriptedModel, call, say};

fn offers_search(agent: &Agent) -> bool {
    agent.session().state().header().tools.iter().any(|tool| tool.name == "search_history")
}

#[tokio::test]
async fn what_a_summary_lost_is_found_and_only_then_is_the_tool_offered() {
    let model = ScriptedModel::new([
        say(format!("{}The PORT is 4817.", "long ".repeat(640))),
        say("We talked."),
        call("search_history", json!({"query": "port"})),
        say("Found."),
    ]);
    let agent = builder(model, 100_000).plugin(HistorySearch).build().await.unwrap();
    agent.run("talk").await.unwrap();
    assert!(!offers_search(&agent));

    Compaction::compact_now(agent.context()).await.unwrap();
    assert!(!surface(&agent).concat().contains("4817"));
    agent.run("Which was it?").await.unwrap();

    assert!(offers_search(&agent));
    assert!(surface(&agent).concat().contains("The PORT is 4817."));
}
