use super::{check_history, events, messages, requests, transcript};
use crate::SessionLog;
use insta::assert_snapshot;
use minidsh_context::Scope;
use minidsh_session_api::llm_api::{ErrorKind, ModelConfig, ModelError, StopReason, Usage};
use minidsh_session_api::message::{Block, History, Message, ToolCall, ToolSpec};
use minidsh_session_api::{
    ApprovalRequest, AssistantMessage, Custom, Edit, Effect, Event, RequestError, RequestHeader,
    Session, SessionContext, SessionSpec, StepEnd, StepStart, SurfaceReplace, ToolCalled,
    ToolOutcome, ToolResult, ToolStart, ToolSuspend, TurnStart, USER, UserMessage, Wait,
};
use serde_json::json;
use std::sync::Arc;

fn reply(text: &str) -> Event {
    AssistantMessage::new(text, StopReason::EndTurn, Usage::new(9, 5)).into()
}

/// A session in `workspace` whose open step has the calls `call_7` and `call_8`.
async fn two_open_calls(workspace: &str) -> Arc<dyn Session> {
    let ctx = Scope::new();
    ctx.mount(SessionLog).unwrap();
    let mut spec = SessionSpec::default();
    spec.workspace = Some(workspace.into());
    let session = ctx.sessions().unwrap().open(&ctx, spec).await.unwrap();

    let look = Arc::new(ToolSpec::new("look", "Looks", json!({"type": "object"})));
    let batch = vec![
        TurnStart::new().into(),
        StepStart::new().into(),
        UserMessage::new("Check a\nand b.", USER).into(),
        RequestHeader::new(ModelConfig::default(), "Be brief.", [look]).into(),
        reply(""),
        ToolCalled::new("call_7", "look", json!({"of": "a"})).into(),
        ToolCalled::new("call_8", "look", json!({"of": "b"})).into(),
    ];
    session.append_all(batch).await.unwrap();
    session
}

/// The same session after two steps. The second call ended before the first.
async fn two_steps(workspace: &str) -> Arc<dyn Session> {
    let session = two_open_calls(workspace).await;
    let uid = session.state().start().unwrap().uid.clone();
    let image = Block::image("image/png", "AAAA");
    let batch = vec![
        ToolStart::new("call_7", Effect::Read).into(),
        ToolStart::new("call_8", Effect::Read).into(),
        Custom::new("note", 2).into(),
        ToolResult::new("call_8", ToolOutcome::Error, format!("no /home/me/b for {uid}")).into(),
        Custom::new("note", 1).into(),
        ToolResult::new("call_7", ToolOutcome::Ok, "seen").blocks([image]).into(),
        StepEnd::new().into(),
        StepStart::new().into(),
        reply("One is missing."),
        StepEnd::new().into(),
    ];
    session.append_all(batch).await.unwrap();
    session
}

#[tokio::test]
async fn a_transcript_shows_the_conversation_without_the_uid_and_the_workspace() {
    assert_snapshot!(transcript(&two_steps("/home/me").await), @r#"
    user: Check a
      and b.
    assistant calls look {"of":"a"}
    assistant calls look {"of":"b"}
    tool: seen
    tool shows an image/png
    tool (failed): no WORKSPACE/b for UID
    assistant: One is missing.
    "#);
}

#[tokio::test]
async fn a_workspace_of_one_character_is_left_alone() {
    let text = transcript(&two_steps("/").await);
    assert!(text.contains("no /home/me/b for UID"), "{text}");
}

#[tokio::test]
async fn a_transcript_ends_with_what_is_running_and_what_waits() {
    let session = two_open_calls("/home/me").await;
    session.append(ApprovalRequest::new("call_7", "look", json!({"of": "a"}))).await.unwrap();
    session.append(ToolStart::new("call_8", Effect::Read)).await.unwrap();
    assert_snapshot!(transcript(&session), @r#"
    user: Check a
      and b.
    started, with no result: look {"of":"b"}
    waiting for approval: look {"of":"a"}
    "#);

    session.append(ToolSuspend::new("call_8", Wait::External("a build".into()))).await.unwrap();
    assert!(!transcript(&session).contains("started"), "a suspended call is not running");
}

#[tokio::test]
async fn messages_are_one_json_object_a_line() {
    let session = two_steps("/home/me").await;
    let text = messages(&session);
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines.len(), 5);
    assert_eq!(lines[0], json!(Message::user("Check a\nand b.")).to_string());
    assert!(lines[3].contains("no WORKSPACE/b for UID"), "{text}");
}

#[tokio::test]
async fn events_show_parallel_calls_in_the_models_order_and_notes_after_them() {
    let text = events(&two_steps("/home/me").await).await;
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines[..2], [r#"session/start {"format":1}"#, "turn/start"]);
    assert!(lines[4].ends_with(r#""tools":["look"]}"#), "{text}");
    assert_snapshot!(lines[6..15].join("\n"), @r#"
    tool/call {"id":"call_7","name":"look","args":{"of":"a"}}
    tool/call {"id":"call_8","name":"look","args":{"of":"b"}}
    tool/start {"id":"call_7","effect":"read"}
    tool/result {"id":"call_7","outcome":"ok","result":"seen","blocks":[{"type":"image","media_type":"image/png","data":"AAAA"}]}
    tool/start {"id":"call_8","effect":"read"}
    tool/result {"id":"call_8","outcome":"error","result":"no WORKSPACE/b for UID"}
    custom {"name":"note","data":1}
    custom {"name":"note","data":2}
    step/end
    "#);
}

#[tokio::test]
async fn a_request_shows_only_what_is_new_unless_the_surface_was_edited() {
    let session = two_steps("/home/me").await;
    let batch = vec![
        SurfaceReplace::new([Edit::collapse(4, 8, Some("A summary.".into()))]).into(),
        StepStart::new().into(),
        RequestError::new(ModelError::new(ErrorKind::Other, "down")).into(),
    ];
    session.append_all(batch).await.unwrap();
    let model = json!(ModelConfig::default()).to_string();
    assert_snapshot!(requests(&session).await.replace(&model, "MODEL"), @r#"
    --- request 1, after 0 messages as before
    model: MODEL
    system: Be brief.
    offers look: Looks {"type":"object"}
    user: Check a
      and b.
    --- request 2, after 1 messages as before
    assistant calls look {"of":"a"}
    assistant calls look {"of":"b"}
    tool: seen
    tool shows an image/png
    tool (failed): no WORKSPACE/b for UID
    --- request 3, after 0 messages as before
    user: A summary.
    assistant: One is missing.
    "#);
}

#[test]
fn a_history_is_valid_only_if_each_call_is_followed_by_its_one_result() {
    #[track_caller]
    fn check(messages: Vec<Message>, expected: Result<(), &str>) {
        let history: History = messages.into_iter().collect();
        assert_eq!(check_history(&history), expected.map_err(String::from));
    }
    let call = |id| Message::assistant("").with_call(ToolCall::new(id, "look", json!({})));
    let result = |id| Message::tool(id, "seen");
    let mut nameless_result = result("a");
    nameless_result.tool_call_id = None;

    check(vec![Message::user("go"), call("a"), result("a")], Ok(()));
    check(vec![call("a")], Err("the call a has no result"));
    check(vec![result("a")], Err("message 0 is not the result that is due"));
    check(vec![nameless_result], Err("message 0 is not the result that is due"));
    check(vec![call("a"), result("b")], Err("message 1 is not the result that is due"));
    check(vec![call("a"), Message::user("go")], Err("message 1 is not the result that is due"));
    check(vec![call("a"), result("a"), call("a")], Err("message 2 repeats the id of a call"));
}
