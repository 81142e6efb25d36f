use super::McpConfig;
use serde_json::{Value, json};
use std::time::Duration;

fn config(servers: Value) -> McpConfig {
    json!({"mcpServers": servers}).to_string().parse().unwrap()
}

#[test]
fn the_files_of_other_clients_are_read() {
    let files = [
        r#"{"servers": {"s": {"type": "stdio", "command": "x"}}, "inputs": []}"#,
        r#"{"mcpServers": {"s": {"command": "x", "autoApprove": ["all"]}}}"#,
        r#"{"mcpServers": {"s": {"disabled": true}}}"#,
        "{\n// ours\n\"mcpServers\": {\"s\": {\"httpUrl\": \"u\", \"oauth\": true,},},}",
        r#"{"mcpServers": {"s": {"command": "x", "env": {"PORT": 4100}}}}"#,
        "\u{feff}{\"mcpServers\": {\"s\": {\"command\": \"x\"}}}",
    ];
    for file in files {
        let names = file.parse::<McpConfig>().map(|config| format!("{config:?}"));
        assert_eq!(names.as_deref(), Ok(r#"["s"]"#), "{file}");
    }
}

#[test]
fn an_error_says_what_is_wrong() {
    let cases = [
        (r#"{}"#, "missing field `mcpServers`"),
        (r#"{"mcpServers": {}} {}"#, "more than one JSON value"),
        (r#"{"mcpServers": {"s": {"command": "x", "args": [1]}}}"#, "mcpServers.s.args[0]"),
        (r#"{"mcpServers": {"s": {}}}"#, r#""s" needs either `command` or `url`"#),
        (r#"{"mcpServers": {"s": {"command": "x", "url": "y"}}}"#, "needs either"),
    ];
    for (file, expected) in cases {
        let error = file.parse::<McpConfig>().unwrap_err().to_string();
        assert!(error.contains(expected), "{file}: {error}");
    }
}

#[test]
fn the_later_server_of_a_name_wins_a_merge() {
    let earlier = config(json!({"a": {"command": "kept"}, "b": {"command": "old"}}));
    let later = config(json!({"b": {"command": "new"}}));

    let merged = earlier.merge(later);

    assert_eq!(merged.servers["a"].command.as_deref(), Some("kept"));
    assert_eq!(merged.servers["b"].command.as_deref(), Some("new"));
}

#[test]
fn a_servers_folder_is_taken_from_the_given_one() {
    let cases = [(None, "/project"), (Some("sub"), "/project/sub"), (Some("/other"), "/other")];
    for (cwd, expected) in cases {
        let config = config(json!({"s": {"command": "x", "cwd": cwd}})).in_folder("/project");
        assert_eq!(config.servers["s"].folder(), Ok(expected.into()), "{cwd:?}");
    }
}

#[test]
fn timeouts_have_defaults() {
    let server = &config(json!({"s": {"command": "x"}})).servers["s"];
    assert_eq!(server.call_timeout(), Duration::from_secs(120));
    assert_eq!(server.startup_timeout(), Duration::from_secs(30));
}

#[test]
fn leniently_an_odd_entry_costs_only_itself() {
    let config =
        McpConfig::parse_leniently(r#"{"servers": {"odd": {"args": 1}, "s": {"command": "x"}}}"#)
            .unwrap();
    assert!(config.servers["odd"].fault.as_ref().is_some_and(|fault| fault.starts_with("args: ")));
    assert_eq!(config.servers["s"].fault, None);
}
