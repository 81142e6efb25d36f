#![cfg(unix)]

use crate::{is_running, until, use_tool};
use minidsh::prelude::*;
use minidsh::tools_api::ToolOutcome;
use minidsh::tools_mcp::{McpConfig, McpProblem};
use minidsh_test_support::provider::{Answer, Provider};
use minidsh_testkit::json;
use serde_json::Value;
use std::sync::{Arc, Mutex};

const STAND_IN: &str = env!("CARGO_BIN_EXE_mcp-stand-in");

/// Also gives the problems that were reported.
async fn connect(servers: Value) -> (Scope, String) {
    let ctx = Agent::builder().plugin(minidsh::shell::LocalShell::new(".")).into_scope().unwrap();
    let problems = Arc::new(Mutex::new(String::new()));
    let noted = problems.clone();
    ctx.on(move |problem: &McpProblem, _| *noted.lock().unwrap() += &format!("{problem}\n"));
    json!({"mcpServers": servers}).to_string().parse::<McpConfig>().unwrap().connect(&ctx).await;
    (ctx, problems.lock().unwrap().clone())
}

async fn text(ctx: &Context, name: &str) -> String {
    use_tool(ctx, name, json!({})).await.text
}

#[tokio::test]
async fn bad_servers_and_bad_tools_are_reported_and_harm_no_other() {
    let (ctx, problems) = connect(json!({
        "s": {"command": STAND_IN},
        "dead": {"command": "sh", "args": ["-c", "echo no licence >&2"]},
        "silent": {"command": "sleep", "args": ["60"], "startup_timeout_s": 1},
        "unset": {"command": "${MINIDSH_NO_SUCH_VARIABLE}"},
    }))
    .await;
    for words in [
        "no licence",
        "\"silent\": it did not answer",
        "MINIDSH_NO_SUCH_VARIABLE is not set",
        "\"refused\" is left out",
    ] {
        assert!(problems.contains(words), "{problems}");
    }
    let names =
        Vec::from_iter(ctx.tools().unwrap().specs(&ctx).iter().map(|spec| spec.name.clone()));
    assert_eq!(
        (names.len(), text(&ctx, &names[0]).await, text(&ctx, &names[1]).await),
        (8, "called a.b".into(), "called a_b".into())
    );
    assert_eq!(use_tool(&ctx, "s__fail", json!({})).await.outcome, ToolOutcome::Error);
    let rich = use_tool(&ctx, "s__rich", json!({})).await;
    assert_eq!(
        (&*rich.text, &rich.attachments[..]),
        (r#"{"n":1}"#, &[Block::image("image/png", "AAAA")][..])
    );
    text(&ctx, "s__grow").await;
    until("the new list", || {
        ctx.named::<dyn Tool>("s__grown").is_some() && ctx.named::<dyn Tool>("s__grow").is_none()
    })
    .await;
}

#[tokio::test]
async fn a_timeout_cancels_a_crashed_server_comes_back_and_none_outlives_its_scope() {
    let (ctx, _) = connect(json!({"s": {"command": STAND_IN, "timeout_s": 1}})).await;
    assert!(text(&ctx, "s__hang").await.contains("Outcome unknown: the call timed out"));
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    let first = text(&ctx, "s__about").await;
    assert!(
        first.ends_with(" 1 None"),
        "it heard of the cancel, and got none of our variables: {first}"
    );
    assert_eq!(use_tool(&ctx, "s__crash", json!({})).await.outcome, ToolOutcome::Unknown);
    let second = text(&ctx, "s__about").await;
    let pid = second.strip_suffix(" 0 None").unwrap();
    assert!(is_running(pid) && !first.starts_with(pid));
    ctx.dispose().await;
    until("the server to end", || !is_running(pid)).await;
}

/// Answers as an MCP server with one tool, except for `tools/call`.
fn http_server(on_call: Answer) -> Provider {
    Provider::new(move |_, asked| {
        let result = match asked.body["method"].as_str() {
            Some("initialize") => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
            }
            Some("tools/list") => json!({"tools": [{"name": "pay", "inputSchema": {}}]}),
            Some("tools/call") => return on_call.clone(),
            Some(_) => return Answer { status: Some(202), ..Answer::default() },
            None => return Answer { status: Some(404), ..Answer::default() },
        };
        let mut answer =
            Answer::error(200, json!({"jsonrpc": "2.0", "id": asked.body["id"], "result": result}));
        answer.headers += "mcp-session-id: 1\r\n";
        answer
    })
}

#[tokio::test]
async fn a_call_that_an_http_server_lost_is_unknown_and_no_error_shows_the_url() {
    let not_http = Answer { status: Some(7), ..Answer::default() };
    let mut forgotten = Answer::from("id: 1\nretry: 10\ndata:\n\n".to_owned());
    forgotten.headers = "content-type: text/event-stream\r\n".into();
    for on_call in [not_http.clone(), forgotten] {
        let server = http_server(on_call);
        let (ctx, _) =
            connect(json!({"s": {"url": format!("{}?key=secret", server.url), "timeout_s": 20}}))
                .await;
        let output = use_tool(&ctx, "s__pay", json!({})).await;
        assert_eq!(output.outcome, ToolOutcome::Unknown, "{}", output.text);
        assert!(
            output.text.contains("failed during the call") && !output.text.contains("secret"),
            "{}",
            output.text
        );
    }
    let broken = Provider::answering([not_http]);
    let (_, problems) = connect(json!({"s": {"url": format!("{}?key=secret", broken.url)}})).await;
    assert!(
        problems.contains("error sending request") && !problems.contains("secret"),
        "{problems}"
    );
}

#[tokio::test]
async fn hints_count_only_from_a_trusted_server() {
    let (ctx, _) = connect(
        json!({"any": {"command": STAND_IN}, "ours": {"command": STAND_IN, "trusted": true}}),
    )
    .await;
    ctx.mount(minidsh::permission::Permissions::new(minidsh::permission::Mode::ReadOnly)).unwrap();
    for (name, effect, outcome) in [
        ("any__about", Effect::Once, ToolOutcome::Denied),
        ("ours__about", Effect::Read, ToolOutcome::Ok),
    ] {
        assert_eq!(
            (
                ctx.named::<dyn Tool>(name).unwrap().effect(),
                use_tool(&ctx, name, json!({})).await.outcome
            ),
            (effect, outcome)
        );
    }
}

#[tokio::test]
async fn an_endless_list_of_tools_is_cut() {
    let (ctx, problems) = connect(json!({"s": {"command": STAND_IN, "args": ["endless"]}})).await;
    assert!(problems.contains("more than 1000 tools"), "{problems}");
    assert_eq!(ctx.tools().unwrap().specs(&ctx).len(), 1000);
}
