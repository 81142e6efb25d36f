//! Searching what a summary has replaced.

use super::{builder, surface};
use crate::{Compaction, HistorySearch};
use minidsh::Agent;
use minidsh::tools_api::tool;
use minidsh_session_api::serde_json::json;
use minidsh_testkit::{Map, ScriptedModel, call, say};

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

#[tokio::test]
async fn the_request_that_a_compaction_made_room_for_offers_the_tool_already() {
    let model = ScriptedModel::new([call("read", json!({})), say("done")]);
    let read = tool("read", "", async |_: Map| Ok("x".repeat(60_000)));
    let agent = builder(model, 4000).plugin(HistorySearch).tool(read).build().await.unwrap();

    agent.run("Read.").await.unwrap();

    assert!(offers_search(&agent));
}

#[tokio::test]
async fn without_the_plugin_a_tool_of_that_name_is_left_alone() {
    let own = tool("search_history", "Searches the browser's", async |_: Map| Ok(()));
    let agent = builder(ScriptedModel::new([say("done")]), 4000).tool(own).build().await.unwrap();

    agent.run("Hello.").await.unwrap();

    assert!(offers_search(&agent));
}
