//! Servers that are reached over HTTP, on loopback.

use crate::host::{Host, assert_contains};
use crate::stand_in::introduction;
use minidsh_test_support::provider::{Answer, Provider, Seen};
use minidsh_tools_api::{Effect, ToolOutcome};
use serde_json::{Value, json};

pub(crate) fn status(status: u16) -> Answer {
    Answer { status: Some(status), ..Answer::default() }
}

/// An answer whose status line no HTTP client accepts.
fn not_http() -> Answer {
    status(7)
}

/// A JSON-RPC response to `request`, whose `field` is `result` or `error`.
pub(crate) fn response(request: &Seen, field: &str, value: Value) -> Answer {
    let body = json!({"jsonrpc": "2.0", "id": request.body["id"], field: value});
    let headers = "content-type: application/json\r\nmcp-session-id: 1\r\n".into();
    Answer { headers, ..Answer::from(body.to_string()) }
}

/// A server that lists `tools`, and answers a call of any with `on_call`.
fn server(tools: Value, on_call: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Provider {
    Provider::new(move |_, request| match request.body["method"].as_str() {
        Some("initialize") => response(request, "result", introduction()),
        Some("tools/list") => response(request, "result", json!({"tools": tools})),
        Some("tools/call") => on_call(request),
        Some(_notification) => status(202),
        // The client asks for a stream of events, or to resume one.
        None => status(404),
    })
}

/// A server whose one tool is `pay`.
fn bank(on_call: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Provider {
    server(json!([{"name": "pay", "inputSchema": {}}]), on_call)
}

/// A host of `server`, under the name `s`, whose URL holds a secret.
async fn host_of(server: &Provider) -> Host {
    let url = format!("{}?key=secret", server.url);
    Host::connected_to(json!({"s": {"url": url, "timeout_s": 20}})).await
}

#[tokio::test]
async fn a_call_carries_the_configured_headers() {
    let bank = bank(|request| {
        let content = json!([{"type": "text", "text": request.headers["x-token"]}]);
        response(request, "result", json!({"content": content}))
    });
    let headers = json!({"X-Token": "${MINIDSH_NO_SUCH_VARIABLE:-open sesame}\n"});
    let host = Host::connected_to(json!({"s": {"url": bank.url, "headers": headers}})).await;

    assert_eq!(host.call("s__pay").await.text, "open sesame");
}

#[tokio::test]
async fn a_call_that_the_server_refuses_is_an_error() {
    let refusal = json!({"code": -32602, "message": "no such account"});
    let bank = bank(move |request| response(request, "error", refusal.clone()));

    let output = host_of(&bank).await.call("s__pay").await;

    assert_eq!(output.outcome, ToolOutcome::Error);
    assert_contains(&output.text, "no such account");
}

#[tokio::test]
async fn a_call_that_the_server_lost_has_an_unknown_outcome() {
    // A stream that ends before the result. Resuming it meets a 404: the session is forgotten.
    let forgotten = Answer {
        headers: "content-type: text/event-stream\r\n".into(),
        ..Answer::from("id: 1\nretry: 10\ndata:\n\n".to_owned())
    };
    for (case, answer) in [("not HTTP", not_http()), ("forgotten", forgotten)] {
        let bank = bank(move |_| answer.clone());

        let output = host_of(&bank).await.call("s__pay").await;

        assert_eq!(output.outcome, ToolOutcome::Unknown, "{case}: {}", output.text);
        assert_contains(&output.text, "failed during the call");
        assert!(!output.text.contains("secret"), "{case}: {}", output.text);
    }
}

#[tokio::test]
async fn a_failure_to_connect_does_not_show_the_url() {
    let broken = Provider::answering([not_http()]);

    let problems = host_of(&broken).await.problems();

    assert_contains(&problems, "error sending request");
    assert!(!problems.contains("secret"), "{problems}");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = bank(|_| not_http());
    let redirect = Answer { headers: format!("location: {}\r\n", elsewhere.url), ..status(307) };

    let host = host_of(&Provider::answering([redirect])).await;

    assert_ne!(host.problems(), "");
    assert_eq!(elsewhere.seen().len(), 0);
}

#[tokio::test]
async fn settings_that_cannot_work_are_reported_before_any_request() {
    let bank = bank(|_| not_http());
    let host = Host::connected_to(json!({
        "old": {"url": bank.url, "type": "SSE"},
        "torn": {"url": bank.url, "headers": {"X-Token": "two\nlines"}},
    }))
    .await;

    let problems = host.problems();
    assert_contains(&problems, r#""old": the old SSE transport is not supported"#);
    assert_contains(&problems, r#""torn": the header "X-Token" has a character that HTTP"#);
    assert_eq!(bank.seen().len(), 0);
}

#[tokio::test]
async fn a_tool_that_would_fill_the_prompt_is_left_out() {
    let tools = json!([
        {"name": "brief", "description": "x".repeat(60_000), "inputSchema": {}},
        {"name": "wordy", "description": "x".repeat(70_000), "inputSchema": {}},
    ]);

    let host = host_of(&server(tools, |_| not_http())).await;

    assert_eq!(host.tool_names(), ["s__brief"]);
    assert_contains(&host.problems(), "larger than 64 KiB");
}

#[tokio::test]
async fn a_trusted_servers_hints_give_each_tool_its_effect() {
    let cases = [
        (json!({"readOnlyHint": true, "idempotentHint": true}), Effect::Read),
        (json!({"readOnlyHint": false, "idempotentHint": true}), Effect::Idempotent),
        (json!({}), Effect::Once),
    ];
    for (hints, effect) in cases {
        let tools = json!([{"name": "t", "inputSchema": {}, "annotations": hints}]);
        let server = server(tools, |_| not_http());
        let host = Host::connected_to(json!({"s": {"url": server.url, "trusted": true}})).await;
        assert_eq!(host.tool("s__t").unwrap().effect(), effect, "{hints}");
    }
}

#[tokio::test]
async fn a_server_of_the_stateless_revision_is_used() {
    let server = Provider::new(|_, request| {
        let version = &request.body["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"];
        if version != "2026-07-28" {
            let error = json!({"code": -32022, "message": "Unsupported protocol version"});
            return Answer { status: Some(400), ..response(request, "error", error) };
        }
        let mut result = match request.body["method"].as_str() {
            Some("server/discover") => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
            }
            Some("tools/list") => json!({"tools": [{"name": "pay", "inputSchema": {}}]}),
            _ => json!({"content": [{"type": "text", "text": "paid"}]}),
        };
        result["resultType"] = json!("complete");
        result["ttlMs"] = json!(0);
        result["cacheScope"] = json!("private");
        response(request, "result", result)
    });
    let host = host_of(&server).await;
    assert_eq!(host.call("s__pay").await.text, "paid", "{}", host.problems());
}
