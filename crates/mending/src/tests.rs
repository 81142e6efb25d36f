//! The plugins in a whole agent.

use crate::{MendArguments, SendBack, ThinkTags};
use minidsh::message::{ToolCall, ToolSpec};
use minidsh::prelude::*;
use minidsh::tools_api::async_trait;
use minidsh_testkit::{Scripted, ScriptedModel, call, json, say, transcript};
use std::sync::Arc;

/// Gives back its arguments.
struct Echo;

#[async_trait]
impl Tool for Echo {
    fn spec(&self) -> Arc<ToolSpec> {
        let properties = json!({"text": {"type": "string"}, "times": {"type": "integer"}});
        ToolSpec::new("echo", "", json!({"type": "object", "properties": properties})).into()
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        Ok(ToolOutput::ok(format!("got {}", call.args())))
    }
}

fn builder(script: impl IntoIterator<Item = Scripted>) -> Builder {
    let builder = Agent::builder().model(ScriptedModel::new(script)).tool(Echo);
    builder.plugin(MendArguments).plugin(ThinkTags).plugin(SendBack)
}

#[tokio::test]
async fn a_call_is_mended_before_it_runs_and_the_log_has_both_forms() {
    let cases = [
        (r#"{"times":"2"}"#, r#"got {"times":2}"#),
        (r#""{\"times\": \"2\"}""#, r#"got {"times":2}"#),
        ("{\"text\": \"a\nb\"}", r#"got {"text":"a\nb"}"#),
    ];
    for (sent, expected) in cases {
        let reply = Message::assistant("").with_call(ToolCall::parse("c", "echo", sent));
        let agent = builder([reply.into(), say("Done.")]).build().await.unwrap();

        agent.run("Go.").await.unwrap();

        assert!(transcript(agent.session()).contains(expected), "{}", transcript(agent.session()));
        let records = agent.session().records().await.unwrap();
        let original = records.into_iter().find_map(|record| match record.event {
            Event::ToolCalled(called) => called.mended_from,
            _ => None,
        });
        assert_eq!(original.as_deref(), Some(sent));
    }
}

#[tokio::test]
async fn a_reply_that_is_no_answer_is_sent_back_once_each_time() {
    let as_text = || say(r#"{"name": "echo", "arguments": {}}"#);
    let script = [say(""), call("echo", json!({})), as_text(), say("Done.")];
    let agent = builder(script).build().await.unwrap();
    assert_eq!(agent.run("Go.").await.unwrap().text(), "Done.");

    let agent =
        builder([say("<think>Hmm.</think>"), as_text(), say("Done.")]).build().await.unwrap();
    let outcome = agent.run("Go.").await.unwrap();
    assert!(matches!(outcome, Outcome::Stopped { reason: EndReason::Stuck, .. }), "{outcome:?}");
    assert_eq!(agent.resume().await.unwrap().text(), "Done.");
}

#[tokio::test]
async fn sending_back_gives_no_step_past_the_limit() {
    let builder = builder([say(""), say("Too late.")]).configure(|config| config.limits.steps = 1);
    let outcome = builder.build().await.unwrap().run("Go.").await.unwrap();
    assert!(matches!(outcome, Outcome::Stopped { reason: EndReason::Stuck, .. }), "{outcome:?}");
}
