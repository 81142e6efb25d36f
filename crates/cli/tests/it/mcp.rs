//! Other people's MCP servers, and the protocol's conformance suite. `.ci/run` installs them and
//! names their folder in `MINIDSH_TEST_NPM`.

use crate::desk::{BINARY, Desk, assert_has, assert_lacks, finish};
use minidsh_test_support::provider::{Answer, Provider, Seen};
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

/// What the suite runs as the client. It is given the command, and then the server's URL.
const CLIENT_SCRIPT: &str = r#"
printf '{"mcpServers": {"s": {"url": "%s", "accept_defaults": true}}}' "$2" > mcp.json
exec "$1" run go --no-stdin --permissions all --mcp-config mcp.json
"#;

/// The suite would listen on every interface. Given a host, Node binds a moment later than the
/// suite reads the port, unless the look-up answers at once.
const LISTEN_ON_LOOPBACK: &str = "
const { Server } = require('net');
const dns = require('dns');
const here = { address: '127.0.0.1', family: 4 };

const lookup = dns.lookup;
dns.lookup = (host, ...rest) => {
    if (host !== here.address) return lookup(host, ...rest);
    const callback = rest.at(-1);
    return rest[0].all ? callback(null, [here]) : callback(null, host, 4);
};

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
    const callbacks = rest.filter((x) => typeof x === 'function');
    return listen.call(this, Number(port), here.address, ...callbacks);
};
";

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
    let servers = json!({
        "all": {"command": installed("mcp-server-everything")},
        "files": {"command": installed("mcp-server-filesystem"), "args": ["."]},
    });
    desk.write("mcp.json", json!({"mcpServers": servers}).to_string());
    let mut command = desk.command(BINARY);
    command.args(["run", "go", "--session", "s", "--permissions", "all"]);

    let ended = finish(command.args(["--mcp-config", "../mcp.json"]));

    ended.is(0, "");
    assert_eq!(ended.err.matches('✓').count(), 4, "{}", ended.err);
    assert_eq!(ended.err.matches('✗').count(), 1, "{}", ended.err);
    assert_lacks(&ended.err, "MCP server");
    for words in ["is 42", "data:image/png", "temperature", "ENOENT"] {
        assert_has(&desk.sent(), words);
    }
    assert_eq!(desk.read("project/made.txt").unwrap(), "by a server");
    assert_eq!(desk.ok(&["replay", "s"]), "done\n");
}

#[test]
#[ignore = "needs the MCP conformance suite"]
fn the_client_scenarios_pass() {
    let desk = Desk::with(Provider::new(|_, request| call_the_first_mcp_tool_once(request)));
    desk.write("client.sh", CLIENT_SCRIPT);
    desk.write("loopback.cjs", LISTEN_ON_LOOPBACK);
    let client = format!("sh ../client.sh {BINARY}");

    for scenario in ["initialize", "tools_call", "sse-retry", "elicitation-sep1034-client-defaults"]
    {
        let mut suite = desk.command("node");
        suite.args(["-r", "../loopback.cjs", &installed("conformance"), "client"]);
        let ended = finish(suite.args(["--command", &client, "--scenario", scenario]));

        let printed = format!("{scenario}: {}{}", ended.out, ended.err);
        assert_eq!(ended.code, 0, "{printed}");
        assert_has(&printed, "PASSED");
    }
}

fn call_the_first_mcp_tool_once(request: &Seen) -> Answer {
    // The first request has only the system prompt and the user's.
    let is_first_request = request.body["messages"].as_array().unwrap().len() <= 2;
    let tools = request.body["tools"].as_array().unwrap();
    let mut names = tools.iter().filter_map(|tool| tool["function"]["name"].as_str());
    match names.find(|name| name.contains("__")) {
        Some(name) if is_first_request => chat_calls(name, json!({"a": 1, "b": 2})).into(),
        _ => chat_says("done").into(),
    }
}

/// It plays the user, who logs in whenever minidsh says so, and gives up after the third time.
const LOGGING_IN_SCRIPT: &str = r#"
export BROWSER=$PWD/../browser
node -e '
    const { client_id, client_secret } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
    const oauth = { client_id, client_secret, client_metadata_url: "https://conformance-test.local/client-metadata.json" };
    console.log(JSON.stringify({ mcpServers: { s: { url: process.argv[1], oauth } } }));
' "$2" > mcp.json
for attempt in 1 2 3; do
    "$1" mcp login s --mcp-config mcp.json || exit
    "$1" run go --no-stdin --permissions all --mcp-config mcp.json 2>&1 | grep 'mcp login' || exit 0
done
"#;

#[test]
#[ignore = "needs the MCP conformance suite"]
fn the_scenarios_of_oauth_pass() {
    let desk = Desk::with(Provider::new(|_, request| call_the_first_mcp_tool_once(request)));
    desk.write("client.sh", LOGGING_IN_SCRIPT);
    desk.write("loopback.cjs", LISTEN_ON_LOOPBACK);
    desk.write("browser", "#!/bin/sh\nexec curl -sL \"$1\"\n");
    desk.script("chmod +x ../browser").is(0, "");
    let client = format!("sh ../client.sh {BINARY}");

    let listed =
        finish(desk.command("node").args([&installed("conformance"), "list", "--client"])).out;
    // The extensions are for programs that have no user.
    let core = listed.lines().filter(|line| !line.contains("[extension]"));
    let scenarios: Vec<&str> =
        core.filter_map(|line| line.split(' ').find(|word| word.starts_with("auth/"))).collect();
    assert_eq!(scenarios.len(), 27);
    let mut failures = Vec::new();
    for scenario in scenarios {
        let mut suite = desk.command("node");
        suite.args(["-r", "../loopback.cjs", &installed("conformance"), "client"]);
        let ended = finish(suite.args(["--command", &client, "--scenario", scenario]));
        if ended.code != 0 {
            failures.push(format!("{scenario}: {}{}", ended.out, ended.err));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(desk.script("grep -rl test-token ../home/sessions").out, "");
    assert_eq!(desk.script("find ../home/tokens -name '*.json' -perm /077").out, "");
}
