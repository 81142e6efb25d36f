//! Servers that are child processes.

use crate::host::{Host, assert_contains};
use crate::stand_in;
use minidsh_message::Block;
use minidsh_permission::{Mode, Permissions};
use minidsh_test_support::{is_running, until};
use minidsh_tools_api::{Effect, ExecutionMode, ToolOutcome};
use serde_json::{Value, json};

/// A host with one server, named `s`.
async fn host_of(server: Value) -> Host {
    Host::connected_to(json!({"s": server})).await
}

/// Calls a tool whose text is JSON.
async fn json_result(host: &Host, tool: &str) -> Value {
    let text = host.call(tool).await.text;
    serde_json::from_str(&text).expect(&text)
}

/// What the stand-in says about its own process.
async fn about(host: &Host) -> Value {
    json_result(host, "s__about").await
}

#[tokio::test]
async fn bad_servers_are_reported_and_harm_no_other() {
    let host = Host::connected_to(json!({
        "s": stand_in::settings(),
        "dead": {"command": "sh", "args": ["-c", "echo no licence >&2"]},
        "silent": {"command": "sleep", "args": ["60"], "startup_timeout_s": 1},
        "unset": {"command": "${MINIDSH_NO_SUCH_VARIABLE}"},
    }))
    .await;

    let problems = host.problems();
    assert_contains(&problems, r#""dead": sh did not start as an MCP server; it said: no licence"#);
    assert_contains(&problems, r#""silent": it did not answer within 1 s"#);
    assert_contains(&problems, r#""unset": the variable MINIDSH_NO_SUCH_VARIABLE is not set"#);
    assert_eq!(host.call("s__about").await.outcome, ToolOutcome::Ok);
}

#[tokio::test]
async fn a_disabled_server_is_not_started() {
    let host = host_of(stand_in::with("disabled", true)).await;
    assert_eq!(host.tool_names(), [""; 0]);
    assert_eq!(host.problems(), "");
}

#[tokio::test]
async fn the_tools_of_every_page_are_offered_except_one_that_providers_refuse() {
    let host = host_of(stand_in::settings()).await;

    let expected = [
        "s__a_b",
        "s__a_b_c0676d9e",
        "s__about",
        "s__ask",
        "s__crash",
        "s__fail",
        "s__grow",
        "s__hang",
        "s__rich",
    ];
    assert_eq!(host.tool_names(), expected);
    assert_contains(&host.problems(), r#"its tool "refused" is left out"#);
}

#[tokio::test]
async fn tools_whose_names_collide_are_told_apart() {
    let host = host_of(stand_in::settings()).await;
    assert_eq!(host.call("s__a_b").await.text, "called a.b with {}");
    assert_eq!(host.call("s__a_b_c0676d9e").await.text, "called a_b with {}");
}

#[tokio::test]
async fn a_server_does_not_replace_anothers_tool() {
    let host = host_of(stand_in::settings()).await;
    let first_pid = about(&host).await["pid"].take();

    host.connect(json!({"s": stand_in::settings()})).await;

    assert_eq!(about(&host).await["pid"], first_pid);
    assert_contains(&host.problems(), r#""a_b" is left out: another tool has its name"#);
}

#[tokio::test]
async fn an_endless_list_of_tools_is_cut() {
    let host = host_of(stand_in::endless()).await;
    assert_contains(&host.problems(), "more than 1000 tools");
    assert_eq!(host.tool_names().len(), 1000);
}

#[tokio::test]
async fn the_tools_follow_a_list_that_changes() {
    let host = host_of(stand_in::settings()).await;
    let count = host.tool_names().len();

    host.call("s__grow").await;

    until("the new tool", || host.tool("s__grown").is_some()).await;
    assert!(host.tool("s__grow").is_none(), "the old tool is still offered");
    assert_eq!(host.tool_names().len(), count);
}

#[tokio::test]
async fn a_tools_own_failure_is_an_error() {
    let host = host_of(stand_in::settings()).await;
    let output = host.call("s__fail").await;
    assert_eq!(output.outcome, ToolOutcome::Error);
    assert_eq!(output.text, "no luck");
}

#[tokio::test]
async fn images_and_structured_content_reach_the_model() {
    let host = host_of(stand_in::settings()).await;
    let output = host.call("s__rich").await;
    assert_eq!(output.text, r#"{"n":1}"#);
    assert_eq!(output.attachments, [Block::image("image/png", "AAAA")]);
}

#[tokio::test]
async fn a_server_starts_in_its_folder_with_few_of_our_variables() {
    let folder = tempfile::tempdir().unwrap();
    let host = host_of(stand_in::with("cwd", json!(folder.path()))).await;

    let about = about(&host).await;

    assert_eq!(about["folder"], json!(folder.path().canonicalize().unwrap()));
    let variables = about["variables"].as_array().unwrap();
    assert!(variables.contains(&json!("PATH")), "{variables:?}");
    // Cargo sets this one for every test.
    assert!(!variables.contains(&json!("CARGO")), "{variables:?}");
}

#[tokio::test]
async fn a_call_that_times_out_is_cancelled_at_the_server() {
    let host = host_of(stand_in::with("timeout_s", 1)).await;

    let output = host.call("s__hang").await;
    assert_contains(&output.text, "Outcome unknown: the call timed out");

    // The cancellation is sent in the background, so a call may overtake it.
    for _ in 0..100 {
        if about(&host).await["cancellations"] == 1 {
            return;
        }
    }
    panic!("the server never heard of the cancellation");
}

#[tokio::test]
async fn a_crash_leaves_the_outcome_unknown_and_the_server_comes_back() {
    let host = host_of(stand_in::settings()).await;
    let before = about(&host).await;

    assert_eq!(host.call("s__crash").await.outcome, ToolOutcome::Unknown);

    let after = about(&host).await;
    assert_ne!(after["pid"], before["pid"]);
}

#[tokio::test]
async fn a_crash_in_a_call_that_is_safe_to_repeat_is_a_plain_error() {
    let host = host_of(stand_in::with("trusted", true)).await;
    let output = host.call("s__crash").await;
    assert_eq!(output.outcome, ToolOutcome::Error);
    assert_contains(&output.text, "The MCP server s failed");
}

#[tokio::test]
async fn a_server_that_comes_back_is_asked_for_its_tools_again() {
    let host = host_of(stand_in::settings()).await;
    host.call("s__grow").await;
    until("the changed list", || host.tool("s__grow").is_none()).await;

    host.call("s__crash").await;
    host.call("s__about").await;

    until("the list of a fresh server", || host.tool("s__grow").is_some()).await;
}

#[tokio::test]
async fn a_server_ends_with_its_scope() {
    let host = host_of(stand_in::settings()).await;
    let pid = about(&host).await["pid"].to_string();
    assert!(is_running(&pid));

    host.ctx.dispose().await;

    until("the server to end", || !is_running(&pid)).await;
}

#[tokio::test]
async fn hints_count_only_from_a_trusted_server() {
    let cases = [
        (false, Effect::Once, ExecutionMode::Exclusive, ToolOutcome::Denied),
        (true, Effect::Read, ExecutionMode::Parallel, ToolOutcome::Ok),
    ];
    for (trusted, effect, mode, outcome) in cases {
        let host = host_of(stand_in::with("trusted", trusted)).await;
        host.ctx.mount(Permissions::new(Mode::ReadOnly)).unwrap();

        let tool = host.tool("s__about").unwrap();
        assert_eq!(tool.effect(), effect, "trusted: {trusted}");
        assert_eq!(tool.execution_mode(), mode, "trusted: {trusted}");
        assert_eq!(host.call("s__about").await.outcome, outcome, "trusted: {trusted}");
    }
}

#[tokio::test]
async fn a_form_is_refused() {
    let host = host_of(stand_in::settings()).await;
    let response = json_result(&host, "s__ask").await;
    assert_contains(&response["error"].to_string(), "does not support elicitation");
}

#[tokio::test]
async fn a_form_gets_its_defaults_if_they_are_accepted() {
    let host = host_of(stand_in::with("accept_defaults", true)).await;
    let response = json_result(&host, "s__ask").await;
    assert_eq!(response["result"], json!({"action": "accept", "content": {"size": 3}}));
}

#[tokio::test]
async fn a_server_has_time_to_save_its_work() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("saved");
    let mut server = stand_in::settings();
    let mut args = vec![json!("-c"), json!(r#""$@"; touch "$0""#), json!(saved)];
    args.push(server["command"].take());
    args.extend(server["args"].as_array().unwrap().clone());
    server["command"] = json!("sh");
    server["args"] = json!(args);
    let host = host_of(server).await;
    assert!(!saved.exists());

    host.ctx.dispose().await;
    until("it has saved", || saved.exists()).await;
}
