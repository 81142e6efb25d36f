//! The plugin in a whole agent.

use crate::RepeatWatch;
use minidsh::message::ToolCall;
use minidsh::prelude::{Agent, EndReason, Message, Outcome, tool, tool_with};
use minidsh_agent_api::BeforeRequest;
use minidsh_session_api::{SessionContext, USER, UserMessage};
use minidsh_testkit::{Map, Scripted, ScriptedModel, call, calls, json, say};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// An agent that follows `script` and then says "done". Its tools `look` and `peek` always give the
/// same result, and `count` never does.
fn builder(script: Vec<Scripted>) -> minidsh::Builder {
    let next_number =
        async |counter: Arc<AtomicUsize>, _: Map, _| Ok(counter.fetch_add(1, Ordering::SeqCst));
    Agent::builder()
        .without_defaults()
        .model(ScriptedModel::new(script.into_iter().chain([say("done")])))
        .tool(tool("look", "", async |_: Map| Ok("nothing")))
        .tool(tool("peek", "", async |_: Map| Ok("nothing")))
        .tool(tool_with(Arc::new(AtomicUsize::new(0)), "count", "", next_number))
}

fn look() -> Scripted {
    call("look", json!({}))
}

/// The conversation in brief: `.` for each step with calls, and `!` for each warning.
fn outline(agent: &Agent) -> String {
    let mut outline = String::new();
    for message in agent.session().derive_messages().iter() {
        if !message.tool_calls.is_empty() {
            outline.push('.');
        } else if message.content.starts_with("You keep making the same call") {
            outline.push('!');
        }
    }
    outline
}

fn is_stuck(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Stopped { reason: EndReason::Stuck, .. })
}

/// Runs one turn, and compares its [`outline`], followed by "stuck" or its answer.
async fn check(watch: RepeatWatch, script: Vec<Scripted>, expected: &str) {
    let agent = builder(script).plugin(watch).build().await.unwrap();
    let outcome = agent.run("go").await.unwrap();
    let end = if is_stuck(&outcome) { "stuck" } else { outcome.text() };
    assert_eq!(format!("{} {end}", outline(&agent)), expected);
}

#[tokio::test]
async fn a_call_repeated_to_no_effect_is_pointed_out_and_then_stopped() {
    check(RepeatWatch::default(), vec![look(); 7], "...!... stuck").await;
}

#[tokio::test]
async fn a_stuck_turn_can_be_resumed_and_counts_afresh() {
    let agent = builder(vec![look(); 8]).plugin(RepeatWatch::default()).build().await.unwrap();
    assert!(is_stuck(&agent.run("go").await.unwrap()));

    assert_eq!(agent.resume().await.unwrap().text(), "done");
    assert_eq!(outline(&agent), "...!.....");
}

#[tokio::test]
async fn the_thresholds_can_be_set_but_not_below_two() {
    check(RepeatWatch::new(2, 4), vec![look(); 7], "..!.. stuck").await;
    check(RepeatWatch::new(0, 3), vec![look(); 7], "..!. stuck").await;
    check(RepeatWatch::new(0, 0), vec![look(); 7], ".. stuck").await;
}

#[tokio::test]
async fn steps_of_several_calls_are_compared_whole() {
    let both = calls([("look", json!({})), ("peek", json!({}))]);
    check(RepeatWatch::new(2, 3), vec![both.clone(); 4], "..!. stuck").await;
    check(RepeatWatch::new(2, 2), vec![both.clone(), look(), both], "... done").await;
}

#[tokio::test]
async fn other_words_around_the_same_call_are_no_change() {
    let saying = |text| Message::assistant(text).with_call(ToolCall::new("c", "look", json!({})));
    let script = vec![saying("Let me look.").into(), saying("Once more.").into()];
    check(RepeatWatch::new(2, 2), script, ".. stuck").await;
}

#[tokio::test]
async fn another_result_is_progress() {
    check(RepeatWatch::new(2, 2), vec![call("count", json!({})); 3], "... done").await;
}

#[tokio::test]
async fn other_arguments_are_progress() {
    check(RepeatWatch::new(2, 2), vec![look(), call("look", json!({"up": 1}))], ".. done").await;
}

#[tokio::test]
async fn another_tool_begins_the_count_again() {
    let script = vec![look(), look(), call("peek", json!({})), look(), look()];
    check(RepeatWatch::new(2, 3), script, "..!...! done").await;
}

#[tokio::test]
async fn a_word_from_the_user_begins_the_count_again() {
    let agent = builder(vec![look(); 4])
        .around(BeforeRequest, async |header, next| {
            let session = next.context().session()?;
            if session.state().turn().unwrap().spent.steps == 3 {
                session.append(UserMessage::new("Keep looking.", USER)).await?;
            }
            next.run(header).await
        })
        .plugin(RepeatWatch::new(3, 3));
    let agent = agent.build().await.unwrap();

    assert_eq!(agent.run("go").await.unwrap().text(), "done");
}

#[tokio::test]
async fn a_hook_that_runs_twice_warns_once() {
    let agent = builder(vec![look(); 3])
        .around(BeforeRequest, async |header, next| {
            let header = next.run(header).await?;
            // As a plugin does that reminds the model of something.
            next.context().session()?.append(UserMessage::new("Use tabs.", "another")).await?;
            next.run(header).await
        })
        .plugin(RepeatWatch::default());
    let agent = agent.build().await.unwrap();

    agent.run("go").await.unwrap();
    assert_eq!(outline(&agent), "...!");
}

#[tokio::test]
async fn two_calls_in_turn_are_a_circle_if_circles_are_watched() {
    let in_turn = || [look(), call("peek", json!({}))].into_iter().cycle().take(14).collect();
    let cases = [(1, "..............", false), (3, "......!......", true)];
    for (longest, expected, is_stuck) in cases {
        let watch = RepeatWatch::default().with_circles_of(longest);
        let agent = builder(in_turn()).plugin(watch).build().await.unwrap();

        let outcome = agent.run("Go.").await.unwrap();

        assert_eq!(outline(&agent), expected);
        assert_eq!(matches!(outcome, Outcome::Stopped { reason: EndReason::Stuck, .. }), is_stuck);
    }
}
