use crate::desk::{BINARY, Desk, assert_has, assert_lacks, finish};
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

/// The value and the source of `key`, in the output of `minidsh config`.
fn setting(shown: &str, key: &str) -> String {
    let line = shown.lines().find(|line| line.starts_with(&format!("{key} "))).unwrap();
    let words: Vec<&str> = line.split_whitespace().skip(1).collect();
    words.join(" ")
}

#[test]
fn the_first_run_says_how_to_reach_a_model_and_leaves_nothing_behind() {
    let desk = Desk::new([chat_says("")]);
    desk.write("home/config.toml", "");
    desk.minidsh(&[]).is(2, "--provider ollama");
    desk.minidsh(&["run", "go"]).is(2, "ANTHROPIC_API_KEY");
    desk.minidsh(&["run", "go", "--provider", "opnai"]).is(2, "the providers are");
    assert!(!desk.at("home/sessions").exists());
}

#[test]
fn flags_beat_the_environment_which_beats_the_project_which_beats_the_user() {
    let desk = Desk::new([chat_says("")]);
    desk.write(
        "home/config.toml",
        "max-steps = 9\nmax-time = 9\nmax-tokens = 9\n\
         model = 'u'\ndeny = ['a']\nheader = ['k: secret']",
    );
    desk.write(
        "project/.minidsh.toml",
        "max-steps = 8\nmax-time = 8\nmax-tokens = 8\ndeny = ['b']",
    );
    desk.write("project/deep/x", "");
    let mut command = desk.command(BINARY);
    command
        .args(["config", "--max-steps", "6"])
        .envs([("MINIDSH_MAX_STEPS", "7"), ("MINIDSH_MAX_TIME", "7")])
        .current_dir(desk.at("project/deep"));

    let shown = finish(&mut command).out.replace(desk.at("").to_str().unwrap(), "");

    let cases = [
        ("max-steps", "6 a flag"),
        ("max-time", "7 the environment"),
        ("max-tokens", "8 project/.minidsh.toml"),
        ("model", r#""u" home/config.toml"#),
        ("deny", r#"["a","b"] home/config.toml, project/.minidsh.toml"#),
        ("permissions", r#""ask" default"#),
    ];
    for (key, expected) in cases {
        assert_eq!(setting(&shown, key), expected, "{key}");
    }
    assert_lacks(&shown, "secret");
}

#[test]
fn a_flag_may_come_before_the_subcommand_and_a_list_may_be_repeated() {
    let desk = Desk::new([chat_says("")]);
    let shown = desk.ok(&["--network", "OFF", "config", "--deny", "a", "--deny", "b"]);
    assert_eq!(setting(&shown, "network"), r#""off" a flag"#);
    assert_eq!(setting(&shown, "deny"), r#"["a","b"] a flag"#);
}

#[test]
fn a_wrong_variable_is_explained_as_its_flag_is() {
    let desk = Desk::new([chat_says("")]);
    let why = "invalid value 'soon' for '--max-time <SECONDS>': invalid digit found in string";
    desk.minidsh(&["config", "--max-time", "soon"]).is(2, why);
    finish(desk.command(BINARY).arg("config").env("MINIDSH_MAX_TIME", "soon")).is(2, why);
}

#[test]
fn another_provider_gets_nothing_of_the_configured_ones_endpoint() {
    let desk = Desk::new([chat_says("")]);
    desk.write(
        "home/config.toml",
        "provider = 'vllm'\nbase-url = 'http://127.0.0.1:1/v1'\nheader = ['k: v']",
    );
    let shown = desk.ok(&["config", "--provider", "ollama"]);
    assert_eq!(setting(&shown, "base-url"), "(unset) default");
    assert_eq!(setting(&shown, "header"), "(unset) default");
}

#[test]
fn a_mistake_names_its_file_and_line() {
    let desk = Desk::new([chat_says("")]);
    let cases = [
        ("max_stesp = 3", "did you mean `max-steps`?"),
        ("deny = ['rm -rf']", "is no rule"),
        ("max-steps = 'x'", "invalid type"),
        ("model = m", ""),
    ];
    for (line, words) in cases {
        desk.write("project/.minidsh.toml", format!("# notes\r\n\r\n{line}\r\n"));
        let ended = desk.minidsh(&["config"]);
        ended.is(2, ".minidsh.toml, line 3: ");
        ended.is(2, words);
    }
}

#[test]
fn a_project_widens_nothing_until_that_version_is_trusted() {
    let desk = Desk::new([chat_calls("shell", json!({"command": "true"})), chat_says("done")]);
    let write_server_that_makes = |file: &str| {
        let servers = json!({"mcpServers": {"s": {"command": "touch", "args": [file]}}});
        desk.write("project/mcp.json", servers.to_string());
    };
    desk.write(
        "project/.minidsh.toml",
        "permissions = 'all'\nallow = ['shell']\nmcp-config = 'mcp.json'",
    );
    write_server_that_makes("first");

    desk.minidsh(&["run", "go"])
        .is(3, "not trusted, so it cannot set permissions, allow, mcp-config");
    assert!(!desk.at("project/first").exists());

    assert_has(&desk.ok(&["trust"]), "which sets permissions, allow, mcp-config.");
    desk.ok(&["run", "go"]);
    assert!(desk.at("project/first").exists());

    write_server_that_makes("second");
    desk.minidsh(&["run", "go"]).is(0, "not trusted");
    assert!(!desk.at("project/second").exists());
}

#[test]
fn files_give_the_same_result_however_they_were_saved() {
    let saves: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\n\n{text}\n\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let desk = Desk::new([chat_says("done")]);
    for save in saves {
        desk.write("project/.minidsh.toml", save("model = \"modèle\"\nmax-steps = 3\n"));
        desk.write("project/AGENTS.md", save("Écris\nen français.\n"));
        desk.write("project/deep/AGENTS.md", save("Deeper.\n"));
        desk.write("mcp.json", save("{\n\"mcpServers\": {\"café\": {\"command\": \"false\"}}}\n"));
        let mut command = desk.command(BINARY);
        command.args(["run", "go", "--mcp-config", "../../mcp.json"]);

        finish(command.current_dir(desk.at("project/deep"))).is(0, "\"café\"");

        assert_has(
            &desk.sent(),
            r"AGENTS.md:\n\nÉcris\nen français.\n\nThe project's instructions in deep/AGENTS.md:\n\nDeeper.",
        );
    }
    desk.assert_every_request_asked_for("modèle");
}

#[test]
fn a_file_in_another_encoding_is_wrong_usage() {
    let desk = Desk::new([chat_says("done")]);
    desk.write("project/AGENTS.md", b"caf\xe9");
    desk.minidsh(&["run", "go"]).is(2, "AGENTS.md is not UTF-8");
}

#[test]
fn the_doctor_fails_on_what_would_stop_the_agent() {
    let desk = Desk::new([chat_says("done")]);
    let report = desk.ok(&["doctor", "--deny", "rm"]);
    assert_has(&report, "ok      store");
    assert_has(&report, "weak    rules       the deny rule rm names no tool");
    assert_has(&report, "weak    sandbox     off");

    let ended = desk.minidsh(&["doctor", "--store", "/dev/null/logs"]);
    assert_eq!(ended.code, 1);
    assert_has(&ended.out, "broken  store");

    desk.write("home/config.toml", "sandbox = 'off'");
    let ended = desk.minidsh(&["doctor"]);
    assert_eq!(ended.code, 1);
    assert_has(&ended.out, "broken  model       no model is set");
    assert_eq!(desk.provider.seen().len(), 0, "the doctor sent a request");
}
