//! What an earlier release stored must open for good. The files in `fixtures/format-1` were written
//! by the release that fixed format 1, and are never written again.

use crate::{counted, scripted};
use minidsh::llm_api::{ErrorKind, ModelResponse, StopReason, Usage};
use minidsh::message::ToolCall;
use minidsh::prelude::*;
use minidsh::session_api::*;
use minidsh_testkit::*;
use std::{collections::BTreeSet, fs, path::Path};

const FIXTURES: &str = "fixtures/format-1";

fn agent(
    folder: &Path,
    script: impl IntoIterator<Item = Scripted>,
) -> (Builder, impl Fn() -> usize) {
    let (pay, paid) = counted("pay");
    let builder =
        scripted(script).system("Be brief.").tool(pay).tool(counted("look").0.read_only());
    (
        builder
            .tool(minidsh::subagent::SubagentTool::default())
            .ask_before("pay")
            .jsonl(folder)
            .session("every-event"),
        paid,
    )
}

#[tokio::test]
async fn logs_of_format_1_open_project_replay_and_resume() {
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(FIXTURES).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let stored = fs::read_to_string(folder.path().join("every-event.jsonl")).unwrap();
    agent(folder.path(), []).0.replay(folder.path().join("every-event.jsonl")).await.unwrap();
    let (builder, paid) = agent(folder.path(), [say("The child has paid."), say("All paid.")]);
    let agent = builder.build().await.unwrap();

    let records = agent.session().records().await.unwrap();
    assert_eq!(
        BTreeSet::from_iter(records.iter().map(|record| record.event.kind())).len(),
        23,
        "every type of event"
    );
    for (record, line) in records.iter().zip(stored.lines()) {
        assert!(
            line.starts_with(json!(record).to_string().strip_suffix('}').unwrap()),
            "no field is lost: {line}"
        );
    }
    insta::assert_snapshot!(
        "format_1",
        messages(agent.session()) + &requests(agent.session()).await
    );
    assert_eq!((agent.approve_all().await.unwrap().text(), paid()), ("All paid.", 1));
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
    (usage.cache_read_tokens, usage.cache_write_tokens) = (60, 30);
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
    let builder =
        agent(folder.as_ref(), script).0.plugin(FixedClock::default()).workspace("/project");
    let agent = builder
        .configure(|config| config.prices = Some(Prices::new(3.0, 15.0)))
        .build()
        .await
        .unwrap();
    agent
        .run(Input::new("你好").with_block(Block::image("image/png", "AAAA")).with_id("first"))
        .await
        .unwrap();
    agent.steer("Carefully.").await.unwrap();
    agent.deny_all("not yet").await.unwrap();
    agent.run("And now?").await.unwrap_err();
    agent.resume().await.unwrap();
    agent.cancel().await.and(agent.advance().await).unwrap();
    let to = agent.session().state().seq() - 9;
    agent
        .session()
        .append_all(vec![
            SessionRewind::new(to).into(),
            SessionRepair::new("nothing was lost").into(),
        ])
        .await
        .unwrap();
    assert!(matches!(agent.run("Have it paid.").await.unwrap(), Outcome::Suspended(_)));
}
