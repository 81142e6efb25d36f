use super::{assert_diverges, record, replay};
use crate::{Recording, RedactError, Redactor};
use minidsh::prelude::*;
use minidsh::subagent::SubagentTool;
use minidsh_testkit::{Map, call, json, say};
use std::fs;

const MAIL: &str = r"\w+@example\.invalid";

fn agent(task: &str) -> Builder {
    let key = format!("sk-{}", "a1".repeat(16));
    let file = format!("key {key}\nDB_PASSWORD=horse7battery9staple\nmail first@example.invalid");
    let read = tool("read", "", move |_: Map| std::future::ready(Ok(file.clone())));
    let prompt = format!("{task} for first@example.invalid.");
    Agent::builder().system(prompt).tool(read).tool(SubagentTool::default()).ask_before("read")
}

async fn recording() -> Recording {
    let script = [
        call("task", json!({"prompt": "Write to second@example.invalid."})),
        call("read", json!({"first@example.invalid": true})),
        say("It is horse7battery9staple."),
        say("Done, first@example.invalid."),
    ];
    record(agent("Work"), script).await
}

#[tokio::test]
async fn a_copy_has_no_secret_in_any_log_and_still_replays() {
    let folder = tempfile::tempdir().unwrap();
    let redactor = Redactor::new().with_pattern(MAIL).unwrap();
    let redacted = redactor.write(&recording().await, folder.path()).await.unwrap();
    assert_eq!((redacted.files.len(), redacted.secrets), (2, 4));
    for file in &redacted.files {
        let text = fs::read_to_string(file).unwrap();
        for secret in ["example.invalid", "a1a1", "horse7"] {
            assert!(!text.contains(secret), "{secret} is in {text}");
        }
    }

    let copy = Recording::from_file(&redacted.files[0]).await.unwrap();
    assert_eq!(replay(&copy, agent("Work")).await.unwrap().answers, ["Done, [redacted-1]."]);
    assert_diverges(replay(&copy, agent("Rest")).await, "+Rest for");

    let again = redactor.write(&recording().await, folder.path()).await;
    assert!(again.is_ok(), "another session has other names");
    assert!(matches!(redactor.write(&copy, folder.path()).await, Err(RedactError::Session(_))));
}

#[tokio::test]
async fn a_pattern_that_would_break_the_log_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let greedy = Redactor::new().with_pattern("[a-z]+").unwrap();
    let written = greedy.write(&recording().await, folder.path()).await;
    assert!(matches!(written, Err(RedactError::BreaksTheLog(_))), "{written:?}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    for pattern in ["(", "a*"] {
        assert!(matches!(Redactor::new().with_pattern(pattern), Err(RedactError::Pattern(_))));
    }
}
