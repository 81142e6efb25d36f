//! A session with its subagents, as a page and as a trajectory.

use crate::log::Log;
use minidsh_llm_api::Usage;
use minidsh_report::Report;
use minidsh_session_api::{ApprovalRequest, Custom, SubagentLink, ToolOutcome, ToolResult};
use minidsh_tools_api::meta;
use serde_json::{Map, json};

fn edit(log: &mut Log) {
    let id = log.call("edit_file", json!({"path": "a.rs"}));
    let mut facts = Map::new();
    facts.insert(meta::PATH.into(), json!("/work/a.rs"));
    facts.insert(meta::DIFF.into(), json!("@@ -1 +1 @@\n-old\n+new\n"));
    log.start(&id).add(ToolResult::new(&id, ToolOutcome::Ok, "Edited.").meta(facts));
}

/// A session that edits a file, and then has the session `child` work for it.
fn delegating(id: &str, child: &str) -> Log {
    let mut log = Log::new(id, "/work");
    log.prompt("Go.").reply("", [100, 0, 10]);
    edit(&mut log);
    log.next_step().reply("", [200, 0, 10]);
    let task = log.call("task", json!({"prompt": "Help."}));
    let link = SubagentLink::new(&task, child);
    log.start(&task).add(Custom::new(SubagentLink::NAME, link.data()));
    log.add(ToolResult::new(&task, ToolOutcome::Ok, "Helped.").usage(Usage::new(1000, 200)));
    log.next_step().reply("Done.", [300, 0, 10]).done();
    log
}

#[test]
fn a_subagents_calls_are_under_its_card_and_its_files_are_listed() {
    let parent = delegating("parent", "child");
    // Its link leads back to itself.
    let child = delegating("child", "child");
    let report = Report::with_subagents(&parent.records, [&child.records[..]]).unwrap();

    let page = report.html();
    assert_eq!(page.matches("Its subagent: 2 calls in 3 steps").count(), 1);
    assert!(page.contains("200 in, 0% cached, 10 out · 1,200 tokens in subagents"));
    assert_eq!(page.matches(r#"<a class="file""#).count(), 1);
    assert!(page.contains(r#"<code>a.rs</code><span class="tally"><ins>+2</ins>"#));
    assert_eq!(report.markdown().matches("#### `edit_file`").count(), 2);
}

#[test]
fn a_trajectory_embeds_its_subagents() {
    let parent = delegating("parent", "child");
    let mut child = Log::new("child", "/work");
    child.prompt("Help.").reply("Helped.", [1000, 0, 200]).done();
    let mut trajectory =
        Report::with_subagents(&parent.records, [&child.records[..]]).unwrap().atif();

    trajectory["agent"]["version"].take();
    trajectory["subagent_trajectories"][0]["agent"]["version"].take();
    insta::assert_snapshot!(format!("{trajectory:#}"));
}

fn waiting(id: &str) -> Log {
    let mut log = Log::new(id, "/work");
    log.prompt("Pay.").reply("", [1, 0, 1]);
    let pay = log.call("pay", json!({}));
    log.add(ApprovalRequest::new(&pay, "pay", json!({})));
    log
}

#[test]
fn the_top_says_what_is_awaited_and_how_to_go_on() {
    let page = waiting("s").html();
    let (top, _) = page.split_once("</header>").unwrap();
    assert!(top.contains("approval of call_6 pay {}"));
    assert!(top.contains("<code>minidsh approve s</code> <code>minidsh deny s</code>"));
}

#[test]
fn no_command_is_made_from_an_id_that_a_shell_would_read() {
    assert!(!waiting("s; rm -r ~").html().contains("minidsh approve"));
}
