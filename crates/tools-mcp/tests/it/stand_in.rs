//! A local MCP server with a tool for each way of misbehaving.
//!
//! It is this test binary, started again with only the test below selected, so there is no other
//! program to build. The client skips the test runner's own lines, as it does all that is not JSON.

use crate::host::Host;
use serde_json::{Value, json};
use std::{env, io, process};

/// Set in the server's process, to `ordinary` or `endless`.
const MODE_VARIABLE: &str = "MCP_STAND_IN";

/// The settings that start the stand-in.
pub(crate) fn settings() -> Value {
    json!({
        "command": env::current_exe().unwrap(),
        "args": ["--exact", "stand_in::answers_a_call", "--nocapture", "--quiet"],
        "env": {MODE_VARIABLE: "ordinary"},
    })
}

/// Those settings with one more field.
pub(crate) fn with(field: &str, value: impl Into<Value>) -> Value {
    let mut settings = settings();
    settings[field] = value.into();
    settings
}

/// The settings of a stand-in whose list of tools always has another page.
pub(crate) fn endless() -> Value {
    with("env", json!({MODE_VARIABLE: "endless"}))
}

#[tokio::test]
async fn answers_a_call() {
    if let Ok(mode) = env::var(MODE_VARIABLE) {
        StandIn { is_endless: mode == "endless", ..StandIn::default() }.serve();
    }
    let host = Host::connected_to(json!({"s": settings()})).await;
    let output = host.call_with("s__a_b", json!({"n": 1})).await;
    assert_eq!(output.text, r#"called a.b with {"n":1}"#, "{}", host.problems());
}

#[derive(Default)]
struct StandIn {
    is_endless: bool,
    /// Whether the tool `grow` has been called, which replaces it with `grown`.
    has_grown: bool,
    cancellations: u32,
}

impl StandIn {
    fn serve(mut self) -> ! {
        while let Some(request) = receive() {
            // More than a pipe holds, so a client that does not read it would hang.
            eprintln!("{}", "noise ".repeat(20_000));
            if let Some(result) = self.answer(&request) {
                send(json!({"id": request["id"], "result": result}));
            }
        }
        process::exit(0)
    }

    fn answer(&mut self, request: &Value) -> Option<Value> {
        match request["method"].as_str()? {
            "initialize" => Some(introduction()),
            "tools/list" if self.is_endless => Some(endless_page(&request["id"])),
            "tools/list" => Some(self.page(&request["params"]["cursor"])),
            "tools/call" => self.call(&request["params"]),
            "notifications/cancelled" => {
                self.cancellations += 1;
                None
            }
            _ => None,
        }
    }

    fn page(&self, cursor: &Value) -> Value {
        if cursor.is_null() {
            let names = ["a_b", "a.b", "about", "ask", "crash", "fail", "hang", "rich"];
            return json!({"tools": names.map(tool), "nextCursor": "2"});
        }
        let growing = tool(if self.has_grown { "grown" } else { "grow" });
        let refused = json!({"name": "refused", "inputSchema": {"anyOf": [{"type": "object"}]}});
        json!({"tools": [growing, refused]})
    }

    fn call(&mut self, params: &Value) -> Option<Value> {
        let result = match params["name"].as_str()? {
            "about" => text(self.about()),
            "ask" => text(ask_for_a_size()),
            "crash" => process::exit(1),
            "fail" => json!({"content": [{"type": "text", "text": "no luck"}], "isError": true}),
            "hang" => return None,
            "rich" => json!({
                "content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}],
                "structuredContent": {"n": 1},
            }),
            "grow" => {
                self.has_grown = true;
                println!("not JSON");
                send(json!({"method": "notifications/tools/list_changed"}));
                text("grew")
            }
            name => text(format!("called {name} with {}", params["arguments"])),
        };
        Some(result)
    }

    fn about(&self) -> Value {
        let variables: Vec<String> = env::vars().map(|(name, _)| name).collect();
        json!({
            "pid": process::id(),
            "cancellations": self.cancellations,
            "variables": variables,
            "folder": env::current_dir().unwrap(),
        })
    }
}

/// The answer to `initialize`.
pub(crate) fn introduction() -> Value {
    json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "stand-in", "version": "1"},
    })
}

fn endless_page(request_id: &Value) -> Value {
    let tools: Vec<Value> = (0..300).map(|n| tool(&format!("t{request_id}_{n}"))).collect();
    json!({"tools": tools, "nextCursor": request_id.to_string()})
}

/// Asks the client to fill in a form, and returns its response.
fn ask_for_a_size() -> Value {
    let form = json!({"type": "object", "properties": {"size": {"type": "integer", "default": 3}}});
    let params = json!({"message": "Which size?", "requestedSchema": form});
    send(json!({"id": "form", "method": "elicitation/create", "params": params}));
    loop {
        let message = receive().expect("the client answers");
        if message["id"] == "form" {
            return message;
        }
    }
}

fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}})
}

fn text(text: impl ToString) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}

fn receive() -> Option<Value> {
    let line = io::stdin().lines().next()?;
    Some(serde_json::from_str(&line.unwrap()).unwrap())
}

fn send(mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    println!("{message}");
}
