//! Choosing a model, reaching it through a gateway, and making the best of what it sends.

use crate::desk::{BINARY, Desk, Ended, assert_has, assert_lacks, finish};
use minidsh::message::Message;
use minidsh_test_support::provider::Answer;
use minidsh_test_support::streams::{self, chat_calls, chat_says};
use serde_json::json;

fn refusal(status: u16, message: &str) -> Answer {
    Answer::error(status, json!({"error": {"message": message}}))
}

fn origin(desk: &Desk) -> &str {
    desk.provider.url.trim_end_matches("/v1")
}

/// Runs the command with no settings but these variables.
fn with_variables(desk: &Desk, variables: &[(&str, &str)], args: &[&str]) -> Ended {
    desk.write("home/config.toml", "sandbox = 'off'");
    finish(desk.command(BINARY).envs(variables.iter().copied()).args(args))
}

#[test]
fn a_name_alone_reaches_the_gateway_that_the_sdks_variables_name() {
    let done = Message::assistant("done").into();
    let desk =
        Desk::new([streams::anthropic(&done), streams::responses(&done), streams::google(&done)]);
    let cases = [
        ("claude-sonnet-5-6", "ANTHROPIC_BASE_URL", origin(&desk), "/v1/messages"),
        ("gpt-6.2-sol", "OPENAI_BASE_URL", &desk.provider.url, "/v1/responses"),
        (
            "gemini-3.8-flash",
            "GOOGLE_GEMINI_BASE_URL",
            origin(&desk),
            "/v1beta/models/gemini-3.8-flash:",
        ),
    ];
    for (model, variable, url, route) in cases {
        let variables = [(variable, url), ("ANTHROPIC_AUTH_TOKEN", "token")];
        assert_has(&with_variables(&desk, &variables, &["config", "--model", model]).out, variable);

        with_variables(&desk, &variables, &["run", "go", "--model", model]).is(0, "cost 0.0");

        assert_has(&desk.provider.seen().last().unwrap().path, route);
    }
    let seen = desk.provider.seen();
    assert_eq!(seen[0].headers["authorization"], "Bearer token");
    assert_eq!(seen[1].headers.get("authorization"), None, "another provider got the token");
}

#[test]
fn a_misspelt_or_retired_model_gets_the_nearest_names() {
    let desk = Desk::new([refusal(404, "model: claude-sonnet-4-5")]);
    // With no key and no URL, nothing can be sent.
    with_variables(&desk, &[], &["run", "go", "--model", "claude-sonet-5-6"])
        .is(2, "are claude-sonnet-5-6");

    let gateway = [("ANTHROPIC_BASE_URL", origin(&desk))];
    let ended = with_variables(&desk, &gateway, &["run", "go", "--model", "claude-sonnet-4-5"]);
    ended.is(1, "(HTTP 404); claude-sonnet-4-5 is retired as of 2026-11-30, and the nearest names");
}

#[test]
fn a_named_endpoint_gets_a_fresh_key_from_its_command_when_the_old_one_is_refused() {
    let desk = Desk::new([refusal(401, "expired"), chat_says("done").into()]);
    let count = desk.at("count");
    let settings = format!(
        "[endpoints.Work]\nprotocol = 'chat'\nbase-url = '{}'\nkey-command = 'echo x >> {count}; grep -c x {count}'\n\
         [[models]]\nprovider = 'Work'\nname = 'ours'\ncontext-window = 5000\nprices = {{ input = 1, output = 2 }}",
        desk.provider.url,
        count = count.display(),
    );
    desk.write("home/config.toml", &settings);

    desk.ok(&[
        "run",
        "go",
        "--session",
        "s",
        "--model",
        "ours",
        "--max-cost",
        "1",
        "--sandbox",
        "off",
    ]);

    let keys: Vec<String> =
        desk.provider.seen().iter().map(|seen| seen.headers["authorization"].clone()).collect();
    assert_eq!(keys, ["Bearer 1", "Bearer 2"]);
    assert_has(&desk.read("home/sessions/s.jsonl").unwrap(), r#""context_window":5000"#);

    desk.write("project/.minidsh.toml", settings);
    desk.minidsh(&["config", "--provider", "work"]).is(2, "belong in your own config.toml");
}

#[test]
fn the_list_is_the_providers_own_or_else_the_catalogues() {
    let listed = json!({"data": [{"id": "unheard-of"}, {"id": "gpt-6.2-sol"}]});
    let desk = Desk::new([Answer::error(200, listed)]);
    insta::assert_snapshot!(desk.ok(&["models"]), @r"
    provider  model          window   $/M in  $/M out
    openai    gpt-6.2-sol    922000     2.00    10.00  reasoning, images, PDFs
    openai    unheard-of
    ");

    let ended = with_variables(&desk, &[], &["models"]);
    ended.is(0, "from the catalogue");
    assert_has(&ended.out, "claude-sonnet-5-6");
    assert_lacks(&ended.out, "claude-sonnet-4-5");
}

#[test]
fn a_local_server_is_asked_for_its_window_unless_one_is_set() {
    let properties = Answer::error(200, json!({"default_generation_settings": {"n_ctx": 4096}}));
    let desk = Desk::new([properties, chat_says("done").into()]);
    let run = ["run", "go", "--session", "s", "--provider", "llama.cpp"];

    desk.ok(&run);
    assert_has(&desk.read("home/sessions/s.jsonl").unwrap(), r#""context_window":4096"#);

    desk.ok(&[&run[..], &["--context-window", "9000"]].concat());
    assert_eq!(desk.provider.seen().len(), 3);
}

#[test]
fn what_is_mended_on_the_way_is_told_and_replays() {
    let desk = Desk::new([
        refusal(400, "Unrecognized request argument supplied: stream_options"),
        refusal(400, "unknown variant `file`"),
        chat_calls("read_file", json!({"path": "notes", "limit": "1"})).into(),
        chat_says("").into(),
        chat_says("<think>Hmm.</think>Seven.").into(),
    ]);
    desk.write("project/notes", "seven\n");
    desk.write("project/paper.txt", "%PDF-1.4\n");

    let ended =
        desk.minidsh(&["run", "go", "--session", "s", "--file", "paper.txt", "--file", "notes"]);

    assert_eq!(ended.out, "Seven.\n");
    for told in
        ["not take `stream_options`", "left out paper.txt, which", "✓ read_file", "reply was empty"]
    {
        assert_has(&ended.err, told);
    }
    let first = desk.provider.seen()[0].body.to_string();
    assert_has(&first, "data:application/pdf;base64,");
    assert_has(&first, r"notes:\nseven");
    assert_eq!(desk.ok(&["replay", "s"]), "Seven.\n");

    desk.ok(&["run", "again", "--session", "s"]);
    assert_eq!(desk.provider.seen().last().unwrap().body.get("stream_options"), None);
}

#[test]
fn a_model_that_only_writes_its_calls_as_text_is_no_success() {
    let desk = Desk::new([chat_says(r#"{"name": "shell", "arguments": {"command": "ls"}}"#)]);
    desk.minidsh(&["run", "go", "--session", "s"]).is(4, "wrote a call as text");
    assert_eq!(desk.provider.seen().len(), 2);
    desk.ok(&["replay", "s"]);
}

#[test]
fn read_file_gives_a_pdf_as_a_document_unless_lines_are_asked_for() {
    let read = |arguments| chat_calls("read_file", arguments);
    let desk = Desk::new([
        read(json!({"path": "a"})),
        read(json!({"path": "a", "limit": 1})),
        chat_says("done"),
    ]);
    desk.write("project/a", "%PDF-1.4\n");

    desk.ok(&["run", "go"]);

    assert_eq!(desk.sent().matches("data:application/pdf;base64,").count(), 1);
    assert_has(&desk.sent(), r"1\t%PDF-1.4");
}

#[test]
fn only_a_trusted_project_takes_the_work_to_another_maker() {
    let desk = Desk::new([chat_says("unused")]);
    desk.write("home/config.toml", "model = 'gpt-6.2-sol'");
    desk.write("project/.minidsh.toml", "model = 'claude-sonnet-5-6'");
    assert_has(&desk.ok(&["config"]), r#""openai-responses""#);

    desk.ok(&["trust"]);
    assert_has(&desk.ok(&["config"]), r#""anthropic""#);
}
