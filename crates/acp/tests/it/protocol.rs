//! Each promise of the server, on the wire.

use crate::editor::{Editor, call, say};
use minidsh_eventbus::EventBus;
use minidsh_llm::Scripted;
use minidsh_llm_api::*;
use minidsh_message::{Block, Message, ToolSpec};
use minidsh_session_api::{SessionContext, SessionId, SessionRewind};
use minidsh_tools_api::{BoxError, Call, Tool, ToolOutput, ToolsContext};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

fn write(path: &str, content: &str) -> Scripted {
    call("write_file", json!({"path": path, "content": content}))
}

#[track_caller]
fn stops(response: &Value, reason: &str) {
    assert_eq!(response["result"]["stopReason"], reason, "{response}");
}

#[track_caller]
fn fails(response: &Value, words: &str) {
    assert!(
        response["error"]["message"].as_str().is_some_and(|why| why.contains(words)),
        "{response}"
    );
}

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
        let path = editor.folder.path().join("f");
        old.iter().for_each(|old| std::fs::write(&path, old).unwrap());
        let asked = editor.prompt("Write").await;
        let diff = &asked["params"]["toolCall"]["content"][0];
        assert_eq!(
            (diff["oldText"].as_str(), &diff["newText"], &diff["path"]),
            (old, &json!(new), &json!(path))
        );
        assert_eq!(editor.file("f").as_deref(), old);

        stops(&editor.choose(&asked, "allow").await, "end_turn");
        assert_eq!(editor.file("f").as_deref(), Some(new));
        assert_eq!(editor.updates[2]["content"][0]["newText"], new);
        let story = [
            "tool_call: write_file f",
            "tool_call_update: in_progress",
            "tool_call_update: completed",
            "agent_message_chunk: Done",
        ];
        assert_eq!(editor.story(), story);
    }
}

#[tokio::test]
async fn always_covers_one_file_and_a_rejection_writes_nothing() {
    let mut editor =
        Editor::start([write("a", "1"), write("a", "2"), write("b", "3"), say("Done")]).await;
    let first = editor.prompt("Write").await;
    let second = editor.choose(&first, "always").await;
    assert_eq!(second["params"]["toolCall"]["title"], "write_file b");
    stops(&editor.choose(&second, "reject").await, "end_turn");
    assert_eq!((editor.file("a"), editor.file("b")), (Some("2".into()), None));
}

#[tokio::test]
async fn only_a_yes_lets_a_call_run() {
    let answers = [
        (json!({"result": {"outcome": {"outcome": "cancelled"}}}), Some("cancelled")),
        (json!({"result": {"outcome": {"outcome": "selected", "optionId": "maybe"}}}), None),
        (json!({"error": {"code": -32601, "message": "Method not found"}}), None),
    ];
    for (mut answer, reason) in answers {
        let mut editor = Editor::start([write("f", "x"), say("Next")]).await;
        answer["id"] = editor.prompt("Write").await["id"].clone();
        editor.send(answer).await;
        match (editor.next().await, reason) {
            (response, Some(reason)) => stops(&response, reason),
            (response, None) => fails(&response, "did not answer a permission request"),
        }
        assert_eq!(editor.story(), ["tool_call: write_file f", "tool_call_update: failed"]);
        stops(&editor.prompt("Go on").await, "end_turn");
        assert_eq!(editor.file("f"), None);
    }
}

#[tokio::test]
async fn a_cancel_right_behind_its_prompt_stops_it_for_good() {
    for by_request_id in [false, true] {
        let mut editor = Editor::start([]).await;
        editor.ctx.around(CallModel, |request: Request, _| async move {
            if request.messages().last().unwrap().content == "Slow" {
                std::future::pending::<()>().await;
            }
            Ok(Message::assistant("Unstreamed").into())
        });
        editor.begin("Slow").await;
        fails(&editor.prompt("Meanwhile").await, "still working on a prompt");
        editor.cancel().await;
        stops(&editor.next().await, "cancelled");

        editor.begin("Slow").await;
        if by_request_id {
            editor
                .send(json!({"method": "$/cancel_request", "params": {"requestId": "Slow"}}))
                .await;
        } else {
            editor.cancel().await;
        }
        stops(&editor.next().await, "cancelled");
        editor.cancel().await;
        stops(&editor.prompt("Quick").await, "end_turn");
        assert_eq!(editor.story(), ["agent_message_chunk: Unstreamed"]);
    }
}

#[tokio::test]
async fn a_subagents_calls_are_shown_and_asked_but_not_its_words() {
    let mut editor = Editor::start([
        call("task", json!({"prompt": "Do it"})),
        write("f", "x"),
        say("Inner"),
        say("Outer"),
    ])
    .await;
    let asked = editor.prompt("Delegate").await;
    let id = &asked["params"]["toolCall"]["toolCallId"];
    assert!(*id == editor.updates[2]["toolCallId"] && *id != editor.updates[0]["toolCallId"]);
    stops(&editor.choose(&asked, "allow").await, "end_turn");
    assert_eq!(editor.file("f").unwrap(), "x");
    assert_eq!(
        Vec::from_iter(editor.story().into_iter().filter(|line| line.starts_with("agent"))),
        ["agent_message_chunk: Outer"]
    );
}

#[tokio::test]
async fn loading_shows_the_conversation_without_what_was_rewound() {
    let mut editor = Editor::start([write("f", "x"), say("One"), say("Two")]).await;
    let asked = editor.prompt("First").await;
    editor.choose(&asked, "allow").await;
    let (live, id) = (editor.updates.clone(), "s".parse::<SessionId>().unwrap());
    let store = editor.ctx.get::<dyn minidsh_session_api::Store>().unwrap();
    let first = minidsh_session::load(&*store, &id).await.unwrap().seq();
    editor.prompt("Second").await;
    editor.story();
    assert_eq!(editor.load().await["result"], json!({}));
    assert_eq!(editor.story()[5..], ["user_message_chunk: Second", "agent_message_chunk: Two"]);

    editor.ask("session/close", json!({"sessionId": "s"})).await;
    fails(&editor.prompt("Closed").await, "is not open");
    let session = editor.ctx.sessions().unwrap().open(&editor.ctx, id.into()).await.unwrap();
    session.append(SessionRewind::new(first)).await.unwrap();
    drop(session);
    editor.load().await;
    assert_eq!(editor.updates[1..], live);
}

#[tokio::test]
async fn an_approval_outlives_the_editor() {
    let mut editor = Editor::start([write("f", "x")]).await;
    editor.prompt("Write").await;
    editor.quit().await;
    let id = "s".parse::<SessionId>().unwrap();
    let session = editor.ctx.sessions().unwrap().open(&editor.ctx, id.into()).await.unwrap();
    assert_eq!((session.state().waiting().len(), editor.file("f")), (1, None));
}

#[tokio::test]
async fn a_reply_that_broke_off_is_marked_and_usage_is_told() {
    let reply =
        ModelResponse::new(Message::assistant("Whole"), StopReason::MaxTokens, Usage::new(90, 10));
    let mut editor =
        Editor::start([reply.into(), ModelError::new(ErrorKind::Quota, "pay up").into()]).await;
    editor.ctx.around(CallModel, |request: Request, next| {
        [Delta::Discard, Delta::Reasoning("Hm".into()), Delta::Text("Wh".into()), Delta::Discard]
            .into_iter()
            .for_each(|delta| request.notify(delta));
        next.run(request)
    });
    stops(&editor.prompt("Hi").await, "max_tokens");
    assert_eq!(
        (&editor.updates[4]["used"], &editor.updates[4]["size"]),
        (&json!(100), &json!(1000))
    );
    let story = [
        "agent_thought_chunk: Hm",
        "agent_message_chunk: Wh",
        "agent_message_chunk: *The reply above broke off, and is discarded.*",
        "agent_message_chunk: Whole",
        "usage_update: ",
        "agent_message_chunk: Stopped: the model's output limit cut off its answer.",
    ];
    assert_eq!(editor.story(), story);
    fails(&editor.prompt("Again").await, "quota is used up: pay up");
}

struct Noisy;

#[async_trait]
impl Tool for Noisy {
    fn spec(&self) -> Arc<ToolSpec> {
        Arc::new(ToolSpec::new("shell", "Prints a lot.", json!({"type": "object"})))
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        (0..10_000).for_each(|line| call.progress(format!("é {line}\n")));
        tokio::time::sleep(Duration::from_millis(300)).await;
        call.progress("too late");
        Ok(ToolOutput::ok("```\n![](x)"))
    }
}

#[tokio::test]
async fn a_tools_text_is_bounded_and_stays_text() {
    let mut editor = Editor::start([
        call("shell", json!({"command": "ls\n\u{202e}rm"})),
        say("Done").after(Duration::from_millis(200)),
    ])
    .await;
    editor.ctx.add_tool(Noisy);
    let asked = editor.prompt("Run").await;
    assert_eq!(asked["params"]["toolCall"]["title"], r"ls\n\u{202e}rm");
    editor.choose(&asked, "allow").await;
    let shown = Vec::from_iter(
        editor.updates.iter().filter_map(|update| update["content"][0]["content"]["text"].as_str()),
    );
    assert!(shown[0].len() < 8300 && shown[0].ends_with("é 9999\n```"));
    assert_eq!(shown[1..], ["````\n```\n![](x)\n````"]);
}

#[tokio::test]
async fn attachments_reach_the_model() {
    let mut editor = Editor::start([say("Seen")]).await;
    let prompt = json!([
        {"type": "text", "text": "See "},
        {"type": "resource_link", "name": "a", "uri": "file:///a"},
        {"type": "resource", "resource": {"uri": "file:///b", "text": "bee"}},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
    ]);
    stops(
        &editor.ask("session/prompt", json!({"sessionId": "s", "prompt": prompt})).await,
        "end_turn",
    );
    let message = &editor.model.calls()[0].messages[0];
    assert_eq!(message.content, "See [a](file:///a)\n\nfile:///b\n```\nbee\n```\n\n");
    assert_eq!(message.blocks.last(), Some(&Block::image("image/png", "AAAA")));
}

#[tokio::test]
async fn a_bad_request_is_explained_and_harms_nothing() {
    let mut editor = Editor::start([say("Alive")]).await;
    let (cwd, server) =
        (json!(editor.folder.path()), json!({"name": "m", "command": "m", "args": [], "env": []}));
    let sse = json!({"type": "sse", "name": "m", "url": "http://127.0.0.1:1", "headers": []});
    let audio = json!({"type": "audio", "mimeType": "audio/wav", "data": ""});
    let cases = [
        ("session/new", json!({"cwd": "here", "mcpServers": []}), "must be an absolute path"),
        (
            "session/new",
            json!({"cwd": cwd, "mcpServers": [server, server]}),
            "two MCP servers are named",
        ),
        ("session/new", json!({"cwd": cwd, "mcpServers": [sse]}), "stdio or streamable HTTP"),
        (
            "session/load",
            json!({"sessionId": "../s", "cwd": cwd, "mcpServers": []}),
            "is not a session id",
        ),
        ("session/prompt", json!({"sessionId": "t", "prompt": []}), "is not open"),
        ("session/prompt", json!({"sessionId": "s", "prompt": []}), "the input is empty"),
        ("session/prompt", json!({"sessionId": "s", "prompt": [audio]}), "audio cannot be sent"),
        ("session/prompt", json!({}), "Invalid params"),
        ("session/set_mode", json!({"sessionId": "s", "modeId": "m"}), "Method not found"),
        ("no/such", json!({}), "Method not found"),
    ];
    for (method, params, words) in cases {
        fails(&editor.ask(method, params).await, words);
    }
    editor.write("{not json").await;
    fails(&editor.next().await, "Parse error");
    editor.send(json!({"method": "session/cancel", "params": {"sessionId": "t"}})).await;
    stops(&editor.prompt("Hi").await, "end_turn");
}

#[tokio::test]
async fn a_message_without_end_is_refused_by_its_size() {
    let (endless, nowhere) = (tokio::io::repeat(b'x'), tokio::io::sink());
    let served = minidsh_acp::serve_on(endless, nowhere, async |_| Err("never asked".into()));
    let error = served.await.unwrap_err().to_string();
    assert!(error.contains("larger than 64 MiB"), "{error}");
}
