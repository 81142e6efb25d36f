//! Other people's MCP servers, and the protocol's conformance suite. `.ci/run` installs them and
//! names their folder in `MINIDSH_TEST_NPM`.

use crate::{Desk, finish};
use minidsh_test_support::provider::Provider;
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

fn installed(program: &str) -> String {
    format!("{}/node_modules/.bin/{program}", std::env::var("MINIDSH_TEST_NPM").unwrap())
}

#[test]
#[ignore = "needs the reference MCP servers"]
fn the_reference_servers_work() {
    let desk = Desk::new([
        chat_calls("all__get-sum", json!({"a": 40, "b": 2})),
        chat_calls("all__get-tiny-image", json!({})),
        chat_calls("all__get-structured-content", json!({"location": "Chicago"})),
        chat_calls("files__write_file", json!({"path": "made.txt", "content": "by a server"})),
        chat_calls("files__read_text_file", json!({"path": "missing.txt"})),
        chat_says("done"),
    ]);
    let servers = json!({"all": {"command": installed("mcp-server-everything")}, "files": {"command": installed("mcp-server-filesystem"), "args": ["."]}});
    desk.write("mcp.json", json!({"mcpServers": servers}).to_string());
    let ended = desk.minidsh(&[
        "run",
        "go",
        "--session",
        "s",
        "--permissions",
        "all",
        "--mcp-config",
        "../mcp.json",
    ]);
    assert_eq!(
        (ended.code, ended.err.matches('✓').count(), ended.err.matches('✗').count()),
        (0, 4, 1),
        "{}",
        ended.err
    );
    assert!(
        !ended.err.contains("MCP server")
            && ["is 42", "data:image/png", "temperature", "ENOENT"]
                .iter()
                .all(|words| desk.sent().contains(words))
    );
    assert_eq!(
        (desk.read("project/made.txt").unwrap(), desk.ok(&["replay", "s"])),
        ("by a server".into(), "done\n".into())
    );
}

#[test]
#[ignore = "needs the MCP conformance suite"]
fn the_client_scenarios_pass() {
    // The model calls the server's first tool, if it has one.
    let desk = Desk::with(Provider::new(|_, seen| {
        let tools = seen.body["tools"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|tool| tool["function"]["name"].as_str());
        let called = seen.body["messages"].as_array().unwrap().len() > 2;
        tools
            .filter(|name| name.contains("__") && !called)
            .map(|name| chat_calls(name, json!({"a": 1, "b": 2})))
            .next()
            .unwrap_or(chat_says("done"))
            .into()
    }));
    let client = r#"printf '{"mcpServers": {"s": {"url": "%s", "accept_defaults": true}}}' "$2" > mcp.json; exec "$1" run go --no-stdin --permissions all --mcp-config mcp.json"#;
    desk.write("client.sh", client);
    // The suite would listen on every interface. Given a host, Node binds a moment later than the
    // suite reads the port, unless the look-up answers at once.
    desk.write("loopback.cjs", "const { Server } = require('net'); const listen = Server.prototype.listen;\n\
        const dns = require('dns'); const lookup = dns.lookup; const here = { address: '127.0.0.1', family: 4 };\n\
        dns.lookup = (host, ...rest) => host !== here.address ? lookup(host, ...rest) : rest[0].all ? rest.at(-1)(null, [here]) : rest.at(-1)(null, host, 4);\n\
        Server.prototype.listen = function (port, ...rest) { return listen.call(this, Number(port), here.address, ...rest.filter((x) => typeof x === 'function')); };");
    for scenario in ["initialize", "tools_call", "sse-retry", "elicitation-sep1034-client-defaults"]
    {
        let client = format!("sh ../client.sh {}", crate::BINARY);
        let args = [
            "-r",
            "../loopback.cjs",
            &installed("conformance"),
            "client",
            "--command",
            &client,
            "--scenario",
            scenario,
        ];
        let ended = finish(desk.command("node").args(args));
        assert!(
            ended.code == 0 && (ended.out.clone() + &ended.err).contains("PASSED"),
            "{scenario}: {}{}",
            ended.out,
            ended.err
        );
    }
}
