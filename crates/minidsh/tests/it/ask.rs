//! Typed answers.

use crate::{answering, scripted};
use minidsh::AskError;
use minidsh::prelude::*;
use minidsh_testkit::{call, json, say, transcript};
use serde_json::Value;

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct City {
    name: String,
    people: u32,
}

const LIMA: &str = r#"{"name": "Lima", "people": 9}"#;
const WRONG: &str = r#"{"name": "Lima", "people": "many"}"#;

fn lima() -> City {
    City { name: "Lima".into(), people: 9 }
}

async fn answering_with(answers: &[&str]) -> Agent {
    scripted(answers.iter().copied().map(say)).build().await.unwrap()
}

/// The schema that the latest request gave the provider.
fn requested_schema(agent: &Agent) -> Option<Value> {
    let state = agent.session().state();
    state.header().model.output_schema.as_ref().map(|schema| json!(schema))
}

#[tokio::test]
async fn an_object_may_be_bare_or_in_a_code_fence() {
    for answer in [LIMA.to_owned(), format!("```json\n{LIMA}\n```"), format!(" ```\n{LIMA}```\n")] {
        let agent = answering_with(&[&answer]).await;
        assert_eq!(agent.ask::<City>("Which city?").await.ok(), Some(lima()), "{answer}");
    }
}

#[tokio::test]
async fn the_provider_is_given_the_schema_for_that_turn_only() {
    let agent = answering_with(&[LIMA, "plain"]).await;

    agent.ask::<City>("Which city?").await.unwrap();
    assert_eq!(requested_schema(&agent).unwrap()["required"], json!(["name", "people"]));

    agent.run("And in words?").await.unwrap();
    assert_eq!(requested_schema(&agent), None);
}

#[tokio::test]
async fn a_type_that_is_no_object_is_asked_for_inside_one() {
    let agent = answering_with(&[r#"{"value": true}"#]).await;

    assert!(agent.ask::<bool>("Is it?").await.unwrap());

    let wrapper = json!({"type": "object", "properties": {"value": {"type": "boolean"}}, "required": ["value"]});
    assert_eq!(requested_schema(&agent), Some(wrapper));
}

#[tokio::test]
async fn the_wrapper_may_be_left_out() {
    for answer in [r#"{"value": [1, 2]}"#, "[1, 2]"] {
        let agent = answering_with(&[answer]).await;
        assert_eq!(agent.ask::<Vec<u8>>("Which numbers?").await.ok(), Some(vec![1, 2]), "{answer}");
    }
}

#[tokio::test]
async fn a_field_named_value_is_not_taken_for_the_wrapper() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Reading {
        value: u32,
    }
    let agent = answering_with(&[r#"{"value": 7}"#]).await;
    assert_eq!(agent.ask::<Reading>("How much?").await.unwrap().value, 7);
}

#[tokio::test]
async fn a_wrong_answer_is_sent_back_with_the_error() {
    let agent = answering_with(&[WRONG, "not JSON", LIMA]).await;

    assert_eq!(agent.ask::<City>("Which city?").await.unwrap(), lima());

    let transcript = transcript(agent.session());
    assert!(transcript.contains("does not fit: people: invalid type"), "{transcript}");
    let mut sources = Vec::new();
    for record in agent.session().records().await.unwrap() {
        if let Event::UserMessage(message) = record.event {
            sources.push(message.source);
        }
    }
    assert_eq!(sources, ["user", "ask", "ask"]);
}

#[tokio::test]
async fn the_third_wrong_answer_is_an_error() {
    let agent = answering_with(&["first", "second", WRONG, LIMA]).await;

    let error = agent.ask::<City>("Which city?").await.unwrap_err();

    let AskError::Invalid { answer, why, .. } = error else { panic!("another error: {error}") };
    assert_eq!(answer, WRONG);
    assert_eq!(why, r#"people: invalid type: string "many", expected u32"#);
}

#[tokio::test]
async fn an_ask_with_an_id_goes_on_after_an_approval() {
    let builder = scripted([call("count", json!({})), say(LIMA)]).tool(answering("count", "9"));
    let agent = builder.ask_before("count").build().await.unwrap();
    let question = Input::new("Which city?").with_id("question");

    let error = agent.ask::<City>(question.clone()).await.unwrap_err();
    let AskError::Unfinished(Outcome::Suspended(waiting)) = error else {
        panic!("another error: {error}");
    };
    agent.decide(ApprovalDecision::new(&waiting[0].id, true)).await.unwrap();

    assert_eq!(agent.ask::<City>(question).await.unwrap(), lima());
    assert!(transcript(agent.session()).contains("tool: 9"));
}

#[tokio::test]
async fn a_repeated_question_gets_its_own_corrected_answer_and_asks_nothing() {
    let agent = scripted([say("one"), say("1"), say("2")]).build().await.unwrap();
    let first = Input::new("First?").with_id("first").with_sender("clerk");
    assert_eq!(agent.ask::<u8>(first.clone()).await.unwrap(), 1);
    let state = agent.session().state();
    assert_eq!(state.last_turn().unwrap().sender.as_deref().unwrap(), "clerk");

    assert_eq!(agent.ask::<u8>("Second?").await.unwrap(), 2);
    assert_eq!(agent.ask::<u8>(first).await.unwrap(), 1);
}
