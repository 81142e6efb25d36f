use crate::Project;
use minidsh::llm::EchoModel;
use minidsh::prelude::*;
use minidsh::session_api::{SessionError, SessionRewind};
use minidsh_checkpoints::{RewindError, finish_rewind, rewind};
use minidsh_testkit::{Map, ScriptedModel, call, json};

const CHANGED_BY_HAND: &str = "left a alone: something other than the agent has changed it since";

async fn two_turns() -> Project {
    let project = Project::new().await;
    project.turn("first", &[("a", "one")]).await;
    project.turn("second", &[("a", "two"), ("b", "new")]).await;
    project
}

fn conversation(agent: &Agent) -> Vec<String> {
    let state = agent.session().state();
    state.surface().messages().iter().map(|message| message.content.clone()).collect()
}

#[tokio::test]
async fn the_files_and_the_conversation_go_back() {
    let project = two_turns().await;

    let rewound = rewind(&project.agent, 1).await.unwrap();

    assert_eq!(
        rewound.to_string(),
        "restored a\nremoved b\n\
         Back at the end of turn 1. What shell commands and MCP tools did is not undone."
    );
    assert_eq!(project.read("a").await.unwrap(), "one");
    assert_eq!(project.read("b").await, None);
    assert_eq!(conversation(&project.agent), ["first", "echo: first"]);
}

#[tokio::test]
async fn turn_zero_is_the_start() {
    let project = two_turns().await;
    project.rewind(0).await;
    assert_eq!(project.read("a").await.unwrap(), "zero");
    assert_eq!(conversation(&project.agent), [""; 0]);
}

#[tokio::test]
async fn a_later_rewind_goes_forward_again() {
    let project = two_turns().await;
    project.rewind(0).await;

    assert_eq!(project.rewind(2).await, ["restored a", "restored b"]);
    assert_eq!(project.read("a").await.unwrap(), "two");
    assert_eq!(project.read("b").await.unwrap(), "new");
}

#[tokio::test]
async fn a_removed_file_comes_back() {
    let project = Project::new().await;
    project.agent.context().fs().unwrap().remove("a".as_ref()).await.unwrap();
    project.turn("first", &[]).await;

    assert_eq!(project.rewind(0).await, ["restored a"]);
    assert_eq!(project.read("a").await.unwrap(), "zero");
}

#[tokio::test]
async fn an_edit_after_the_last_change_is_kept() {
    let project = two_turns().await;
    project.edit_by_hand("a", "mine").await;

    assert_eq!(project.rewind(1).await, [CHANGED_BY_HAND, "removed b"]);
    assert_eq!(project.read("a").await.unwrap(), "mine");
}

#[tokio::test]
async fn an_edit_between_two_changes_is_kept() {
    let project = Project::new().await;
    project.turn("first", &[("a", "one")]).await;
    project.edit_by_hand("a", "one, and mine").await;
    project.turn("second", &[("a", "two, and mine")]).await;

    assert_eq!(project.rewind(0).await, [CHANGED_BY_HAND]);
}

#[tokio::test]
async fn a_change_that_was_logged_and_never_made_is_no_obstacle() {
    let project = two_turns().await;
    // As a crash between the record and the write leaves it.
    project.edit_by_hand("a", "one").await;

    assert_eq!(project.rewind(0).await, ["restored a", "removed b"]);
}

#[tokio::test]
async fn a_damaged_checkpoint_is_not_used() {
    let project = Project::new().await;
    project.turn("first", &[("a", "one")]).await;
    std::fs::write(project.checkpoint_of_zero("s"), "damaged").unwrap();

    assert_eq!(project.rewind(0).await, ["left a alone: its earlier bytes were not saved"]);
    assert_eq!(project.read("a").await.unwrap(), "one");
}

#[tokio::test]
async fn a_rewind_that_was_cut_short_is_finished_once() {
    let project = two_turns().await;
    // As a crash leaves it: the rewind is logged, and one of its two files is restored.
    project.agent.session().append(SessionRewind::new(1_u64)).await.unwrap();
    project.write("a", b"zero").await;

    let finished = finish_rewind(&project.agent).await.unwrap();
    assert_eq!(finished.len(), 1, "{finished:?}");
    assert_eq!(finished[0].to_string(), "removed b");

    let seq = project.agent.session().state().seq();
    assert_eq!(finish_rewind(&project.agent).await.unwrap(), []);
    assert_eq!(project.agent.session().state().seq(), seq, "the second call appended");
}

#[tokio::test]
async fn an_open_turn_is_closed_first() {
    let builder = Agent::builder()
        .model(ScriptedModel::new([call("pay", json!({}))]))
        .tool(tool("pay", "Pays", async |_: Map| Ok("paid")))
        .ask_before("pay");
    let project = Project::with(builder).await;
    project.turn("first", &[("a", "one")]).await;
    assert_eq!(project.agent.waiting().len(), 1);

    assert_eq!(project.rewind(0).await, ["restored a"]);
    assert_eq!(project.agent.waiting().len(), 0);
}

#[tokio::test]
async fn a_turn_that_has_not_ended_is_refused() {
    let project = two_turns().await;
    let error = rewind(&project.agent, 3).await.unwrap_err();
    assert!(matches!(error, RewindError::Session(SessionError::NoSuchTurn(3))), "{error}");
}

#[tokio::test]
async fn without_the_plugin_nothing_is_rewound() {
    let agent = Agent::builder().model(EchoModel::new()).build().await.unwrap();
    agent.run("first").await.unwrap();

    let error = rewind(&agent, 0).await.unwrap_err();
    assert!(matches!(error, RewindError::NotMounted(_)), "{error}");
    assert_eq!(conversation(&agent), ["first", "echo: first"]);
}
