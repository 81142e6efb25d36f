//! What the editor is told while a turn runs.

use crate::editor::{Editor, assert_stops};
use crate::script::{call, custom_spec, say, write};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{CallModel, Delta, ModelResponse, Request, StopReason, Usage};
use minidsh_message::{Message, ToolSpec};
use minidsh_tools_api::{BoxError, Call, Tool, ToolOutput, ToolsContext, async_trait};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

#[tokio::test]
async fn streamed_text_that_is_discarded_is_marked() {
    let mut editor = Editor::start([say("Whole")]).await;
    editor.ctx.around(CallModel, |request: Request, next| {
        // Nothing has been sent yet, so this one needs no mark.
        request.notify(Delta::Discard);
        request.notify(Delta::Reasoning("Hm".into()));
        request.notify(Delta::Text("Wh".into()));
        request.notify(Delta::Discard);
        next.run(request)
    });

    editor.prompt("Hi").await;

    let story = [
        "agent_thought_chunk: Hm",
        "agent_message_chunk: Wh",
        "agent_message_chunk: *The reply above broke off, and is discarded.*",
        "agent_message_chunk: Whole",
    ];
    assert_eq!(editor.take_story(), story);
}

#[tokio::test]
async fn a_reply_with_a_token_count_says_how_full_the_window_is() {
    let usage = Usage::new(90, 10);
    let reply = ModelResponse::new(Message::assistant("Hello"), StopReason::EndTurn, usage);
    let mut editor = Editor::start([reply.into()]).await;

    editor.prompt("Hi").await;

    let expected = json!({"sessionUpdate": "usage_update", "used": 100, "size": 1000});
    assert_eq!(editor.updates[1..], [expected]);
}

#[tokio::test]
async fn a_subagents_calls_are_shown_and_asked_about_but_not_its_words() {
    let delegate = call("task", json!({"prompt": "Do it"}));
    let mut editor = Editor::start([delegate, write("f", "x"), say("Inner"), say("Outer")]).await;

    let question = editor.prompt("Delegate").await;
    assert_eq!(editor.updates[0]["title"], "task Do it");
    assert_eq!(editor.updates[0]["kind"], "think");
    let asked_id = &question["params"]["toolCall"]["toolCallId"];
    assert_ne!(*asked_id, editor.updates[0]["toolCallId"], "it is the parent's call");
    assert_eq!(*asked_id, editor.updates[2]["toolCallId"], "it is not the subagent's call");
    assert_stops(&editor.choose(&question, "allow").await, "end_turn");

    assert_eq!(editor.file("f").as_deref(), Some("x"));
    let mut said = editor.take_story();
    said.retain(|line| line.starts_with("agent"));
    assert_eq!(said, ["agent_message_chunk: Outer"]);
}

/// Prints much at once, a little more later, and a last piece just before its result.
struct Noisy;

#[async_trait]
impl Tool for Noisy {
    fn spec(&self) -> Arc<ToolSpec> {
        custom_spec()
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        for line in 0..10_000 {
            call.progress(format!("é {line}\n"));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        call.progress("later");
        tokio::time::sleep(Duration::from_secs(1)).await;
        call.progress("too late");
        Ok(ToolOutput::ok("```\n![](x)"))
    }
}

#[tokio::test(start_paused = true)]
async fn a_tools_output_is_batched_and_bounded_and_stays_text() {
    // The slow reply leaves time for an update that would wrongly follow the result.
    let script = [call("custom", json!({})), say("Done").after(Duration::from_secs(1))];
    let mut editor = Editor::start(script).await;
    editor.ctx.add_tool(Noisy);

    let question = editor.prompt("Run").await;
    editor.choose(&question, "allow").await;

    let shown: Vec<&str> = editor
        .updates
        .iter()
        .filter_map(|update| update["content"][0]["content"]["text"].as_str())
        .collect();
    let [first, second, result] = shown[..] else { panic!("{} updates", shown.len()) };
    assert!((8100..8300).contains(&first.len()), "{} bytes", first.len());
    assert!(first.ends_with("é 9999\n```"), "{first}");
    assert!(second.ends_with("é 9999\nlater\n```"), "{second}");
    assert_eq!(result, "````\n```\n![](x)\n````");
}
