//! Context for one request, checks on replies, and the end of a turn, live and in a replay.

use crate::{answering, scripted};
use minidsh::agent_api::{BeforeTurnEnd, GatherContext, ReplyVerdict};
use minidsh::llm_api::ErrorKind;
use minidsh::message::ToolCall;
use minidsh::prelude::*;
use minidsh::session_api::{RequestContext, State};
use minidsh_testkit::{Scripted, fail, json, say};
use std::sync::{Arc, Mutex};

fn with_handbook(builder: Builder, page: &'static str) -> Builder {
    builder.around(GatherContext, move |mut found, next| {
        found.push(RequestContext::new(page, "handbook"));
        next.run(found)
    })
}

fn with_note(builder: Builder, name: &'static str) -> Builder {
    builder.around(BeforeTurnEnd, move |mut end, next| {
        end.notes.insert(name.into(), json!(end.reason));
        next.run(end)
    })
}

fn discreet(text: &str) -> ReplyVerdict {
    if text.contains("guarantee") {
        return ReplyVerdict::SendBack("Promise nothing.".into());
    }
    ReplyVerdict::Replace(text.replace("4242", "****"))
}

fn conversation(agent: &Agent) -> Vec<String> {
    agent.session().derive_messages().iter().map(|message| message.content.clone()).collect()
}

/// Runs one turn with the check [`discreet`], and gives the text that observers got too.
async fn run_checked(script: Vec<Scripted>) -> (Agent, Outcome, String) {
    let builder = scripted(script).tool(answering("look", "Seen.")).check_replies(discreet);
    let agent = builder.build().await.unwrap();
    let streamed = Arc::new(Mutex::new(String::new()));
    let sink = streamed.clone();
    agent.context().on(move |delta: &Delta, _| {
        if let Delta::Text(text) = delta {
            sink.lock().unwrap().push_str(text);
        }
    });
    let outcome = agent.run("go").await.unwrap();
    let streamed = streamed.lock().unwrap().clone();
    (agent, outcome, streamed)
}

#[tokio::test]
async fn context_is_in_its_own_request_and_in_no_other() {
    let agent = with_handbook(scripted([say("a"), say("b")]), "page").build().await.unwrap();
    agent.run("1").await.unwrap();
    agent.run("2").await.unwrap();

    let mut requests = Vec::new();
    State::fold(&agent.session().records().await.unwrap(), |before, record| {
        if let Event::AssistantMessage(_) = record.event {
            let request = before.request();
            let texts = request.messages().iter().map(|message| message.content.as_str());
            requests.push(texts.collect::<Vec<_>>().join(" "));
        }
    })
    .unwrap();
    assert_eq!(requests, ["1 page", "1 a 2 page"]);
    assert_eq!(conversation(&agent), ["1", "a", "2", "b"]);
}

#[tokio::test]
async fn no_one_sees_the_text_that_a_check_replaces() {
    let (agent, outcome, streamed) = run_checked(vec![say("Card 4242.")]).await;
    assert_eq!(outcome.text(), "Card ****.");
    assert_eq!(streamed, "Card ****.");
    assert_eq!(conversation(&agent), ["go", "Card ****."]);
}

#[tokio::test]
async fn a_reply_that_is_sent_back_is_not_streamed_and_its_calls_do_not_run() {
    let rash =
        Message::assistant("I guarantee it.").with_call(ToolCall::new("1", "look", json!({})));
    let (agent, outcome, streamed) = run_checked(vec![rash.into(), say("Probably.")]).await;

    assert_eq!(outcome, Outcome::Done("Probably.".into()));
    assert_eq!(streamed, "Probably.");
    let told = "Your reply was withheld from the user: Promise nothing.\nAnswer again. It was:\n\n\
        I guarantee it.";
    assert_eq!(conversation(&agent), ["go", "(This reply was withheld.)", told, "Probably."]);
}

#[tokio::test]
async fn a_model_that_never_passes_ends_its_turn_as_refused() {
    let (_, outcome, streamed) = run_checked(vec![say("I guarantee it."); 4]).await;
    assert!(matches!(outcome, Outcome::Stopped { reason: EndReason::Refused, .. }), "{outcome:?}");
    assert_eq!(outcome.text(), "(This reply was withheld.)");
    assert_eq!(streamed, "");
}

#[tokio::test]
async fn every_kind_of_end_is_offered_to_the_hook() {
    let script = [say("a"), fail(ErrorKind::Authentication, "no")];
    let agent = with_note(scripted(script), "seen").build().await.unwrap();
    agent.run("done").await.unwrap();
    assert!(matches!(agent.run("fails").await, Err(AgentError::Model(_))));
    agent.send("interrupted").await.unwrap();
    agent.interrupt().await.unwrap();
    agent.advance().await.unwrap();

    let mut noted = Vec::new();
    for record in agent.session().records().await.unwrap() {
        if let Event::TurnEnd(end) = record.event {
            noted.push(end.notes["seen"].clone());
        }
    }
    assert_eq!(noted, ["done", "error", "interrupted"]);
}

#[cfg(all(feature = "replay", feature = "session-jsonl"))]
#[tokio::test]
async fn a_replay_notices_a_change_in_each_hook() {
    let parts = |script: Vec<Scripted>, page, note| {
        let builder = scripted(script).tool(answering("look", "Seen.")).ask_before("look");
        with_note(with_handbook(builder, page), note)
    };
    let folder = tempfile::tempdir().unwrap();
    let script =
        vec![minidsh_testkit::call("look", json!({})), say("I guarantee it."), say("Card 4242.")];
    let recording = parts(script, "page", "seen").check_replies(discreet);
    let agent = recording.jsonl(folder.path()).session("s").build().await.unwrap();
    agent.run("go").await.unwrap();
    let withdrawn = agent.send("never mind").await.unwrap();
    agent.cancel_input(&withdrawn).await.unwrap();
    let approval = ApprovalDecision::new(&agent.waiting()[0].id, true);
    agent.decide_edited(approval, json!({"closely": true})).await.unwrap();
    assert_eq!(agent.advance().await.unwrap().text(), "Card ****.");
    agent.close().await;

    let log = folder.path().join("s.jsonl");
    parts(Vec::new(), "page", "seen").check_replies(discreet).replay(&log).await.unwrap();
    for (changed, difference) in [
        (parts(Vec::new(), "other page", "seen").check_replies(discreet), "other page"),
        (parts(Vec::new(), "page", "other note").check_replies(discreet), "other note"),
        (parts(Vec::new(), "page", "seen"), "Promise nothing."),
    ] {
        let error = changed.replay(&log).await.unwrap_err().to_string();
        assert!(error.contains(difference), "{error}");
    }
}
