use super::replay;
use crate::{Recording, ReplayError, Update, Updated};
use minidsh::prelude::*;
use minidsh::subagent::SubagentTool;
use minidsh_testkit::{Map, Scripted, ScriptedModel, call, json, say};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// From its second turn on, its prompt ends in `rule`.
fn agent(rule: &'static str) -> Builder {
    let pay = tool("pay", "", async |args: Map| Ok(format!("Paid {}.", args["cents"])));
    let builder = Agent::builder().tool(pay).tool(SubagentTool::default()).ask_before("pay");
    builder.around(minidsh::agent_api::BeforeRequest, move |mut header, next| async move {
        if next.context().session()?.state().turn().is_some_and(|turn| turn.number > 1) {
            header.system.push_str(rule);
        }
        next.run(header).await
    })
}

fn pay(cents: u32) -> Scripted {
    call("pay", json!({"cents": cents}))
}

fn task() -> Scripted {
    call("task", json!({"prompt": "Pay."}))
}

/// Three turns. In the second, a subagent's payment of 900 is approved as one of 500.
async fn recorded() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let script = [say("kept"), task(), pay(900), say("paid"), say("old"), say("last")];
    let builder = agent("Old.").model(ScriptedModel::new(script));
    let agent = builder.jsonl(folder.path()).session("s").build().await.unwrap();
    agent.run("one").await.unwrap();
    agent.run("two").await.unwrap();
    let approval = ApprovalDecision::new(&agent.waiting()[0].id, true);
    agent.decide_edited(approval, json!({"cents": 500})).await.unwrap();
    agent.advance().await.unwrap();
    agent.run("three").await.unwrap();
    agent.close().await;
    let path = folder.path().join("s.jsonl");
    (folder, path)
}

async fn plan(path: &Path, rule: &'static str) -> Option<Update> {
    let recording = Recording::from_file(path).await.unwrap();
    recording.plan_update(&agent(rule).into_scope().unwrap(), None).await.unwrap()
}

async fn update(path: &Path, script: Vec<Scripted>) -> Result<Updated, ReplayError> {
    let open = async |store, id: minidsh::session_api::SessionId| {
        let builder = agent("New.").model(ScriptedModel::new(script));
        builder.context().provide(store);
        builder.session(id.as_str()).build().await
    };
    plan(path, "New.").await.unwrap().run(None, open).await
}

fn files_in(folder: &TempDir) -> Vec<Vec<u8>> {
    let mut files: Vec<_> = fs::read_dir(folder.path())
        .unwrap()
        .map(|entry| fs::read(entry.unwrap().path()).unwrap())
        .collect();
    files.sort();
    files
}

#[tokio::test]
async fn only_what_follows_the_difference_is_asked_again_with_the_recorded_decision() {
    let (folder, path) = recorded().await;
    assert!(plan(&path, "Old.").await.is_none());

    let script = vec![task(), pay(900), say("paid"), say("new"), say("last")];
    let updated = update(&path, script).await.unwrap();
    assert!(updated.diff.contains("-old\n+new\n"), "{}", updated.diff);

    let recording = Recording::from_file(&path).await.unwrap();
    assert_eq!(replay(&recording, agent("New.")).await.unwrap().answers, ["kept", "new", "last"]);
    let files = files_in(&folder);
    assert_eq!(files.len(), 2, "the old subagent's log has gone, and the new one's is there");
    assert!(files.iter().any(|file| String::from_utf8_lossy(file).contains("Paid 500.")));
}

#[tokio::test]
async fn a_decision_does_not_carry_over_to_other_arguments_and_a_failure_changes_nothing() {
    let (folder, path) = recorded().await;
    let before = files_in(&folder);

    let other_call = update(&path, vec![task(), pay(901)]).await.unwrap_err();
    assert!(matches!(other_call, ReplayError::NeedsAnswer(_)), "{other_call}");
    assert!(other_call.to_string().contains(r#"{"cents":901}"#), "{other_call}");
    let model_fails = update(&path, vec![say("new")]).await.unwrap_err();
    assert!(matches!(model_fails, ReplayError::Agent(AgentError::Model(_))), "{model_fails}");
    assert_eq!(files_in(&folder), before);
}
