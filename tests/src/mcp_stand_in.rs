//! An MCP server on stdio with a tool for each way of misbehaving.

use serde_json::{Value, json};
use std::io;

fn main() -> io::Result<()> {
    let (mut grown, mut cancelled) = (false, 0);
    for line in io::stdin().lines() {
        let ask: Value = serde_json::from_str(&line?)?;
        eprintln!("{}", "noise ".repeat(20_000));
        let text = |text: String| json!({"content": [{"type": "text", "text": text}]});
        let tool = |name: &str| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
        let result = match (
            ask["method"].as_str().unwrap_or_default(),
            ask["params"]["name"].as_str().unwrap_or_default(),
        ) {
            ("initialize", _) => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
            }
            ("tools/list", _) if std::env::args().any(|arg| arg == "endless") => {
                let page = Vec::from_iter((0..300).map(|n| tool(&format!("t{}_{n}", ask["id"]))));
                json!({"tools": page, "nextCursor": ask["id"].to_string()})
            }
            ("tools/list", _) if ask["params"]["cursor"].is_null() => {
                json!({"tools": (["a.b", "a_b", "about", "crash", "fail", "hang", "rich"].map(tool)), "nextCursor": "2"})
            }
            ("tools/list", _) => {
                let refused =
                    json!({"name": "refused", "inputSchema": {"anyOf": [{"type": "object"}]}});
                json!({"tools": [tool(if grown { "grown" } else { "grow" }), refused]})
            }
            ("notifications/cancelled", _) => {
                cancelled += 1;
                continue;
            }
            ("tools/call", "crash") => std::process::exit(1),
            ("tools/call", "about") => text(format!(
                "{} {cancelled} {:?}",
                std::process::id(),
                std::env::var("CARGO").ok()
            )),
            ("tools/call", "fail") => {
                json!({"content": [{"type": "text", "text": "no luck"}], "isError": true})
            }
            ("tools/call", "rich") => {
                json!({"content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}], "structuredContent": {"n": 1}})
            }
            ("tools/call", "grow") => {
                grown = true;
                println!(
                    "not JSON\n{}",
                    json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
                );
                text("grew".into())
            }
            ("tools/call", name) if name != "hang" => text(format!("called {name}")),
            _ => continue,
        };
        println!("{}", json!({"jsonrpc": "2.0", "id": ask["id"], "result": result}));
    }
    Ok(())
}
