//! A team in a whole agent.

use minidsh::llm_api::{Header, ModelConfig};
use minidsh::prelude::*;
use minidsh::replay::Recording;
use minidsh::session::MemoryStore;
use minidsh::session_api::SessionRewind;
use minidsh::subagent::SubagentTool;
use minidsh_handoff::{Member, Team};
use minidsh_testkit::{Scripted, ScriptedModel, Sweep, call, json, say};

fn support(billing_prompt: &str, script: impl IntoIterator<Item = Scripted>) -> Builder {
    let mut careful = ModelConfig::default();
    careful.name = "careful".into();
    let billing = Member::new("billing", "Refunds")
        .with_prompt(billing_prompt)
        .with_tool(tool("refund", "Refunds", async |()| Ok("Sent.")))
        .with_model(careful);
    let team = Team::new(Member::new("desk", "Greets").with_prompt("Greet.")).with(billing);
    Agent::builder().model(ScriptedModel::new(script)).system("Be kind.").plugin(team)
}

fn to_billing() -> Scripted {
    call("hand_off", json!({"to": "billing"}))
}

fn refund() -> Scripted {
    call("refund", json!({}))
}

fn brief(header: &Header) -> String {
    let tools: Vec<&str> = header.tools.iter().map(|tool| tool.name.as_str()).collect();
    format!("{} {:?} {tools:?}", header.model.name, header.system)
}

const DESK: &str = r#"model "Be kind.\n\nGreet." ["hand_off"]"#;
const BILLING: &str = r#"careful "Be kind.\n\nBill." ["refund", "hand_off"]"#;

#[tokio::test]
async fn a_member_keeps_the_conversation_across_a_restart_and_loses_it_in_a_rewind() {
    let store = MemoryStore::new();
    let open = async |script: Vec<Scripted>| {
        support("Bill.", script).plugin(store.clone()).session("s").build().await.unwrap()
    };
    let first = open(vec![say("Hello."), to_billing(), say("Billing here.")]).await;
    first.run("Hello").await.unwrap();
    assert_eq!(brief(first.session().state().header()), DESK);
    let before_handover = first.session().state().seq();
    first.run("Refund me.").await.unwrap();
    first.close().await;

    let second = open(vec![say("Still billing."), say("The desk.")]).await;
    second.run("Who is there?").await.unwrap();
    assert_eq!(brief(second.session().state().header()), BILLING);

    second.session().append(SessionRewind::new(before_handover)).await.unwrap();
    second.run("And now?").await.unwrap();
    assert_eq!(brief(second.session().state().header()), DESK);
}

#[tokio::test]
async fn another_members_tool_does_not_run_here_or_in_a_subagent() {
    let task = call("task", json!({"prompt": "Refund."}));
    let script = [refund(), to_billing(), task, refund(), say("I could not."), say("Sorry.")];
    let agent = support("Bill.", script).tool(SubagentTool::default()).build().await.unwrap();
    let results = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let seen = results.clone();
    agent.context().on(move |record: &Record, _| {
        if let Event::ToolResult(result) = &record.event {
            seen.lock().unwrap().push(result.outcome.to_string());
        }
    });

    agent.run("Refund me.").await.unwrap();
    assert_eq!(*results.lock().unwrap(), ["error", "ok", "error", "ok"]);
}

#[tokio::test]
async fn a_replay_follows_the_handover_and_notices_a_members_new_prompt() {
    let store = MemoryStore::new();
    let builder = support("Bill.", [to_billing(), refund(), say("Done.")]);
    let agent = builder.plugin(store.clone()).build().await.unwrap();
    agent.run("Refund me.").await.unwrap();
    let recording = Recording::from_store(&store, agent.session().id()).await.unwrap();

    recording.replay(&support("Bill.", []).into_scope().unwrap()).await.unwrap();
    let changed = support("Refuse.", []).into_scope().unwrap();
    let error = recording.replay(&changed).await.unwrap_err().to_string();
    assert!(error.contains("+Refuse."), "{error}");
}

#[tokio::test]
async fn a_handover_survives_a_crash_at_every_point() {
    let agent = || support("Bill.", [to_billing(), refund(), say("Done.")]);
    assert!(Sweep::new(agent).prompt("Refund me.").run().await > 100);
}
