//! Prompts that are stopped before they end.

use crate::editor::{Editor, assert_fails, assert_stops};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{CallModel, Request};
use minidsh_message::Message;
use serde_json::json;

/// An editor whose model never answers the prompt `Slow`, and answers any other at once.
async fn editor() -> Editor {
    let editor = Editor::start([]).await;
    editor.ctx.around(CallModel, |request: Request, _| async move {
        if request.messages().last().unwrap().content == "Slow" {
            std::future::pending::<()>().await;
        }
        Ok(Message::assistant("Unstreamed").into())
    });
    editor
}

/// Checks that the prompt in progress is cancelled, and does not come back with the next one.
async fn check_cancelled_for_good(mut editor: Editor) {
    assert_stops(&editor.receive().await, "cancelled");
    assert_stops(&editor.prompt("Quick").await, "end_turn");
    assert_eq!(editor.take_story(), ["agent_message_chunk: Unstreamed"]);
}

#[tokio::test]
async fn a_session_runs_one_prompt_at_a_time() {
    let mut editor = editor().await;
    editor.begin_prompt("Slow").await;

    assert_fails(&editor.prompt("Meanwhile").await, "still working on a prompt");

    editor.cancel().await;
    check_cancelled_for_good(editor).await;
}

#[tokio::test]
async fn a_cancel_right_behind_its_prompt_stops_it() {
    let mut editor = editor().await;
    editor.begin_prompt("Slow").await;
    editor.cancel().await;
    check_cancelled_for_good(editor).await;
}

#[tokio::test]
async fn withdrawing_the_request_stops_its_prompt() {
    let mut editor = editor().await;
    editor.begin_prompt("Slow").await;
    editor.send(json!({"method": "$/cancel_request", "params": {"requestId": "Slow"}})).await;
    check_cancelled_for_good(editor).await;
}

#[tokio::test]
async fn a_late_cancel_harms_no_later_prompt() {
    let mut editor = editor().await;
    assert_stops(&editor.prompt("First").await, "end_turn");
    editor.cancel().await;
    assert_stops(&editor.prompt("Second").await, "end_turn");
}

#[tokio::test]
async fn closing_a_session_cancels_its_prompt_first() {
    let mut editor = editor().await;
    editor.begin_prompt("Slow").await;

    assert_stops(&editor.close().await, "cancelled");

    assert_eq!(editor.receive().await["id"], "session/close");
    assert!(editor.open_log().await.state().turn().is_none(), "the turn is still open");
}
