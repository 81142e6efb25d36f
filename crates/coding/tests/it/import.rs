//! Importing the settings of other harnesses.

use crate::{Desk, run};
use minidsh_testkit::say;

const CLAUDE: &str = r#"{
    "permissions": {
        "allow": ["Bash(npm test:*)", "Bash(git:*)", "WebSearch"],
        "ask": ["Bash(git push:*)"],
        "deny": ["Read(./.env)"]
    },
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make"}]}], "Notification": [{"hooks": []}]},
    "theme": "dark",
}"#;
const CODEX: &str = "[mcp_servers.wiki]\nurl = 'http://127.0.0.1:1'\nbearer_token_env_var = 'WIKI'";

#[tokio::test]
async fn a_denial_is_warned_of_until_it_is_imported() {
    let desk = Desk::new();
    desk.write("project/.claude/settings.json", r#"{"permissions": {"deny": ["Read(./.env)"]}}"#);
    run(&desk.scripted("", [say("Hello.")]), "a", "Hello.").await;
    assert!(desk.take_warnings()[0].contains("denies Read(./.env), and minidsh does not"));

    desk.coding("").plan_import().unwrap().apply().unwrap();
    run(&desk.scripted("", [say("Hello.")]), "b", "Hello.").await;
    assert_eq!(desk.take_warnings(), [""; 0]);
}

#[test]
fn all_is_converted_or_named_and_only_once() {
    let desk = Desk::new();
    desk.write(
        "project/.claude/settings.json",
        &format!("\u{feff}{}", CLAUDE.replace('\n', "\r\n")),
    );
    desk.write("project/.codex/config.toml", CODEX);
    let import = desk.coding("").plan_import().unwrap();
    let left_out = import.left_out().join("\n");
    for words in ["Bash(git:*), since an `ask`", "WebSearch", "git push", "Notification", "theme"] {
        assert!(left_out.contains(words), "{words} in {left_out}");
    }
    assert_eq!(desk.read("project/.mcp.json"), None);
    import.apply().unwrap();

    let rules = desk.coding("").saved_rules().unwrap();
    assert_eq!(rules, ["allow shell(npm test *)", "deny read(./.env)"]);
    assert!(desk.read("project/.mcp.json").unwrap().contains("Bearer ${WIKI}"));
    assert!(desk.read("project/.minidsh/hooks.json").unwrap().contains("make"));
    assert_eq!(desk.coding("").plan_import().unwrap().additions(), [""; 0]);
}

#[test]
fn a_file_with_comments_is_not_rewritten() {
    let desk = Desk::new();
    desk.write("project/.codex/config.toml", CODEX);
    desk.write("project/.mcp.json", "// mine\n{\"mcpServers\": {}}");
    let import = desk.coding("").plan_import().unwrap();
    assert!(import.additions().is_empty() && import.left_out()[0].ends_with("by hand"));
}

#[test]
fn an_ask_rule_in_one_file_keeps_back_an_allow_rule_in_another() {
    let desk = Desk::new();
    desk.write(
        "project/.claude/settings.local.json",
        r#"{"permissions": {"ask": ["Edit(/gen/**)"]}}"#,
    );
    desk.write("project/.claude/settings.json", r#"{"permissions": {"allow": ["Write"]}}"#);
    assert_eq!(desk.coding("").plan_import().unwrap().additions(), [""; 0]);
}
