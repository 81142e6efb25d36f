//! A turn of many steps, against a model whose window is really small.

use super::{builder, events, surface};
use minidsh::tools_api::{ToolOutput, tool};
use minidsh_llm_api::{ErrorKind, Model, ModelError, ModelResponse, async_trait};
use minidsh_message::{Block, Message, ToolCall, ToolSpec};
use minidsh_session_api::Event;
use minidsh_testkit::{Map, ScriptedModel, call, check_history, json, say};
use std::sync::{Arc, Mutex};

const REQUEST: &str = "Read every file, and mind the   spaces.";
const REAL_WINDOW: u64 = 4000;

#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    steps: usize,
    summaries: usize,
    overflows: usize,
}

struct Turn {
    /// What the session's settings say.
    window: u64,
    /// How many steps call tools.
    steps: usize,
    /// How much the model says in each of them.
    words: usize,
    result_bytes: usize,
}

const TERSE: Turn = Turn { window: REAL_WINDOW, steps: 6, words: 0, result_bytes: 1000 };
const WORDY: Turn = Turn { steps: 36, words: 300, ..TERSE };

/// Refuses what does not fit [`REAL_WINDOW`], and checks every request that it takes.
struct SmallModel {
    steps: usize,
    words: usize,
    tally: Arc<Mutex<Tally>>,
}

#[async_trait]
impl Model for SmallModel {
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let mut tally = self.tally.lock().unwrap();
        let text: String = messages.iter().map(|message| message.content.as_str()).collect();
        if text.len() as u64 / 4 > REAL_WINDOW {
            tally.overflows += 1;
            return Err(ModelError::new(ErrorKind::ContextOverflow, "too long"));
        }

        check_history(&messages.iter().cloned().collect()).unwrap();
        if tally.summaries > 0 {
            let last_summary = format!("SUMMARY-{}.", tally.summaries);
            assert!(text.contains(&last_summary), "the last summary is carried on");
        }
        // Only the request for a summary offers no tools.
        if tools.is_empty() {
            tally.summaries += 1;
            return Ok(Message::assistant(format!("SUMMARY-{}.", tally.summaries)).into());
        }

        let has_request = messages.iter().any(|message| message.content == REQUEST);
        assert!(has_request, "the user's request stays word for word");
        tally.steps += 1;
        if tally.steps > self.steps {
            return Ok(Message::assistant("done").into());
        }
        let read = |part| ToolCall::new("c", "read", json!({"file": tally.steps, "part": part}));
        let reply = Message::assistant("hmm ".repeat(self.words));
        Ok(reply.with_call(read(1)).with_call(read(2)).into())
    }
}

async fn run(turn: Turn) -> Tally {
    let Turn { window, steps, words, result_bytes } = turn;
    let tally = Arc::new(Mutex::new(Tally::default()));
    let model = SmallModel { steps, words, tally: tally.clone() };
    let read = tool("read", "", move |_: Map| async move { Ok("x".repeat(result_bytes)) });
    let agent = builder(model, window).tool(read).build().await.unwrap();

    assert_eq!(agent.run(REQUEST).await.unwrap().text(), "done");
    for event in events(&agent).await {
        if let Event::ToolResult(result) = event {
            assert_eq!(result.result.len(), result_bytes, "the log keeps every result whole");
        }
    }
    *tally.lock().unwrap()
}

#[tokio::test]
async fn shortening_old_results_spares_a_summary() {
    let tally = run(TERSE).await;
    assert_eq!(tally.summaries, 0);
    assert_eq!(tally.overflows, 0);
}

#[tokio::test]
async fn the_models_own_words_are_summarised_before_the_window_is_full() {
    let tally = run(WORDY).await;
    assert!(tally.summaries > 2, "{tally:?}");
    assert_eq!(tally.overflows, 0);
}

#[tokio::test]
async fn a_result_larger_than_the_window_is_cut_before_it_is_sent() {
    let tally = run(Turn { result_bytes: 60_000, ..TERSE }).await;
    assert_eq!(tally.overflows, 0);
}

#[tokio::test]
async fn an_overstated_window_is_recovered_from() {
    let tally = run(Turn { window: 1_000_000, ..WORDY }).await;
    assert!(tally.overflows > 0, "{tally:?}");
    assert!(tally.summaries > 0, "{tally:?}");
}

#[tokio::test]
async fn an_old_result_keeps_its_two_ends() {
    let model = ScriptedModel::new([call("read", json!({})), call("read", json!({})), say("done")]);
    let read = tool("read", "", async |_: Map| Ok("x".repeat(5300)));
    let agent = builder(model, REAL_WINDOW).tool(read).build().await.unwrap();
    agent.run("Read twice.").await.unwrap();

    let surface = surface(&agent);
    let note = "[… 5060 bytes left out to save room …]";
    assert_eq!(surface[2], format!("{}\n{note}\n{}", "x".repeat(180), "x".repeat(60)));
}

#[tokio::test]
async fn an_old_result_loses_its_image() {
    let model = ScriptedModel::new([call("look", json!({})), call("look", json!({})), say("done")]);
    let agent = builder(model, REAL_WINDOW)
        .tool(tool("look", "", async |_: Map| Ok(())))
        .around(minidsh::tools_api::ExecuteTool, async |_, _| {
            ToolOutput::ok("A cat.").with_attachment(Block::image("image/png", "AAAA"))
        });
    let agent = agent.build().await.unwrap();
    agent.run("Look twice.").await.unwrap();

    assert_eq!(surface(&agent)[2], "A cat.\n[An image was left out to save room.]");
}
