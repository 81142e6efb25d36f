use crate::scripted;
use async_trait::async_trait;
use minidsh::llm_api::{ErrorKind, ModelError, ModelResponse};
use minidsh::message::{ToolCall, ToolSpec};
use minidsh::prelude::*;
use minidsh_testkit::*;
use std::sync::{Arc, Mutex};

const REQUEST: &str = "Read every file, and mind the   spaces.";

#[derive(Default)]
struct Tally {
    steps: usize,
    summaries: usize,
    overflows: usize,
}

/// Refuses what does not fit 4,000 tokens, and checks every request that it takes.
struct Small {
    thought: usize,
    tally: Arc<Mutex<Tally>>,
}

#[async_trait]
impl Model for Small {
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let (mut tally, all) = (
            self.tally.lock().unwrap(),
            String::from_iter(messages.iter().map(|message| &*message.content)),
        );
        if all.len() / 4 > 4000 {
            tally.overflows += 1;
            return Err(ModelError::new(ErrorKind::ContextOverflow, "too long"));
        }
        check_history(&messages.iter().cloned().collect()).unwrap();
        assert!(
            tally.summaries == 0 || all.contains(&format!("SUMMARY-{}.", tally.summaries)),
            "the last summary is carried on"
        );
        if tools.is_empty() {
            tally.summaries += 1;
            return Ok(Message::assistant(format!("SUMMARY-{}.", tally.summaries)).into());
        }
        assert!(messages.iter().any(|message| message.content == REQUEST));
        tally.steps += 1;
        let read = |part| ToolCall::new("c", "read", json!({"file": tally.steps, "part": part}));
        let step =
            Message::assistant("hmm ".repeat(self.thought)).with_call(read(1)).with_call(read(2));
        Ok(if tally.steps > 6 + self.thought / 10 { Message::assistant("done") } else { step }
            .into())
    }
}

async fn long_turn(window: u64, thought: usize, result_bytes: usize) -> Tally {
    let tally = Arc::<Mutex<Tally>>::default();
    let agent = Agent::builder()
        .model(Small { thought, tally: tally.clone() })
        .configure(move |config| config.context_window = Some(window));
    let agent = agent
        .tool(tool("read", "", move |_: Map| async move { Ok("x".repeat(result_bytes)) }))
        .build()
        .await
        .unwrap();
    assert_eq!(agent.run(REQUEST).await.unwrap().text(), "done");
    assert!(
        crate::results(&agent).await.iter().all(|result| result.result.len() == result_bytes),
        "the log keeps all"
    );
    std::mem::take(&mut tally.lock().unwrap())
}

#[tokio::test]
async fn results_are_shortened_first_and_a_known_window_is_never_overrun() {
    let (shortened, summarised, huge) = (
        long_turn(4000, 0, 1000).await,
        long_turn(4000, 300, 1000).await,
        long_turn(4000, 0, 60_000).await,
    );
    assert_eq!(
        (shortened.summaries, shortened.overflows, summarised.overflows, huge.overflows),
        (0, 0, 0, 0)
    );
    assert!(summarised.summaries > 2);
}

#[tokio::test]
async fn an_overstated_window_is_recovered_from() {
    let tally = long_turn(1_000_000, 300, 1000).await;
    assert!(tally.overflows > 0 && tally.summaries > 0);
}

#[tokio::test]
async fn a_failed_or_empty_summary_changes_nothing() {
    for summary in [say(" "), fail(ErrorKind::BadRequest, "no")] {
        let agent = scripted([say("long ".repeat(640)), summary, say("done")])
            .configure(|config| config.context_window = Some(1000));
        let agent = agent.build().await.unwrap();
        agent.run("talk").await.unwrap();
        assert_eq!(agent.run("more").await.unwrap().text(), "done");
        assert_eq!(agent.session().derive_messages()[1].content.len(), 3200);
    }
}

#[tokio::test]
async fn a_request_that_can_never_fit_is_one_clear_error_and_the_session_goes_on() {
    for (window, mut script) in
        [(1000, vec![]), (1_000_000, vec![fail(ErrorKind::ContextOverflow, "too long"); 2])]
    {
        script.extend([say("A long paste."), say("done")]);
        let agent = scripted(script)
            .configure(move |config| config.context_window = Some(window))
            .build()
            .await
            .unwrap();
        let error = agent.run("paste ".repeat(5000)).await.unwrap_err().to_string();
        assert!(error.contains("compaction cannot make it fit"), "{error}");
        assert_eq!(agent.run("Sorry.").await.unwrap().text(), "done");
    }
}

#[tokio::test]
async fn another_refusal_leaves_an_image_where_it_is() {
    let agent =
        scripted([fail(ErrorKind::BadRequest, "temperature is too high")]).build().await.unwrap();
    agent
        .run(Input::new("What is this?").with_block(Block::image("image/png", "AAAA")))
        .await
        .unwrap_err();
    assert!(agent.session().derive_messages()[0].has_images());
}

#[tokio::test]
async fn a_refused_image_or_signature_is_taken_out_once() {
    let signed = Message::assistant(vec![
        Block::reasoning("hm", json!({"signature": "s"})),
        Block::text("A cat."),
    ]);
    let refusals =
        [ErrorKind::ImageRefused, ErrorKind::ReasoningRefused].map(|kind| fail(kind, "no"));
    let agent = scripted(
        [vec![signed.into()], refusals.to_vec(), vec![say("done")], refusals.to_vec()].concat(),
    )
    .build()
    .await
    .unwrap();
    agent
        .run(Input::new("What is this?").with_block(Block::image("image/png", "AAAA")))
        .await
        .unwrap();
    assert_eq!(agent.run("Sure?").await.unwrap().text(), "done");
    let messages = agent.session().derive_messages();
    assert!(
        messages.iter().all(|message| message.blocks.is_empty()) && messages[1].content == "A cat."
    );
    assert!(agent.run("Again?").await.is_err(), "with nothing left to take out, the error stands");
}
