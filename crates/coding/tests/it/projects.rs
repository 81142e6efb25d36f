//! What a project's files can and cannot do to the guards.

use crate::{Desk, run, session};
use minidsh_coding::minidsh::permission::Mode;
use minidsh_coding::{Coding, Opening};
use minidsh_testkit::{call, json, say, transcript};

fn in_subfolder(desk: &Desk, coding: Coding) -> Coding {
    coding.with_workspace(desk.at("project/app"))
}

#[tokio::test]
async fn denials_add_up_and_are_relative_to_their_file() {
    let desk = Desk::new();
    desk.write("project/.minidsh.toml", "deny = ['read(app/keys/**)']");
    desk.write("project/app/.minidsh.toml", "deny = ['read(./own)']");
    // A repository of its own does not shed them.
    desk.write("project/app/.git/HEAD", "");
    for file in ["keys/a", "own"] {
        desk.write(&format!("project/app/{file}"), "secret");
    }
    desk.write("project/app/app/keys/a", "plain");
    let read = |path| call("read_file", json!({"path": path}));
    let script = [read("keys/a"), read("own"), read("app/keys/a"), say("done")];
    let agent = in_subfolder(&desk, desk.scripted("", script)).open(session("s")).await.unwrap();

    agent.run("Read.").await.unwrap();

    let story = transcript(agent.session());
    assert!(!story.contains("secret") && story.contains("plain"), "{story}");
}

#[test]
fn only_a_trusted_file_lifts_the_restrictions_of_one_above_it() {
    let desk = Desk::new();
    desk.write("project/.minidsh.toml", "permissions = 'read-only'\ndeny = ['task']");
    desk.write("project/app/.minidsh.toml", "permissions = 'ask'");
    let coding = || in_subfolder(&desk, desk.coding(""));
    assert_eq!(coding().settings().unwrap().permissions, Some(Mode::ReadOnly));

    coding().trust_project().unwrap();
    let settings = coding().settings().unwrap();
    assert_eq!(settings.permissions, Some(Mode::Ask));
    assert_eq!(settings.deny.len(), 1);
}

#[test]
fn an_untrusted_file_raises_no_limit_above_its_default() {
    for (key, default) in [
        ("max-steps", 200),
        ("idle-timeout", 300),
        ("max-output-tokens", 16_384),
        ("context-window", 128_000),
    ] {
        for (value, counts) in [(default, true), (default + 1, false)] {
            let desk = Desk::new();
            desk.write("project/.minidsh.toml", &format!("{key} = {value}"));
            let keys = desk.coding("").settings().unwrap().keys();
            assert_eq!(keys.contains(&key.to_owned()), counts, "{key} = {value}");
        }
    }
}

#[test]
fn a_file_has_at_most_ten_thousand_rules() {
    let desk = Desk::new();
    for (count, is_refused) in [(10_000, false), (10_001, true)] {
        desk.write("project/.minidsh.toml", &format!("deny = {}", json!(vec!["task"; count])));
        assert_eq!(desk.coding("").settings().is_err(), is_refused, "{count} rules");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_changed_mcp_file_is_started_by_no_later_opening() {
    let desk = Desk::new();
    desk.write("project/.minidsh.toml", "mcp-config = 'mcp.json'");
    desk.write("project/mcp.json", r#"{"mcpServers": {}}"#);
    desk.coding("").trust_project().unwrap();
    let long_lived = desk.scripted("", [say("done")]);
    run(&long_lived, "s", "Hello.").await;

    let server = json!({"command": "touch", "args": [desk.at("started")]});
    desk.write("project/mcp.json", &json!({"mcpServers": {"s": server}}).to_string());
    for coding in [long_lived, desk.scripted("", [])] {
        coding.open(Opening::resume("s".parse().unwrap())).await.unwrap().close().await;
        assert_eq!(desk.read("started"), None);
        assert!(desk.take_warnings()[0].contains("is not trusted"));
    }
}
