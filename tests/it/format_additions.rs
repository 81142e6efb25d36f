//! The records and fields that the second release added to format 1. The files in
//! `fixtures/format-1-additions` are as it writes them, and are never written again.

use crate::{counted, scripted};
use minidsh::agent_api::{BeforeTurnEnd, GatherContext, ReplyVerdict};
use minidsh::prelude::*;
use minidsh::session_api::*;
use minidsh::tools::AskUser;
use minidsh_testkit::*;
use std::fs;
use std::path::Path;

const FIXTURE: &str = "fixtures/format-1-additions/additions.jsonl";
const NEW_TYPES: [&str; 4] = ["approval/edit", "input/cancel", "request/context", "wait/delivery"];
const NEW_FIELDS: [&str; 9] =
    ["sender", "owner", "imported", "notes", "built_in", "draft", "sent_back", "by", "rates"];

/// The agent that wrote the fixture.
fn agent(folder: &Path, script: impl IntoIterator<Item = Scripted>) -> Builder {
    let (pay, _) = counted("pay");
    let builder = scripted(script).tool(pay).tool(AskUser::default()).ask_before("pay");
    let builder = builder.check_replies(|text: &str| match text {
        "Rude." => ReplyVerdict::SendBack("be kind".into()),
        _ => ReplyVerdict::Accept,
    });
    builder.context().around(GatherContext, |mut found, next| {
        found.push(RequestContext::new("Returns are free.", "handbook"));
        next.run(found)
    });
    builder.context().around(BeforeTurnEnd, |mut end, next| {
        end.notes.insert("escalate".into(), false.into());
        next.run(end)
    });
    builder.jsonl(folder).session("additions")
}

fn copy_of_fixture() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(FIXTURE, folder.path().join("additions.jsonl")).unwrap();
    folder
}

#[tokio::test]
async fn the_log_is_read_whole_and_projects_as_it_did() {
    let folder = copy_of_fixture();
    let agent = agent(folder.path(), []).build().await.unwrap();
    let records = agent.session().records().await.unwrap();

    let stored = fs::read_to_string(FIXTURE).unwrap();
    for word in NEW_TYPES.iter().chain(&NEW_FIELDS) {
        assert!(stored.contains(&format!("\"{word}\"")), "the fixture has no {word}");
    }
    assert_eq!(records.len(), stored.lines().count());
    for (record, line) in records.iter().zip(stored.lines()) {
        let written = json!(record).to_string();
        assert!(
            line.starts_with(written.strip_suffix('}').unwrap()),
            "a field is lost:\n{line}\n{written}"
        );
    }
    insta::assert_snapshot!("additions", messages(agent.session()));
}

/// These records stand each alone, with the fields that the session above has no use for.
#[test]
fn the_rare_fields_are_known_and_kept() {
    let stored = fs::read_to_string("fixtures/format-1-additions/rare-fields.jsonl").unwrap();
    for (seq, line) in (1..).zip(stored.lines()) {
        let record = Record::decode(seq, line.as_bytes()).unwrap();
        assert!(!format!("{record:?}").contains("Unknown"), "{record:?}");
        assert_eq!(json!(record), line.parse::<serde_json::Value>().unwrap());
    }
}

#[tokio::test]
async fn the_session_replays_and_goes_on() {
    let folder = copy_of_fixture();
    agent(tempfile::tempdir().unwrap().path(), []).replay(Path::new(FIXTURE)).await.unwrap();

    let agent = agent(folder.path(), [say("Blue it is.")]).build().await.unwrap();
    agent.deliver(agent.awaited()[0].id(), "blue").await.unwrap();
    assert_eq!(agent.advance().await.unwrap().text(), "Blue it is.");
}

/// Shows how the fixture was made.
#[tokio::test]
#[ignore = "writes a fixture, into the folder that MINIDSH_FIXTURES names"]
async fn write_fixtures() {
    let folder = std::env::var("MINIDSH_FIXTURES").unwrap();
    let ask = || call("ask_user", json!({"question": "Which?", "choices": ["red", "blue"]}));
    let script = [call("pay", json!({"to": "A"})), ask(), say("Rude."), say("Paid."), ask()];
    let builder =
        agent(folder.as_ref(), script).plugin(FixedClock::default()).configure(|config| {
            config.prices = Some(Prices::new(3.0, 15.0));
            config.rates.push(Rate::new("large", 200_000, Prices::new(6.0, 22.5)));
        });
    let agent = builder.build().await.unwrap();
    let from_user =
        |text: &str| Input::new(text).with_owner("north").with_sender(json!({"user": 7}));

    agent
        .import_for("north", &[Message::user("Earlier."), Message::assistant("Noted.")])
        .await
        .unwrap();
    agent.run(from_user("Pay.")).await.unwrap();
    let withdrawn = agent.send(from_user("Never mind.")).await.unwrap();
    agent.cancel_input(&withdrawn).await.unwrap();

    let decision = ApprovalDecision::new(&agent.waiting()[0].id, true).by(json!({"user": 8}));
    agent.decide_edited(decision, json!({"to": "B"})).await.unwrap();
    agent.advance().await.unwrap();
    agent.deliver(agent.awaited()[0].id(), "red").await.unwrap();
    assert_eq!(agent.advance().await.unwrap().text(), "Paid.");
    agent.run(from_user("Once more.")).await.unwrap();
}
