//! Images and reasoning that the provider refuses.

use super::{builder, surface};
use minidsh::Agent;
use minidsh_agent_api::Input;
use minidsh_llm_api::ErrorKind;
use minidsh_message::{Block, Message};
use minidsh_testkit::{Scripted, ScriptedModel, fail, json, say};

async fn scripted(script: impl IntoIterator<Item = Scripted>) -> Agent {
    builder(ScriptedModel::new(script), 100_000).build().await.unwrap()
}

fn picture() -> Input {
    Input::new("What is this?").with_block(Block::image("image/png", "AAAA"))
}

/// The indices of the messages that have an image.
fn images(agent: &Agent) -> Vec<usize> {
    let messages = agent.session().derive_messages();
    (0..messages.len()).filter(|&index| messages[index].has_images()).collect()
}

#[tokio::test]
async fn only_the_new_image_goes_if_there_is_one() {
    let refusals = [
        ("as an image", fail(ErrorKind::ImageRefused, "no")),
        ("by a hint", fail(ErrorKind::BadRequest, "Invalid Base64 data")),
    ];
    for (name, refusal) in refusals {
        let agent = scripted([say("A cat."), refusal, say("done")]).await;
        agent.run(picture()).await.unwrap();

        assert_eq!(agent.run(picture()).await.unwrap().text(), "done", "{name}");
        assert_eq!(images(&agent), [0], "{name}");
        let note = "[An image was left out here, because the provider refused it.]";
        assert_eq!(surface(&agent)[2], format!("What is this?\n{note}"), "{name}");
    }
}

#[tokio::test]
async fn a_hint_is_no_reason_to_drop_an_image_that_was_accepted() {
    let agent = scripted([say("A cat."), fail(ErrorKind::BadRequest, "bad content")]).await;
    agent.run(picture()).await.unwrap();

    agent.run("Sure?").await.unwrap_err();
    assert_eq!(images(&agent), [0]);
}

#[tokio::test]
async fn another_refusal_leaves_an_image_where_it_is() {
    let agent = scripted([fail(ErrorKind::BadRequest, "temperature is too high")]).await;

    agent.run(picture()).await.unwrap_err();
    assert_eq!(images(&agent), [0]);
}

#[tokio::test]
async fn an_old_image_and_a_signature_are_taken_out_once() {
    let reasoning = Block::reasoning("hm", json!({"signature": "s"}));
    let agent = scripted([
        Message::assistant(vec![reasoning, Block::text("A cat.")]).into(),
        fail(ErrorKind::ImageRefused, "no"),
        fail(ErrorKind::ReasoningRefused, "no"),
        say("done"),
        fail(ErrorKind::ImageRefused, "no image is left"),
        fail(ErrorKind::ReasoningRefused, "no reasoning is left"),
    ])
    .await;
    agent.run(picture()).await.unwrap();

    assert_eq!(agent.run("Sure?").await.unwrap().text(), "done");
    for message in agent.session().derive_messages().iter() {
        assert_eq!(message.blocks, [], "{message:?}");
    }
    assert_eq!(surface(&agent)[1], "A cat.");

    // With nothing left to take out, each error stands.
    for words in ["no image is left", "no reasoning is left"] {
        let error = agent.run("Again?").await.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_compaction_strips_signed_reasoning_in_its_own_edit_and_keeps_other_reasoning() {
    for (data, is_kept) in
        [(json!({"signature": "abc"}), false), (json!({"field": "reasoning"}), true)]
    {
        let thoughtful =
            Message::assistant(vec![Block::reasoning("Hmm.", data), Block::text("Yes.")]);
        let overflow = fail(ErrorKind::ContextOverflow, "too long");
        let agent = scripted([
            say("word ".repeat(4000)),
            thoughtful.into(),
            overflow,
            say("A summary."),
            say("done"),
        ])
        .await;
        for prompt in ["One", "Two", "Three"] {
            agent.run(prompt).await.unwrap();
        }

        let messages = agent.session().derive_messages();
        let kept = messages.iter().find(|message| message.content == "Yes.").unwrap();
        assert_eq!(!kept.blocks.is_empty(), is_kept);
    }
}

#[tokio::test]
async fn with_the_check_an_apology_does_not_replace_the_conversation() {
    let model = ScriptedModel::new([say("word ".repeat(400)), say("I'm sorry, I can't do that.")]);
    let agent = builder(model, 100_000).plugin(crate::SummaryCheck).build().await.unwrap();
    agent.run("One").await.unwrap();
    let before = surface(&agent);

    let error = crate::Compaction::compact_now(agent.context()).await.unwrap_err();

    assert!(error.to_string().contains("gave no summary"), "{error}");
    assert_eq!(surface(&agent), before);
}
