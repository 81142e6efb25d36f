use crate::{BINARY, Desk, finish, until};
use minidsh_test_support::provider::Answer;
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::{Value, json};
use std::process::Stdio;

#[test]
fn help() {
    let desk = Desk::new([chat_says("")]);
    let own_part = |command: &&str| {
        desk.ok(&[command, "--help"]).split("\nSettings:").next().unwrap().to_owned()
    };
    let whole = desk.ok(&["--help"])
        + &String::from_iter(["run", "approve", "sessions", "replay"].iter().map(own_part));
    // Those two come with a feature.
    let lines = whole
        .lines()
        .filter(|line| !line.starts_with("  worker ") && !line.starts_with("  submit "));
    insta::assert_snapshot!(Vec::from_iter(lines).join("\n"));
    assert!(desk.ok(&["completions", "zsh"]).contains("--max-steps"));
}

#[test]
fn json_events() {
    let mut busy = Answer::error(429, json!({"error": {"message": "slow down"}}));
    busy.headers += "retry-after: 1.5\r\n";
    let desk = Desk::new([
        busy,
        chat_calls("shell", json!({"command": "echo hi"})).into(),
        chat_says("done").into(),
    ]);
    let steady = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        for key in ["time", "uid", "workspace", "tools", "system"]
            .into_iter()
            .filter(|key| line.contains(&format!("\"{key}\":")))
        {
            event[key] = "…".into();
        }
        event.to_string().replace(&desk.provider.url, "URL") + "\n"
    };
    insta::assert_snapshot!(String::from_iter(
        desk.ok(&["run", "go", "--json", "--session", "s", "--permissions", "all"])
            .lines()
            .map(steady)
    ));
}

#[test]
fn piped_input_joins_the_prompt_and_only_the_answer_is_printed() {
    let desk = Desk::new([chat_says("done")]);
    desk.write("piped", "\u{feff}one\r\ntwo\r\n");
    let ended = finish(
        desk.command(BINARY)
            .args(["run", "Count:"])
            .stdin(std::fs::File::open(desk.at("piped")).unwrap()),
    );
    assert!(
        ended.out == "done\n" && desk.sent().contains(r"Count:\n\none\ntwo"),
        "{}",
        desk.sent()
    );
    desk.minidsh(&["run"]).is(2, "there is no prompt");
    finish(desk.command("sh").args(["-c", "sleep 2 | \"$0\" run go", BINARY]))
        .is(0, "waiting for piped input");
    finish(desk.command("sh").args(["-c", "yes | \"$0\" run go", BINARY]))
        .is(2, "larger than 16 MiB");
    assert_eq!(
        finish(desk.command("sh").args(["-c", "\"$0\" sessions list | true", BINARY])).err,
        ""
    );
}

#[test]
fn an_approval_waits_under_the_sessions_own_settings() {
    let desk = Desk::new([
        chat_calls("shell", json!({"command": "echo x >> count"})),
        chat_calls("shell", json!({"command": "ls"})),
        chat_says("done"),
    ]);
    desk.minidsh(&["run", "go", "--session", "s", "--model", "chosen"]).is(3, "echo x >> count");
    desk.write("home/config.toml", "permissions = \"all\"");
    desk.minidsh(&["approve", "s", "--call", "call_1"]).is(1, "no approval \"call_1\"");
    finish(desk.command(BINARY).args(["approve", "s"]).current_dir("/")).is(3, "ls");
    assert_eq!(desk.ok(&["deny", "s", "--reason", "enough"]), "done\n");
    assert!(desk.read("project/count").unwrap() == "x\n" && desk.sent().contains("enough"));
    assert!(desk.provider.seen().iter().all(|request| request.body["model"] == "chosen"));
    desk.minidsh(&["resume", "s"]).is(0, "nothing is owed");
    desk.minidsh(&["resume", "other"]).is(1, "no session \"other\"");
}

#[test]
fn a_key_goes_only_to_its_own_provider_and_into_no_log_or_command() {
    let desk = Desk::new([chat_calls("shell", json!({"command": "env"})), chat_says("done")]);
    let flags = [
        "run",
        "go",
        "--session",
        "s",
        "--permissions",
        "all",
        "--provider",
        "Groq",
        "--base-url",
        &desk.provider.url,
    ];
    let secrets = [
        ("OPENAI_API_KEY", "secret-of-openai"),
        ("GROQ_API_KEY", "secret-of-groq"),
        ("MINIDSH_HEADER", "x-team: secret-header"),
    ];
    finish(desk.command(BINARY).args(flags).envs(secrets)).is(0, "");
    let headers = desk.provider.seen().remove(0).headers;
    assert_eq!(
        (&*headers["authorization"], &*headers["x-team"]),
        ("Bearer secret-of-groq", "secret-header")
    );
    assert!(!desk.read("home/sessions/s.jsonl").unwrap().contains("secret-"));
}

#[test]
fn a_proxy_is_used_for_other_hosts_only() {
    let desk = Desk::new([chat_says("done")]);
    let proxy = desk.provider.url.trim_end_matches("/v1");
    for (url, path) in [
        ("http://model.invalid/v1", "http://model.invalid/v1/chat/completions"),
        (&desk.provider.url, "/v1/chat/completions"),
    ] {
        finish(
            desk.command(BINARY).args(["run", "go", "--base-url", url]).env("http_proxy", proxy),
        )
        .is(0, "");
        assert_eq!(desk.provider.seen().last().unwrap().path, path);
    }
}

#[test]
fn a_full_disk_stops_the_run_and_it_goes_on_once_there_is_room() {
    let desk = Desk::new([
        chat_calls("shell", json!({"command": "echo x >> count; seq 4000"})),
        chat_says("done"),
    ]);
    let limited = "trap '' XFSZ; ulimit -f 12; exec \"$0\" run go --session s --permissions all";
    finish(desk.command("bash").args(["-c", limited, BINARY])).is(1, "make room, then resume");
    desk.ok(&["sessions", "verify", "s"]);
    assert_eq!(
        (desk.ok(&["resume", "s"]), desk.read("project/count").unwrap()),
        ("done\n".into(), "x\n".into())
    );
}

#[test]
fn a_kill_ends_commands_and_servers_and_the_run_resumes() {
    let desk = Desk::new([
        chat_calls("shell", json!({"command": "sleep 60 & echo $! >> pids; wait"})),
        chat_says("done"),
    ]);
    let initialized = json!({"jsonrpc": "2.0", "id": 0, "result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}});
    let server = format!("read line; echo '{initialized}'; echo $$ >> pids; sleep 60");
    desk.write(
        "mcp.json",
        json!({"mcpServers": {"stubborn": {"command": "sh", "args": ["-c", server]}}}).to_string(),
    );
    let args =
        ["run", "go", "--session", "s", "--permissions", "all", "--mcp-config", "../mcp.json"];
    let mut process = desk.command(BINARY).args(args).stderr(Stdio::null()).spawn().unwrap();
    until("both to start", || {
        desk.read("project/pids").is_some_and(|pids| pids.matches('\n').count() == 2)
    });
    let pids = desk.read("project/pids").unwrap().trim().replace('\n', ",");
    let running = || {
        finish(desk.command("ps").args(["-o", "stat=", "-p", &pids]))
            .out
            .lines()
            .filter(|state| !state.starts_with('Z'))
            .count()
    };
    assert_eq!(running(), 2);
    process.kill().and_then(|()| process.wait()).unwrap();
    until("both to end", || running() == 0);
    assert!(desk.ok(&["resume", "s"]) == "done\n" && desk.sent().contains("Outcome unknown"));
}
