use crate::{Desk, run, session, ticket_tool, write_file};
use minidsh_coding::minidsh::Builder;
use minidsh_coding::minidsh::replay::{Recording, ReplayError};
use minidsh_coding::minidsh::session_api::ApprovalDecision;
use minidsh_coding::{Coding, CodingError, ReplayTools};
use minidsh_testkit::{call, json, say};

async fn recording(desk: &Desk) -> Recording {
    Recording::from_file(desk.at("home/sessions/s.jsonl")).await.unwrap()
}

async fn replay(
    desk: &Desk,
    coding: &Coding,
    tools: ReplayTools,
) -> Result<Vec<String>, CodingError> {
    let replayed = coding.replay(recording(desk).await, tools, |builder| builder).await?;
    Ok(replayed.answers)
}

#[tokio::test]
async fn a_replay_needs_the_parts_that_you_added() {
    let desk = Desk::new();
    let coding =
        desk.scripted("allow = ['ticket']", [call("ticket", json!({"id": 7})), say("done")]);
    let builder = coding.builder_for(session("s")).await.unwrap();
    let agent = builder.tool(ticket_tool()).build().await.unwrap();
    agent.run("go").await.unwrap();
    agent.close().await;

    let with_ticket = |builder: Builder| builder.tool(ticket_tool());
    let replayed = coding.replay(recording(&desk).await, ReplayTools::Recorded, with_ticket).await;
    assert_eq!(replayed.unwrap().answers, ["done"]);

    let error = replay(&desk, &coding, ReplayTools::Recorded).await.unwrap_err();
    assert!(matches!(error, CodingError::Replay(ReplayError::Diverged(_))), "{error}");
}

#[tokio::test]
async fn a_change_of_the_projects_instructions_is_a_difference() {
    let desk = Desk::new();
    let coding = desk.scripted("", [say("done")]);
    run(&coding, "s", "go").await;
    desk.write("project/AGENTS.md", "Use tabs.");

    let error = replay(&desk, &coding, ReplayTools::Recorded).await.unwrap_err();
    assert!(error.to_string().contains("Use tabs."), "{error}");
}

#[tokio::test]
async fn tools_run_only_in_a_live_replay() {
    let desk = Desk::new();
    run(&desk.scripted("permissions = 'edit'", [write_file("a", "new"), say("done")]), "s", "go")
        .await;
    std::fs::remove_file(desk.at("project/a")).unwrap();
    let coding = desk.scripted("", []);

    replay(&desk, &coding, ReplayTools::Recorded).await.unwrap();
    assert_eq!(desk.read("project/a"), None);

    replay(&desk, &coding, ReplayTools::Live).await.unwrap();
    assert_eq!(desk.read("project/a").unwrap(), "new");
}

#[tokio::test]
async fn the_permissions_change_where_the_recording_changed_them() {
    let desk = Desk::new();
    for mode in ["read-only", "edit"] {
        let settings = format!("permissions = '{mode}'");
        run(&desk.scripted(&settings, [write_file("a", "new"), say(mode)]), "s", "go").await;
    }

    let answers = replay(&desk, &desk.scripted("", []), ReplayTools::Recorded).await.unwrap();
    assert_eq!(answers, ["read-only", "edit"]);
}

#[tokio::test]
async fn a_recordings_own_roots_and_servers_are_not_opened() {
    let desk = Desk::new();
    desk.write("extra/mcp.json", r#"{"mcpServers": {}}"#);
    let extra = desk.at("extra");
    let settings = format!("add-root = [{extra:?}]\nmcp-config = {:?}", extra.join("mcp.json"));
    run(&desk.scripted(&settings, [say("done")]), "s", "go").await;
    // Opening either would fail.
    std::fs::remove_dir_all(extra).unwrap();

    let answers = replay(&desk, &desk.scripted("", []), ReplayTools::Live).await.unwrap();
    assert_eq!(answers, ["done"]);
}

#[tokio::test]
async fn a_recording_with_paths_of_its_machine_replays_in_another_checkout() {
    let first = Desk::new();
    first.write("project/a", "inside");
    first.write("extra/b", "in a root");
    let read = |path: &str| call("read_file", json!({"path": first.at(path)}));
    let settings = format!("add-root = [{:?}]\ndeny = ['read(secret)']", first.at("extra"));
    let script =
        [read("project/a"), read("extra/b"), read("project/secret"), read("outside"), say("done")];
    run(&first.scripted(&settings, script), "s", "go").await;

    let second = Desk::new();
    let coding = second.scripted("", []);
    let replayed = coding.replay(recording(&first).await, ReplayTools::Recorded, |builder| builder);
    assert_eq!(replayed.await.unwrap().answers, ["done"]);
}

#[tokio::test]
async fn a_session_replays_whose_mode_was_changed_while_a_call_waited() {
    let desk = Desk::new();
    run(&desk.scripted("", [write_file("a", "new")]), "s", "go").await;
    let coding = desk.scripted("permissions = 'all'", [say("done")]);
    let agent = coding.open(session("s")).await.unwrap();
    agent.approve_all().await.unwrap();
    agent.close().await;

    let answers = replay(&desk, &desk.scripted("", []), ReplayTools::Recorded).await.unwrap();
    assert_eq!(answers, ["done"]);
}

#[tokio::test]
async fn a_live_replay_does_not_run_what_was_edited_away_as_the_mode_changed() {
    let desk = Desk::new();
    run(&desk.scripted("", [write_file("a", "new")]), "s", "go").await;
    let coding = desk.scripted("permissions = 'all'", [say("done")]);
    let agent = coding.open(session("s")).await.unwrap();
    let edited = json!({"path": "b", "content": "new"});
    let approval = ApprovalDecision::new(&agent.waiting()[0].id, true);
    agent.decide_edited(approval, edited).await.unwrap();
    agent.advance().await.unwrap();
    agent.close().await;

    replay(&desk, &coding, ReplayTools::Recorded).await.unwrap();
    replay(&desk, &coding, ReplayTools::Live).await.unwrap_err();
    assert_eq!(desk.read("project/a"), None);
}
