//! Calls that need the user's approval.

use crate::editor::{Editor, assert_fails, assert_stops};
use crate::script::{Described, call, say, write};
use minidsh_tools_api::{ApprovalScope, Call, CallDescription, CallKind, ToolsContext, Verdict};
use serde_json::{Value, json};

#[tokio::test]
async fn an_approved_write_shows_the_same_diff_before_and_after() {
    let files = [
        (None, "new\n"),
        (Some("a\nb\n"), "a\nc\n"),
        (Some("a\nb"), "a\nb\n"),
        (Some("-- a\n"), "++ é"),
        (Some("a\r\nb\r\n"), "a\r\nc\r\n"),
        (Some("a\rb\r"), "a\rc\r"),
        (Some("a\n"), ""),
    ];
    for (old, new) in files {
        let mut editor = Editor::start([write("f", new), say("Done")]).await;
        if let Some(old) = old {
            std::fs::write(editor.path("f"), old).unwrap();
        }

        let question = editor.prompt("Write").await;
        let proposed = &question["params"]["toolCall"]["content"][0];
        assert_eq!(proposed["oldText"].as_str(), old);
        assert_eq!(proposed["newText"], new);
        assert_eq!(proposed["path"], json!(editor.path("f")));
        assert_eq!(editor.file("f").as_deref(), old);

        assert_stops(&editor.choose(&question, "allow").await, "end_turn");
        assert_eq!(editor.file("f").as_deref(), Some(new));
        assert_eq!(editor.updates[2]["content"][0]["newText"], new);
        let story = [
            "tool_call: write_file f",
            "tool_call_update: in_progress",
            "tool_call_update: completed",
            "agent_message_chunk: Done",
        ];
        assert_eq!(editor.take_story(), story, "{new:?}");
    }
}

#[tokio::test]
async fn always_covers_one_file_and_a_rejection_writes_nothing() {
    let script = [write("a", "1"), write("a", "2"), write("b", "3"), say("Done")];
    let mut editor = Editor::start(script).await;

    let first = editor.prompt("Write").await;
    assert_eq!(first["params"]["options"][1]["name"], "Allow this path for the session");
    let second = editor.choose(&first, "always").await;
    assert_eq!(second["params"]["toolCall"]["title"], "write_file b");
    assert_stops(&editor.choose(&second, "reject").await, "end_turn");

    assert_eq!(editor.file("a").as_deref(), Some("2"));
    assert_eq!(editor.file("b"), None);
}

#[tokio::test]
async fn allowing_once_covers_no_later_call() {
    let mut editor = Editor::start([write("a", "1"), write("a", "2")]).await;
    let first = editor.prompt("Write").await;
    let next = editor.choose(&first, "allow").await;
    assert_eq!(next["method"], "session/request_permission");
}

/// Calls a tool with the commands `a`, `a` and `b`, and answers "always" each time that it is asked.
async fn check_always(describe: fn(&Value) -> CallDescription, noun: &str, asked_about: &[&str]) {
    let run = |command: &str| call("custom", json!({"command": command}));
    let mut editor = Editor::start([run("a"), run("a"), run("b"), say("Done")]).await;
    editor.ctx.add_tool(Described(describe));

    let mut commands = Vec::new();
    let mut message = editor.prompt("Run").await;
    while message["method"] == "session/request_permission" {
        let params = &message["params"];
        assert_eq!(params["options"][1]["name"], format!("Allow this {noun} for the session"));
        commands.push(params["toolCall"]["rawInput"]["command"].clone());
        message = editor.choose(&message, "always").await;
    }
    assert_eq!(commands, asked_about, "{noun}");
}

#[tokio::test]
async fn always_covers_all_calls_of_a_tool_that_does_not_describe_them() {
    check_always(CallDescription::guess, "tool", &["a"]).await;
}

#[tokio::test]
async fn always_covers_one_subject_of_a_tool_that_gives_a_kind() {
    let search = |args: &Value| CallDescription::guess(args).with_kind(CallKind::Search);
    check_always(search, "pattern", &["a", "b"]).await;

    let execute = |args: &Value| CallDescription::guess(args).with_kind(CallKind::Execute);
    check_always(execute, "command", &["a", "b"]).await;

    let delegate = |args: &Value| CallDescription::guess(args).with_kind(CallKind::Delegate);
    check_always(delegate, "prompt", &["a", "b"]).await;
}

#[tokio::test]
async fn always_covers_no_more_than_the_tools_own_scope() {
    let scoped = |args: &Value| {
        let scope = ApprovalScope::Command(args["command"].to_string());
        CallDescription::guess(args).with_approval_scope(scope)
    };
    check_always(scoped, "command", &["a", "b"]).await;
}

#[tokio::test]
async fn always_does_not_cover_another_reason_for_asking() {
    let delegate = |worry: &str| call("task", json!({"prompt": worry}));
    let mut editor = Editor::start([delegate("cost"), say("Inner"), delegate("privacy")]).await;
    editor.ctx.add_guard(|call: &Call| Verdict::Ask(call.args()["prompt"].to_string()));

    let first = editor.prompt("Delegate").await;
    let second = editor.choose(&first, "always").await;

    assert_eq!(second["params"]["toolCall"]["rawInput"]["prompt"], "privacy", "{second}");
}

/// Answers a request to write with `answer`, checks that nothing is written, and returns the
/// prompt's response.
async fn answer_without_a_yes(mut answer: Value) -> Value {
    let mut editor = Editor::start([write("f", "x"), say("Next")]).await;
    answer["id"] = editor.prompt("Write").await["id"].take();
    editor.send(answer).await;
    let response = editor.receive().await;

    assert_eq!(editor.take_story(), ["tool_call: write_file f", "tool_call_update: failed"]);
    assert_stops(&editor.prompt("Go on").await, "end_turn");
    assert_eq!(editor.file("f"), None);
    response
}

#[tokio::test]
async fn a_cancelled_question_cancels_the_turn() {
    let answer = json!({"result": {"outcome": {"outcome": "cancelled"}}});
    assert_stops(&answer_without_a_yes(answer).await, "cancelled");
}

#[tokio::test]
async fn an_unknown_option_stops_the_turn() {
    let answer = json!({"result": {"outcome": {"outcome": "selected", "optionId": "maybe"}}});
    assert_fails(&answer_without_a_yes(answer).await, "did not answer a permission request");
}

#[tokio::test]
async fn an_error_for_an_answer_stops_the_turn() {
    let answer = json!({"error": {"code": -32601, "message": "Method not found"}});
    assert_fails(&answer_without_a_yes(answer).await, "did not answer a permission request");
}

#[tokio::test]
async fn an_approval_outlives_the_editor() {
    let mut editor = Editor::start([write("f", "x")]).await;
    editor.prompt("Write").await;

    editor.quit().await;

    assert_eq!(editor.open_log().await.state().waiting().len(), 1);
    assert_eq!(editor.file("f"), None);
}
