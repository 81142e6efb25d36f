//! The modes `plan` and `auto`, changes of mode, and rules that last.

use crate::{Desk, replay, run, session, write_file};
use minidsh_coding::minidsh::permission::Rule;
use minidsh_coding::prelude::*;
use minidsh_coding::{Coding, Opening};
use minidsh_testkit::{Scripted, call, json, say, transcript};
use std::fs;

fn shell(command: &str) -> Scripted {
    call("shell", json!({"command": command}))
}

fn planning() -> [Scripted; 4] {
    let propose = call("propose_plan", json!({"plan": "Write b."}));
    [write_file("a", ""), propose, write_file("b", ""), say("Done.")]
}

async fn finish(agent: &Agent, mut outcome: Outcome) {
    if matches!(outcome, Outcome::Suspended(_)) {
        assert_eq!(agent.waiting()[0].name, "propose_plan");
        outcome = agent.approve_all().await.unwrap();
    }
    assert_eq!(outcome.text(), "Done.");
    agent.close().await;
}

#[tokio::test]
async fn an_approved_plan_ends_the_mode_and_replays() {
    let desk = Desk::new();
    let coding = desk.scripted("permissions = 'plan'", planning());
    let agent = coding.open(session("s")).await.unwrap();
    let outcome = agent.run("Go.").await.unwrap();
    assert_eq!(agent.waiting()[0].preview.as_deref(), Some("Write b."));
    finish(&agent, outcome).await;

    assert_eq!((desk.read("project/a"), desk.read("project/b")), (None, Some(String::new())));
    replay(&desk, &coding, "s").await.unwrap();
    replay(&desk, &desk.scripted("", []), "s").await.unwrap();
}

#[tokio::test]
async fn a_plan_survives_a_crash_after_any_record() {
    let desk = Desk::new();
    let agent = desk.scripted("permissions = 'plan'", planning()).open(session("s")).await.unwrap();
    finish(&agent, agent.run("Go.").await.unwrap()).await;
    let log = desk.read("home/sessions/s.jsonl").unwrap();
    let lines: Vec<&str> = log.split_inclusive('\n').collect();
    let first = lines.iter().position(|line| line.contains("turn/start")).unwrap();

    // The records of a batch are written together.
    for kept in (first..lines.len()).filter(|kept| lines[kept - 1].contains(r#""end":true"#)) {
        desk.write("home/sessions/s.jsonl", &lines[..kept].concat());
        _ = fs::remove_file(desk.at("project/b"));
        let replies =
            lines[..kept].iter().filter(|line| line.contains("assistant/message")).count();
        let coding = desk.scripted("permissions = 'plan'", planning().into_iter().skip(replies));
        let agent = coding.open(Opening::resume("s".parse().unwrap())).await.unwrap();
        finish(&agent, agent.resume().await.unwrap()).await;

        let story = transcript(agent.session());
        assert_eq!(story.matches("until the user approves a plan").count(), 1, "{kept}: {story}");
        assert_eq!(desk.read("project/a"), None, "{kept}");
    }
}

#[tokio::test]
async fn with_no_sandbox_a_command_is_asked_about_with_the_reason() {
    let desk = Desk::new();
    for mode in ["plan", "auto"] {
        let coding = desk.scripted(&format!("permissions = '{mode}'"), [shell("ls")]);
        let agent = coding.open(session(mode)).await.unwrap();
        agent.run("Go.").await.unwrap();
        assert_eq!(agent.waiting()[0].reason, "nothing holds this command: the sandbox is off");
        agent.close().await;
        replay(&desk, &coding, mode).await.unwrap();
    }
}

#[tokio::test]
async fn a_change_of_mode_holds_and_is_told() {
    let desk = Desk::new();
    let coding = desk.scripted("", [write_file("f", ""), say("Done.")]);
    let agent = coding.open(session("s").attended()).await.unwrap();
    crate::type_in(&agent, "/mode edit").await.unwrap();

    assert_eq!(agent.run("Go.").await.unwrap().text(), "Done.");
    assert!(transcript(agent.session()).contains("- Permission mode: edit"));
    agent.close().await;
    replay(&desk, &coding, "s").await.unwrap();
}

#[test]
fn a_project_needs_trust_to_choose_either() {
    for mode in ["plan", "auto"] {
        let desk = Desk::new();
        desk.write("home/config.toml", "permissions = 'all'");
        desk.write("project/.minidsh.toml", &format!("permissions = '{mode}'"));
        assert_eq!(desk.coding("").settings().unwrap().permissions.unwrap().to_string(), "all");
    }
}

#[tokio::test]
#[cfg(unix)]
async fn always_holds_at_once_and_in_later_sessions_until_it_is_removed() {
    let desk = Desk::new();
    let echoing = || desk.scripted("", [shell("echo b"), say("Done.")]);
    let agent = echoing().open(session("a")).await.unwrap();
    Coding::allow_always(&agent, &Rule::for_commands_like("echo a")).await.unwrap();
    assert_eq!(agent.run("Go.").await.unwrap().text(), "Done.");
    assert_eq!(run(&echoing(), "b", "Go.").await.text(), "Done.");

    desk.write("other/.git/HEAD", "");
    assert!(desk.coding("").with_workspace(desk.at("other")).settings().unwrap().allow.is_empty());
    assert_eq!(desk.coding("").saved_rules().unwrap(), ["allow shell(echo *)"]);
    desk.coding("").remove_saved_rule("shell(echo *)").unwrap();
    assert!(matches!(run(&echoing(), "c", "Go.").await, Outcome::Suspended(_)));
}
