//! What scripts rely on: `--system`, `--output-schema`, `--output json` and `--json`.

use crate::desk::{BINARY, Desk, assert_has, finish};
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::{Value, json};
use std::fs::File;
use std::time::UNIX_EPOCH;

fn desk_answering(answers: [&str; 3]) -> Desk {
    let desk = Desk::new(answers.map(chat_says));
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    desk.write("schema.json", format!("\u{feff}{schema}\r\n"));
    desk
}

const RUN: [&str; 8] =
    ["run", "Count.", "--session", "s", "--output-schema", "../schema.json", "--output", "json"];

#[test]
fn a_wrong_answer_is_sent_back_and_the_right_one_is_bare() {
    let desk = desk_answering(["Seven.", r#"{"n": "7"}"#, "```json\n{\"n\": 7}\n```"]);
    let printed = desk.ok(&[&RUN[..], &["--system", "Count with care."]].concat());

    let whole: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(whole["status"], "done");
    assert_eq!(whole["text"], r#"{"n": 7}"#);
    assert_has(&desk.sent(), "Count with care.");
    desk.ok(&["replay", "s"]);
}

#[test]
fn an_answer_that_stays_wrong_is_a_failure() {
    let desk = desk_answering(["One.", "Two.", "Three."]);
    let ended = finish(desk.command(BINARY).args(RUN));

    ended.is(4, "does not follow the schema");
    let summary: Value = serde_json::from_str(&ended.out).unwrap();
    assert_eq!((&summary["status"], &summary["reason"]), (&json!("stopped"), &json!("stuck")));
}

#[test]
fn a_wrong_schema_is_refused_before_any_request() {
    let desk = desk_answering(["", "", ""]);
    desk.write("schema.json", r#"{"type": "object", "required": 3}"#);
    finish(desk.command(BINARY).args(RUN)).is(2, "schema.json");
    assert!(desk.provider.seen().is_empty());
}

#[test]
fn the_line_of_a_call_shows_what_ran() {
    let desk = Desk::new([chat_calls("shell", json!({"command": "echo a"})), chat_says("done")]);
    finish(desk.command(BINARY).args(["run", "go", "--session", "s"])).is(3, "echo a");
    let approve = ["approve", "s", "--args", r#"{"command": "echo b"}"#];
    finish(desk.command(BINARY).args(approve)).is(0, "✓ shell echo b");
}

#[test]
fn a_script_does_not_prune_a_session_that_waits_for_an_answer() {
    let desk = Desk::new([chat_calls("ask_user", json!({"question": "Which?"}))]);
    desk.minidsh(&["run", "go", "--session", "s", "--ask-user"]).is(3, "Which?");
    let log = File::options().write(true).open(desk.at("home/sessions/s.jsonl")).unwrap();
    log.set_modified(UNIX_EPOCH).unwrap();

    desk.minidsh(&["sessions", "prune", "--older-than", "1d"]).is(0, "s is kept");
    desk.ok(&["sessions", "verify", "s"]);
}

#[test]
fn a_command_that_has_no_json_says_so() {
    let desk = Desk::new([chat_says("")]);
    desk.minidsh(&["rules", "list", "--json"]).is(2, "prints no JSON");
}

#[test]
fn a_script_follows_a_turn_through_its_approval() {
    let desk = Desk::new([chat_calls("shell", json!({"command": "echo a"})), chat_says("done")]);
    let summary_of = |words: &[&str]| {
        let ended = desk.minidsh(&[words, &["--output", "json"]].concat());
        serde_json::from_str::<Value>(&ended.out).unwrap()
    };

    let suspended = summary_of(&["run", "go", "--session", "s"]);
    let call = suspended["waiting"][0]["id"].as_str().unwrap();
    let done = summary_of(&["approve", "s", "--call", call]);
    assert_eq!((&done["status"], &done["text"]), (&json!("done"), &json!("done")));
}
