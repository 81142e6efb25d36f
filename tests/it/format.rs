//! What an earlier release stored must open for good. The files in `fixtures/format-1` were written
//! by the release that fixed format 1, and are never written again.

use crate::{counted, scripted};
use minidsh::llm_api::{ErrorKind, ModelResponse, StopReason, Usage};
use minidsh::message::ToolCall;
use minidsh::prelude::*;
use minidsh::session_api::*;
use minidsh::subagent::SubagentTool;
use minidsh::tools_api::FnTool;
use minidsh_testkit::*;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const FIXTURES: &str = "fixtures/format-1";
const SESSION: &str = "every-event";
const TYPES_OF_RECORD: usize = 23;

/// The agent that wrote the fixtures, with `pay` as its tool of that name.
fn agent(folder: &Path, pay: FnTool, script: impl IntoIterator<Item = Scripted>) -> Builder {
    let (look, _) = counted("look");
    scripted(script)
        .system("Be brief.")
        .tool(pay)
        .tool(look.read_only())
        .tool(SubagentTool::default())
        .ask_before("pay")
        .jsonl(folder)
        .session(SESSION)
}

fn copy_of_fixtures() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(FIXTURES).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    folder
}

fn log_in(folder: impl AsRef<Path>) -> PathBuf {
    folder.as_ref().join(format!("{SESSION}.jsonl"))
}

#[tokio::test]
async fn a_log_of_format_1_is_read_whole_and_projects_as_it_did() {
    let folder = copy_of_fixtures();
    let (pay, _) = counted("pay");
    let agent = agent(folder.path(), pay, []).build().await.unwrap();
    let records = agent.session().records().await.unwrap();

    let kinds: BTreeSet<_> = records.iter().map(|record| record.event.kind()).collect();
    assert_eq!(kinds.len(), TYPES_OF_RECORD, "{kinds:?}");

    let stored = fs::read_to_string(log_in(FIXTURES)).unwrap();
    for (record, line) in records.iter().zip(stored.lines()) {
        // A line has the record's fields, and then the store's own.
        let written = json!(record).to_string();
        let fields = written.strip_suffix('}').unwrap();
        assert!(line.starts_with(fields), "a field is lost:\n{line}\n{written}");
    }

    let projections = messages(agent.session()) + &requests(agent.session()).await;
    insta::assert_snapshot!("format_1", projections);
}

#[tokio::test]
async fn a_log_of_format_1_replays() {
    let folder = copy_of_fixtures();
    let (pay, payments) = counted("pay");
    agent(folder.path(), pay, []).replay(log_in(&folder)).await.unwrap();
    assert_eq!(payments(), 0);
}

#[tokio::test]
async fn a_session_of_format_1_goes_on() {
    let folder = copy_of_fixtures();
    let (pay, payments) = counted("pay");
    let script = [say("The child has paid."), say("All paid.")];
    let agent = agent(folder.path(), pay, script).build().await.unwrap();

    assert_eq!(agent.approve_all().await.unwrap().text(), "All paid.");
    assert_eq!(payments(), 1);
}

/// Shows how the fixtures were made, for whoever fixes the next format.
#[tokio::test]
#[ignore = "writes fixtures, into the folder that MINIDSH_FIXTURES names"]
async fn write_fixtures() {
    let folder = std::env::var("MINIDSH_FIXTURES").unwrap();
    let reasoning = Block::reasoning("Hm.", json!({"signature": "s"}));
    let blocks = vec![
        reasoning,
        Block::text("Looking."),
        Block::call(json!({"id": "fc"})),
        Block::provider(json!({"type": "search"})),
    ];
    let rich = Message::assistant(blocks)
        .with_call(ToolCall::new("p1", "look", json!({"at": 1.5})))
        .with_call(ToolCall::parse("p2", "look", "{oops"));
    let mut usage = Usage::new(100, 20);
    usage.cache_read_tokens = 60;
    usage.cache_write_tokens = 30;
    let script = [
        ModelResponse::new(rich, StopReason::ToolUse, usage).into(),
        call("pay", json!({"to": "A"})),
        say("long ".repeat(200)),
        fail(ErrorKind::ContextOverflow, "too long"),
        say("We looked and did not pay."),
        fail(ErrorKind::Quota, "no credit"),
        call("pay", json!({"to": "B"})),
        call("task", json!({"prompt": "Pay C."})),
        call("pay", json!({"to": "C"})),
    ];
    let (pay, _) = counted("pay");
    let builder = agent(folder.as_ref(), pay, script)
        .plugin(FixedClock::default())
        .workspace("/project")
        .configure(|config| config.prices = Some(Prices::new(3.0, 15.0)));
    let agent = builder.build().await.unwrap();

    let image = Block::image("image/png", "AAAA");
    agent.run(Input::new("你好").with_block(image).with_id("first")).await.unwrap();
    agent.steer("Carefully.").await.unwrap();
    agent.deny_all("not yet").await.unwrap();
    agent.run("And now?").await.unwrap_err();
    agent.resume().await.unwrap();
    agent.cancel().await.unwrap();
    agent.advance().await.unwrap();

    let before_last_turn = agent.session().state().seq() - 9;
    let rewind = SessionRewind::new(before_last_turn);
    let repair = SessionRepair::new("nothing was lost");
    agent.session().append_all(vec![rewind.into(), repair.into()]).await.unwrap();

    let outcome = agent.run("Have it paid.").await.unwrap();
    assert!(matches!(outcome, Outcome::Suspended(_)), "{outcome:?}");
}
