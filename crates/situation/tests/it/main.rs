//! What the model is told, and when.

use minidsh::llm::EchoModel;
use minidsh::prelude::*;
use minidsh_situation::Situation;
use minidsh_testkit::{ScriptedModel, say};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

fn git(folder: &Path, args: &str) {
    assert!(
        Command::new("git")
            .args(args.split(' '))
            .current_dir(folder)
            .output()
            .unwrap()
            .status
            .success()
    );
}

async fn open(folder: &Path, model: impl Model) -> Agent {
    let agent = Agent::builder()
        .model(model)
        .jsonl(folder.join(".git/logs-of-agents"))
        .session("s")
        .build()
        .await
        .unwrap();
    Situation::new(folder).mount(agent.context()).await.unwrap();
    agent
}

fn repository() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    git(folder.path(), "init -b first");
    std::fs::write(folder.path().join("mine.txt"), "").unwrap();
    folder
}

fn prompt_of(agent: &Agent) -> String {
    agent.session().state().header().system.clone()
}

fn last_news(agent: &Agent) -> String {
    let messages = agent.session().state().derive_messages();
    messages.get(messages.len() - 2).unwrap().content.clone()
}

#[tokio::test]
async fn the_prompt_stays_and_a_change_is_told_once() {
    let folder = repository();
    let agent = open(folder.path(), EchoModel::new()).await;
    agent.run("One.").await.unwrap();
    let first = prompt_of(&agent);
    assert!(first.ends_with("- Git branch: first\n- Uncommitted changes: ?? mine.txt"), "{first}");
    agent.close().await;

    git(folder.path(), "checkout -b second");
    let agent = open(folder.path(), EchoModel::new()).await;
    agent.run("Two.").await.unwrap();
    assert_eq!(
        last_news(&agent),
        "This has changed since the session began:\n- Git branch: second"
    );
    agent.run("Three.").await.unwrap();
    assert_eq!((last_news(&agent), prompt_of(&agent)), ("Three.".into(), first));
}

#[tokio::test]
async fn a_request_that_is_sent_again_is_the_same() {
    let folder = repository();
    let agent =
        open(folder.path(), ScriptedModel::new([say("Never.").after(Duration::from_secs(3600))]))
            .await;
    assert!(tokio::time::timeout(Duration::from_millis(300), agent.run("One.")).await.is_err());
    let first = prompt_of(&agent);
    agent.close().await;

    git(folder.path(), "checkout -b second");
    let agent = open(folder.path(), EchoModel::new()).await;
    assert_eq!(agent.resume().await.unwrap().text(), "echo: One.");
    assert_eq!(prompt_of(&agent), first);
}

#[tokio::test]
async fn an_interrupt_is_told_in_the_next_turn() {
    let folder = repository();
    let agent = open(
        folder.path(),
        ScriptedModel::new([say("Never.").after(Duration::from_secs(3600)), say("Yes.")]),
    )
    .await;
    let cancel = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        agent.cancel().await
    };
    let (ran, cancelled) = tokio::join!(agent.run("One."), cancel);
    ran.and(cancelled).unwrap();

    agent.run("Two.").await.unwrap();
    assert!(last_news(&agent).starts_with("The user interrupted your turn"));
}

#[tokio::test]
async fn git_is_not_run_where_the_repository_names_a_filter() {
    let folder = repository();
    git(folder.path(), "config filter.x.clean touch");
    let agent = open(folder.path(), EchoModel::new()).await;
    agent.run("One.").await.unwrap();
    assert!(prompt_of(&agent).ends_with("- Git branch: first"));
}
