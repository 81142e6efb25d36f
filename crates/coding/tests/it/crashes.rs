//! Whatever the plugins were in the middle of at a crash, the finished log replays.

use crate::{Desk, replay, run, session};
use minidsh_coding::minidsh::llm_api::{Model, ModelError, ModelResponse, async_trait};
use minidsh_coding::minidsh::message::{Message, ToolCall, ToolSpec};
use serde_json::{Value, json};

const LOG: &str = "home/sessions/s.jsonl";

/// Talks so much that it needs summaries. It finds its place in the request, so a crash cannot lose it.
#[derive(Clone, Copy)]
struct Talker {
    window: u64,
    steps: usize,
    reply_words: usize,
    summary_words: usize,
    /// The file that it reads in the step of this number.
    file_to_read: fn(usize) -> &'static str,
}

const BRIEF: Talker = Talker {
    window: 8000,
    steps: 7,
    reply_words: 600,
    summary_words: 0,
    file_to_read: |step| ["a", "b", "c", "d"][step % 4],
};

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
        if wants_summary || last_step == self.steps {
            let facts = "fact ".repeat(self.summary_words);
            return Ok(
                Message::assistant(format!("I have got to step-{last_step} now. {facts}")).into()
            );
        }
        let step = last_step + 1;
        let reply =
            Message::assistant(format!("step-{step} {}", "thought ".repeat(self.reply_words)));
        let args = json!({"path": (self.file_to_read)(step)});
        Ok(reply.with_call(ToolCall::new("c", "read_file", args)).into())
    }
}

/// What each request for a summary was shown.
fn summarised_parts(log: &str) -> Vec<Value> {
    let calls = log.lines().filter(|line| line.contains("model/call"));
    calls.map(|line| line.parse::<Value>().unwrap()["shown"].take()).collect()
}

/// Records a session, and then cuts it off at each line, finishes it and replays it.
async fn check(model: Talker) {
    let desk = Desk::new();
    desk.write("project/deep/AGENTS.md", &"Use tabs. ".repeat(350));
    for file in ["a", "b", "c", "d", "deep/e"] {
        desk.write(&format!("project/{file}"), file);
    }
    let coding = || desk.coding(&format!("context-window = {}", model.window)).with_model(model);
    run(&coding(), "s", "go").await;
    let whole = desk.read(LOG).unwrap();
    assert!(!summarised_parts(&whole).is_empty());

    let lines: Vec<&str> = whole.split_inclusive('\n').collect();
    let turn_start = lines.iter().position(|line| line.contains("turn/start")).unwrap();
    for kept in turn_start + 1..lines.len() {
        desk.write(LOG, &lines[..kept].concat());
        let agent = coding().open(session("s")).await.unwrap();
        agent.advance().await.unwrap();
        agent.close().await;

        if let Err(error) = replay(&desk, &coding(), "s").await {
            panic!("after a crash at line {kept}: {error}");
        }
        let parts = summarised_parts(&desk.read(LOG).unwrap());
        let asked_twice = parts.windows(2).any(|pair| pair[0] == pair[1]);
        assert!(!asked_twice, "after a crash at line {kept}: {parts:?}");
    }
}

#[tokio::test]
async fn a_summary_is_written_once() {
    check(BRIEF).await;
}

#[tokio::test]
async fn a_summary_that_leaves_the_request_over_its_budget_is_not_summarised_again() {
    check(Talker { window: 12_000, steps: 4, reply_words: 1400, summary_words: 3600, ..BRIEF })
        .await;
}

#[tokio::test]
async fn a_reminder_that_takes_the_request_over_its_budget_waits_for_the_next_step() {
    check(Talker {
        file_to_read: |step| if step == 3 { "deep/e" } else { (BRIEF.file_to_read)(step) },
        ..BRIEF
    })
    .await;
}
