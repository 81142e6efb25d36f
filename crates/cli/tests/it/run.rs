use crate::desk::{BINARY, Desk, assert_has, assert_lacks, finish, until};
use minidsh_test_support::provider::Answer;
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::{Value, json};
use std::fs::File;
use std::process::Stdio;

/// One turn in the session `s`, with everything allowed.
const RUN_UNASKED: [&str; 6] = ["run", "go", "--session", "s", "--permissions", "all"];

fn shell(command: &str) -> String {
    chat_calls("shell", json!({"command": command}))
}

#[test]
fn help() {
    let desk = Desk::new([chat_says("")]);
    let mut help = desk.ok(&["--help"]);
    for command in ["run", "approve", "sessions", "replay"] {
        let page = desk.ok(&[command, "--help"]);
        // The settings are the same on every page.
        help += page.split("\nSettings:").next().unwrap();
    }
    let needs_a_feature =
        |line: &str| line.starts_with("  worker ") || line.starts_with("  submit ");
    let lines: Vec<&str> = help.lines().filter(|line| !needs_a_feature(line)).collect();
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn completions_know_the_settings_and_which_of_them_are_paths() {
    let script = Desk::new([chat_says("")]).ok(&["completions", "zsh"]);
    assert_has(&script, "--max-steps");
    assert_has(&script, "--mcp-config=[A JSON file of mcpServers]:FILE:_files");
}

#[test]
fn json_events() {
    let mut busy = Answer::error(429, json!({"error": {"message": "slow down"}}));
    busy.headers += "retry-after: 1.5\r\n";
    let desk = Desk::new([busy, shell("echo hi").into(), chat_says("done").into()]);

    let printed = desk.ok(&["run", "go", "--json", "--session", "s", "--permissions", "all"]);

    let mut events = String::new();
    for line in printed.lines() {
        let mut event: Value = serde_json::from_str(line).unwrap();
        // These differ from run to run, or are long.
        for key in ["time", "uid", "workspace", "tools", "system", "built_in"] {
            if line.contains(&format!("\"{key}\":")) {
                event[key] = "…".into();
            }
        }
        events += &format!("{event}\n");
    }
    insta::assert_snapshot!(events.replace(&desk.provider.url, "URL"));
}

#[test]
fn piped_input_joins_the_prompt_and_only_the_answer_is_printed() {
    let desk = Desk::new([chat_says("done")]);
    desk.write("piped", "\u{feff}one\r\ntwo\r\n");
    let piped = File::open(desk.at("piped")).unwrap();

    let ended = finish(desk.command(BINARY).args(["run", "Count:"]).stdin(piped));

    assert_eq!(ended.out, "done\n");
    assert_has(&desk.sent(), r"Count:\n\none\ntwo");
}

#[test]
fn input_that_is_missing_slow_or_endless_is_named() {
    let desk = Desk::new([chat_says("done")]);
    desk.minidsh(&["run"]).is(2, "there is no prompt");
    desk.script(r#"sleep 2 | "$0" run go"#).is(0, "waiting for piped input");
    desk.script(r#"yes | "$0" run go"#).is(2, "larger than 16 MiB");
}

#[test]
fn an_image_is_sent_by_the_type_of_its_name() {
    let desk = Desk::new([chat_says("done")]);
    desk.write("project/a.JPG", "abc");
    desk.ok(&["run", "go", "--image", "a.JPG"]);
    assert_has(&desk.sent(), "data:image/jpeg;base64,YWJj");

    desk.minidsh(&["run", "go", "--image", "a.txt"]).is(2, "is not a PNG, JPEG, GIF or WebP file");
    desk.minidsh(&["run", "go", "--image", "missing.png"]).is(1, "cannot read missing.png");
}

#[test]
fn a_reader_that_has_left_is_no_error() {
    let desk = Desk::new([chat_says("done")]);
    desk.ok(&["run", "go"]);
    assert_eq!(desk.script(r#""$0" sessions list | true"#).err, "");
}

#[test]
fn a_limit_has_its_own_status_and_says_how_to_go_on() {
    let desk = Desk::new([shell("true")]);
    let ended = finish(desk.command(BINARY).args(RUN_UNASKED).args(["--max-steps", "1"]));
    ended.is(4, "`minidsh resume s` goes on");
    assert_has(&ended.err, "✓ shell true");
}

#[test]
fn an_approval_waits_under_the_sessions_own_settings() {
    let desk = Desk::new([shell("echo x >> count"), shell("ls"), chat_says("done")]);
    desk.minidsh(&["run", "go", "--session", "s", "--model", "chosen"]).is(3, "echo x >> count");
    desk.write("home/config.toml", "permissions = \"all\"");

    desk.minidsh(&["approve", "s", "--call", "call_1"]).is(1, "no approval \"call_1\"");
    finish(desk.command(BINARY).args(["approve", "s"]).current_dir("/")).is(3, "ls");
    assert_eq!(desk.ok(&["deny", "s", "--reason", "enough"]), "done\n");

    assert_eq!(desk.read("project/count").unwrap(), "x\n");
    assert_has(&desk.sent(), "enough");
    desk.assert_every_request_asked_for("chosen");
    desk.minidsh(&["resume", "s"]).is(0, "nothing is owed");
    desk.minidsh(&["resume", "other"]).is(1, "no session \"other\"");
}

#[test]
fn a_key_goes_only_to_its_own_provider_and_into_no_log_or_command() {
    let desk = Desk::new([shell("env"), chat_says("done")]);
    let mut command = desk.command(BINARY);
    command
        .args(RUN_UNASKED)
        .args(["--provider", "Groq", "--base-url", &desk.provider.url])
        .env("OPENAI_API_KEY", "secret-of-openai")
        .env("GROQ_API_KEY", "secret-of-groq")
        .env("MINIDSH_HEADER", "x-team: secret-header");

    finish(&mut command).is(0, "");

    let headers = &desk.provider.seen()[0].headers;
    assert_eq!(headers["authorization"], "Bearer secret-of-groq");
    assert_eq!(headers["x-team"], "secret-header");
    assert_lacks(&desk.read("home/sessions/s.jsonl").unwrap(), "secret-");
}

#[test]
fn a_proxy_is_used_for_other_hosts_only() {
    let desk = Desk::new([chat_says("done")]);
    let proxy = desk.provider.url.trim_end_matches("/v1");
    // A proxy is asked for the whole URL, and a server only for the path.
    let cases = [
        ("http://model.invalid/v1", "http://model.invalid/v1/chat/completions"),
        (&desk.provider.url, "/v1/chat/completions"),
    ];
    for (url, asked_for) in cases {
        let mut command = desk.command(BINARY);
        finish(command.args(["run", "go", "--base-url", url]).env("http_proxy", proxy)).is(0, "");
        assert_eq!(desk.provider.seen().last().unwrap().path, asked_for);
    }
}

#[test]
fn a_full_disk_stops_the_run_and_it_goes_on_once_there_is_room() {
    let desk = Desk::new([shell("echo x >> count; seq 4000"), chat_says("done")]);
    let limited = r#"trap '' XFSZ; ulimit -f 12; exec "$0" run go --session s --permissions all"#;
    desk.script(limited).is(1, "make room, then resume");

    desk.ok(&["sessions", "verify", "s"]);
    assert_eq!(desk.ok(&["resume", "s"]), "done\n");
    assert_eq!(desk.read("project/count").unwrap(), "x\n", "the command ran once");
}

#[test]
fn a_kill_ends_commands_and_servers_and_the_run_resumes() {
    let desk = Desk::new([shell("sleep 60 & echo $! >> pids; wait"), chat_says("done")]);
    desk.write("mcp.json", stubborn_server().to_string());
    let mut command = desk.command(BINARY);
    command.args(RUN_UNASKED).args(["--mcp-config", "../mcp.json"]).stderr(Stdio::null());
    let mut process = command.spawn().unwrap();
    let pids = || desk.read("project/pids").unwrap_or_default();
    until("both to start", || pids().matches('\n').count() == 2);
    assert_eq!(count_running(&desk, &pids()), 2);

    process.kill().unwrap();
    process.wait().unwrap();

    until("both to end", || count_running(&desk, &pids()) == 0);
    assert_eq!(desk.ok(&["resume", "s"]), "done\n");
    assert_has(&desk.sent(), "Outcome unknown");
}

/// An MCP server that notes its process id, and does not end when its input does.
fn stubborn_server() -> Value {
    let result = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "serverInfo": {"name": "s", "version": "1"},
    });
    let initialized = json!({"jsonrpc": "2.0", "id": 0, "result": result});
    let script = format!("read line; echo '{initialized}'; echo $$ >> pids; sleep 60");
    json!({"mcpServers": {"stubborn": {"command": "sh", "args": ["-c", script]}}})
}

/// `pids` has one on each line. A zombie does not count.
fn count_running(desk: &Desk, pids: &str) -> usize {
    let pids = pids.trim().replace('\n', ",");
    let states = finish(desk.command("ps").args(["-o", "stat=", "-p", &pids])).out;
    states.lines().filter(|state| !state.starts_with('Z')).count()
}

#[test]
fn an_unattended_run_asks_questions_only_with_the_flag_and_replays_either_way() {
    let question =
        chat_calls("ask_user", json!({"question": "Which?", "choices": ["red", "blue"]}));
    let desk = Desk::new([chat_says("first"), question, chat_says("Blue it is.")]);
    desk.ok(&["run", "go", "--session", "s"]);
    assert_lacks(&desk.sent(), "ask_user");

    desk.minidsh(&["run", "paint", "--session", "s", "--ask-user"]).is(3, "Which?\n  1. red");
    assert_has(&desk.ok(&["sessions", "show", "s"]), "waiting for an answer to call_");
    desk.minidsh(&["answer", "s", "green"]).is(1, "does not fit");
    desk.minidsh(&["answer", "s"]).is(2, "the answer is empty");
    assert_eq!(desk.ok(&["answer", "s", "BLUE"]), "Blue it is.\n");
    assert_has(&desk.sent(), "The user answered: blue");

    desk.minidsh(&["answer", "s", "red"]).is(1, "nothing in this session waits for an answer");
    assert_eq!(desk.ok(&["replay", "s"]), "first\nBlue it is.\n");
}

#[test]
fn an_approval_can_edit_the_command() {
    let desk = Desk::new([shell("echo model > who"), chat_says("done")]);
    desk.minidsh(&["run", "go", "--session", "s"]).is(3, "echo model");

    desk.minidsh(&["approve", "s", "--args", "[]"]).is(2, "--args");
    desk.minidsh(&["approve", "s", "--args", "{}"]).is(1, "`command` is required");
    desk.ok(&["approve", "s", "--args", r#"{"command": "echo person > who"}"#]);
    assert_eq!(desk.read("project/who").unwrap(), "person\n");
    assert_eq!(desk.ok(&["replay", "s"]), "done\n");
}

#[test]
fn an_eval_exits_by_its_cases_and_pays_for_each_trial_once() {
    let desk = Desk::new([shell("echo new >> f"), chat_says("done")]);
    let case = |check| format!("[[case]]\nname = 'a'\nprompt = 'go'\ncheck = '{check}'\n");
    let eval = ["eval", "cases.toml", "--permissions", "all"];

    desk.write("project/cases.toml", "[[case]]\nname = 1\n");
    desk.minidsh(&eval).is(2, "cases.toml, line 2");
    desk.write("project/cases.toml", case("grep -q old f"));
    desk.minidsh(&eval).is(1, "");
    desk.write("project/cases.toml", case("grep -q new f"));
    assert_has(&desk.ok(&eval), "100% (21 to 100)");

    assert_eq!(desk.provider.seen().len(), 2);
    assert_eq!(desk.read("project/f"), None);
}

#[test]
fn short_help_has_only_the_flags_that_apply_and_the_others_are_still_taken() {
    let desk = Desk::new([chat_says("")]);
    let pages = [&["run", "-h"][..], &["sessions", "delete", "-h"], &["completions", "-h"]];
    insta::assert_snapshot!(pages.map(|words| desk.ok(words)).join("\n"));
    assert_has(&desk.ok(&["sessions", "delete", "--help"]), "--max-steps");
    desk.ok(&["sessions", "list", "--max-steps", "3"]);
}

#[test]
fn a_command_does_not_get_the_key_of_a_named_endpoint() {
    let desk = Desk::new([shell("echo \"[$GATE_PASS]\" > seen"), chat_says("Done.")]);
    let endpoint = format!(
        "[endpoints.gate]\nprotocol = 'chat'\nbase-url = '{}'\nkey-variable = 'GATE_PASS'",
        desk.provider.url
    );
    desk.write(
        "home/config.toml",
        format!("provider = 'gate'\nmodel = 'm'\nsandbox = 'off'\n{endpoint}"),
    );
    desk.script("GATE_PASS=sesame-sesame $0 run go --permissions all").is(0, "");
    assert_eq!(desk.read("project/seen").unwrap(), "[]\n");
}
