//! OAuth against a server whose tokens run out at once.

use crate::host::{Host, assert_contains};
use crate::remote::{response, status};
use crate::stand_in::introduction;
use minidsh_test_support::provider::{Answer, Provider, Seen};
use minidsh_tools_mcp::McpConfig;
use reqwest::Url;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::{AtomicU32, Ordering};

fn document(body: Value) -> Answer {
    Answer { headers: "content-type: application/json\r\n".into(), ..body.to_string().into() }
}

/// It is its own authorization server, and takes only a token that a refresh has given.
fn guarded_server() -> Provider {
    let issued = AtomicU32::new(0);
    Provider::new(move |_, request| {
        let origin = format!("http://{}", request.headers["host"]);
        match request.path.as_str() {
            "/resource" => document(
                json!({"resource": format!("{origin}/v1"), "authorization_servers": [origin]}),
            ),
            "/.well-known/oauth-authorization-server" => document(json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            })),
            "/token" => {
                let is_first = issued.fetch_add(1, Ordering::Relaxed) == 0;
                let (token, seconds) = if is_first { ("stale", 1) } else { ("fresh", 3600) };
                document(json!({
                    "access_token": token,
                    "token_type": "Bearer",
                    "expires_in": seconds,
                    "refresh_token": "again",
                }))
            }
            "/v1" => answer_mcp(request, &origin),
            _ => status(404),
        }
    })
}

fn answer_mcp(request: &Seen, origin: &str) -> Answer {
    if request.headers.get("authorization").is_none_or(|token| token != "Bearer fresh") {
        let headers =
            format!("www-authenticate: Bearer resource_metadata=\"{origin}/resource\"\r\n");
        return Answer { headers, ..status(401) };
    }
    match request.body["method"].as_str() {
        Some("initialize") => response(request, "result", introduction()),
        Some("tools/list") => {
            response(request, "result", json!({"tools": [{"name": "pay", "inputSchema": {}}]}))
        }
        _ => status(202),
    }
}

/// Plays the browser of a user who agrees.
fn agree(address: &str) {
    let query: HashMap<String, String> =
        Url::parse(address).unwrap().query_pairs().into_owned().collect();
    let callback = Url::parse(&query["redirect_uri"]).unwrap();
    let mut browser = TcpStream::connect(("127.0.0.1", callback.port().unwrap())).unwrap();
    write!(browser, "GET /callback?code=c&state={} HTTP/1.1\r\n\r\n", query["state"]).unwrap();
}

async fn connect(config: &McpConfig) -> Host {
    let host = Host::connected_to(json!({})).await;
    config.clone().connect(&host.ctx).await;
    host
}

#[tokio::test]
async fn a_login_is_refreshed_until_the_logout() {
    let server = guarded_server();
    let tokens = tempfile::tempdir().unwrap();
    let file = json!({"mcpServers": {"s": {"url": server.url, "oauth": {"client_id": "me"}}}});
    let config = file.to_string().parse::<McpConfig>().unwrap().with_tokens_in(tokens.path());
    assert_contains(&connect(&config).await.problems(), "mcp login");

    config.log_in("s", agree).await.unwrap();
    let host = connect(&config).await;
    assert_eq!(host.tool_names(), ["s__pay"], "{}", host.problems());

    config.log_out("s").unwrap();
    assert_contains(&connect(&config).await.problems(), "mcp login");
}
