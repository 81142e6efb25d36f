//! Summaries that are asked for, that fail, and that cannot help.

use super::{builder, events, surface};
use crate::Compaction;
use minidsh::Agent;
use minidsh_llm_api::{ErrorKind, ModelResponse, StopReason, Usage};
use minidsh_message::Message;
use minidsh_session_api::Event;
use minidsh_testkit::{Scripted, ScriptedModel, fail, say};

const SUMMARY: &str = "Summary of the earlier part of this conversation:\n\nWe talked.";

/// An agent that has been told "talk", and has given a long answer. `script` is what follows.
async fn after_a_long_answer(window: u64, script: impl IntoIterator<Item = Scripted>) -> Agent {
    let model = ScriptedModel::new([say("long ".repeat(640))].into_iter().chain(script));
    let agent = builder(model, window).build().await.unwrap();
    agent.run("talk").await.unwrap();
    agent
}

fn reply(text: &str, stop: StopReason, usage: Usage) -> Scripted {
    ModelResponse::new(Message::assistant(text), stop, usage).into()
}

#[tokio::test]
async fn a_summary_stands_for_earlier_turns_and_its_request_is_logged() {
    let usage = Usage::new(800, 3);
    let summary = reply("We talked.", StopReason::EndTurn, usage);
    let agent = after_a_long_answer(1000, [summary.clone(), summary, say("done")]).await;
    agent.run("more").await.unwrap();

    assert_eq!(surface(&agent), [SUMMARY, "more", "done"]);
    let mut shown = 0;
    for event in events(&agent).await {
        if let Event::ModelCall(call) = event {
            assert_eq!(call.purpose, "summary");
            assert_eq!(call.usage, usage);
            shown += call.shown.len();
        }
    }
    assert_eq!(shown, 2, "each old message is shown once");
}

#[tokio::test]
async fn a_summary_that_is_of_no_use_changes_nothing() {
    let cases = [
        ("blank", say(" ")),
        ("failed", fail(ErrorKind::BadRequest, "no")),
        ("cut off", reply("We ta", StopReason::MaxTokens, Usage::default())),
    ];
    for (name, summary) in cases {
        let agent = after_a_long_answer(1000, [summary, say("done")]).await;
        assert_eq!(agent.run("more").await.unwrap().text(), "done", "{name}");
        assert_eq!(surface(&agent)[1].len(), 3200, "{name}");
    }
}

#[tokio::test]
async fn the_providers_count_is_believed_over_the_estimate() {
    let dense = reply(&"字".repeat(200), StopReason::EndTurn, Usage::new(3000, 200));
    let model = ScriptedModel::new([dense, say("We talked."), say("We talked."), say("done")]);
    let agent = builder(model, 4000).build().await.unwrap();
    agent.run("talk").await.unwrap();
    agent.run("more").await.unwrap();

    assert_eq!(surface(&agent)[0], SUMMARY);
}

#[tokio::test]
async fn a_part_that_overflows_is_summarised_in_smaller_ones() {
    let overflow = fail(ErrorKind::ContextOverflow, "too long");
    let agent = after_a_long_answer(4000, [overflow, say("We began."), say("We talked.")]).await;

    assert!(Compaction::compact_now(agent.context()).await.unwrap());
    assert_eq!(surface(&agent), [SUMMARY]);
}

#[tokio::test]
async fn compacting_on_demand_needs_no_full_window() {
    let agent = after_a_long_answer(100_000, [say("We talked.")]).await;

    assert!(Compaction::compact_now(agent.context()).await.unwrap());
    assert_eq!(surface(&agent), [SUMMARY]);
}

#[tokio::test]
async fn a_summary_that_saves_less_than_a_tenth_is_not_used() {
    let agent = after_a_long_answer(100_000, [say("long ".repeat(600))]).await;

    assert!(!Compaction::compact_now(agent.context()).await.unwrap());
    assert_eq!(surface(&agent)[0], "talk");
}

#[tokio::test]
async fn a_request_that_can_never_fit_is_one_clear_error_and_the_session_goes_on() {
    let overflow = fail(ErrorKind::ContextOverflow, "too long");
    let cases = [("known window", 1000, vec![]), ("overstated", 1_000_000, vec![overflow; 2])];
    for (name, window, mut script) in cases {
        script.extend([say("A long paste."), say("done")]);
        let agent = builder(ScriptedModel::new(script), window).build().await.unwrap();

        let error = agent.run("paste ".repeat(5000)).await.unwrap_err().to_string();
        assert!(error.contains("compaction cannot make it fit"), "{name}: {error}");
        assert_eq!(agent.run("Sorry.").await.unwrap().text(), "done", "{name}");
    }
}
