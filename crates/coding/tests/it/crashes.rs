//! Whatever the plugins were in the middle of at a crash, the finished log replays.

use crate::{Desk, replay, run, session};
use minidsh_coding::Coding;
use minidsh_coding::minidsh::llm_api::{Model, ModelError, ModelResponse, async_trait};
use minidsh_coding::minidsh::message::{Message, ToolCall, ToolSpec};
use minidsh_testkit::json;

const LOG: &str = "home/sessions/s.jsonl";
const STEPS: usize = 7;

/// Talks so much that it needs summaries. It finds its place in the request, so a crash cannot lose it.
struct Talker;

#[async_trait]
impl Model for Talker {
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let words = messages.iter().flat_map(|message| message.content.split_whitespace());
        let steps = words.filter_map(|word| word.strip_prefix("step-")?.parse().ok());
        let last_step: usize = steps.max().unwrap_or(0);
        let wants_summary = tools.is_empty();
        if wants_summary || last_step == STEPS {
            return Ok(Message::assistant(format!("I have got to step-{last_step} now.")).into());
        }
        let step = last_step + 1;
        let reply = Message::assistant(format!("step-{step} {}", "thought ".repeat(600)));
        Ok(reply.with_call(ToolCall::new("c", "glob", json!({"pattern": step.to_string()}))).into())
    }
}

fn talker(desk: &Desk) -> Coding {
    desk.coding("context-window = 8000").with_model(Talker)
}

#[tokio::test]
async fn a_session_with_a_summary_replays_wherever_it_was_cut_off() {
    let desk = Desk::new();
    desk.write("project/AGENTS.md", "Use tabs.");
    run(&talker(&desk), "s", "go").await;
    let whole = desk.read(LOG).unwrap();
    assert!(whole.contains("model/call"), "there was no summary");

    let lines: Vec<&str> = whole.split_inclusive('\n').collect();
    let turn_start = lines.iter().position(|line| line.contains("turn/start")).unwrap();
    for kept in turn_start + 1..lines.len() {
        desk.write(LOG, &lines[..kept].concat());
        let coding = talker(&desk);
        let agent = coding.open(session("s")).await.unwrap();
        agent.advance().await.unwrap();
        agent.close().await;

        if let Err(error) = replay(&desk, &coding, "s").await {
            panic!("after a crash at line {kept}: {error}");
        }
    }
}
