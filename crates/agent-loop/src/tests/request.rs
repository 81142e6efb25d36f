//! What goes into a request, and how its reply is logged.

use super::fixture::{Fixture, Work, overflow, say, work};
use minidsh_agent_api::{AgentError, BeforeRequest, Input};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{Delta, ModelConfig, ModelResponse, StopReason, Usage};
use minidsh_message::{Block, Message, Release, ToolCall};
use minidsh_prompt_api::{Prompt, PromptContext, Section};
use minidsh_session_api::{
    AssistantMessage, BuiltIn, RequestError, RequestHeader, SessionContext, ToolCalled, UserMessage,
};
use minidsh_tools_api::Tool;
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};

struct Brief;

impl Prompt for Brief {
    fn render(&self, _: &Context) -> String {
        "Be brief.".into()
    }
}

#[tokio::test(start_paused = true)]
async fn the_header_has_the_model_the_prompt_and_the_tools_and_is_logged_once() {
    let test = Fixture::new([say("one"), say("two")]).await.with_tools();
    test.ctx().provide::<dyn Prompt>(Arc::new(Brief));
    let model = ModelConfig::new("acme", "large");
    test.agent.configure(|config| config.model = model.clone()).await.unwrap();
    test.run("first").await.unwrap();
    test.run("second").await.unwrap();

    let header = RequestHeader::new(model, "Be brief.", vec![Work.spec()])
        .built_in(BuiltIn::current(BTreeMap::new()));
    assert_eq!(test.events_of_kind("request/header").await, [header.into()]);
    assert_eq!(test.model.calls()[1].messages[0], Message::system("Be brief."));
}

#[tokio::test(start_paused = true)]
async fn the_header_names_the_built_in_sections_and_no_others() {
    let test = Fixture::new([say("one")]).await;
    test.ctx().provide::<dyn Prompt>(Arc::new(Brief));
    test.ctx().add_section("role", Section::new("Ours.").built_in_since(Release::FIRST));
    test.ctx().add_section("rules", Section::new("The user's."));
    test.run("first").await.unwrap();

    let headers = test.events_of_kind("request/header").await;
    let logged = &json!(headers[0])["built_in"];
    assert_eq!(*logged, json!({"release": Release::CURRENT, "sections": {"role": "Ours."}}));
}

#[tokio::test(start_paused = true)]
async fn an_output_schema_holds_for_its_turn_only() {
    let test = Fixture::new([say("{}"), say("two")]).await;
    let schema = json!({"type": "object"});
    test.run(Input::new("first").with_output_schema(schema.clone())).await.unwrap();
    assert_eq!(test.agent.session().state().header().model.output_schema, Some(schema));

    test.run("second").await.unwrap();
    assert_eq!(test.agent.session().state().header().model.output_schema, None);
}

#[tokio::test(start_paused = true)]
async fn what_a_handler_changes_or_appends_is_logged_and_sent() {
    let test = Fixture::new([say("Done.")]).await;
    test.ctx().around(BeforeRequest, async |mut header, next| {
        header.system.push_str("Be kind.");
        next.context().session()?.append(UserMessage::new("It is late.", "clock")).await?;
        next.run(header).await
    });
    test.run("go").await.unwrap();

    let sent = [Message::system("Be kind."), Message::user("go"), Message::user("It is late.")];
    assert_eq!(test.model.calls()[0].messages, sent);
    assert_eq!(test.agent.session().state().header().system, "Be kind.");
}

#[tokio::test(start_paused = true)]
async fn a_handlers_model_error_is_a_failed_request() {
    let test = Fixture::new([]).await;
    test.ctx().around(BeforeRequest, async |_, _| Err(overflow().into()));
    test.run("go").await.unwrap_err();
    assert_eq!(test.events_of_kind("request/error").await, [RequestError::new(overflow()).into()]);
}

#[tokio::test(start_paused = true)]
async fn a_handlers_other_error_leaves_the_step_open() {
    let test = Fixture::new([say("Done.")]).await;
    let faulty = test.ctx().group();
    faulty.context().around(BeforeRequest, async |_, _| Err(AgentError::Plugin("a bug".into())));
    assert_eq!(test.run("go").await.unwrap_err().to_string(), "a bug");

    faulty.unmount();
    test.resume().await.unwrap();
    assert_eq!(test.kinds_after_prompt().await, "assistant/message step/end turn/end");
}

#[tokio::test(start_paused = true)]
async fn deltas_are_emitted_in_the_agents_context() {
    let test = Fixture::new([say("Hello")]).await;
    let (sender, heard) = mpsc::channel();
    test.ctx().on(move |delta: &Delta, _| sender.send(delta.clone()).unwrap());
    test.run("go").await.unwrap();
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), [Delta::Text("Hello".into())]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_logged_whole_and_its_calls_get_ids_of_our_own() {
    let blocks = vec![Block::reasoning("hmm", json!("signature")), Block::text("Let me see.")];
    let message = Message::assistant(blocks.clone())
        .with_call(ToolCall::new("theirs", "look", json!({"at": 1})))
        .with_call(ToolCall::parse("", "look", "{oops"));
    let usage = Usage::new(30, 12);
    let test = Fixture::new([ModelResponse::new(message, StopReason::ToolUse, usage).into()]).await;
    test.agent.configure(|config| config.model = ModelConfig::new("acme", "large")).await.unwrap();
    test.run("go").await.expect_err("there is no pipeline to run the calls");

    let reply = AssistantMessage::new("Let me see.", StopReason::ToolUse, usage);
    let expected = [
        reply.blocks(blocks).provider("acme").model("large").into(),
        ToolCalled::new("call_9", "look", json!({"at": 1})).provider_id("theirs".to_owned()).into(),
        ToolCalled::new("call_10", "look", json!({})).raw_args("{oops".to_owned()).into(),
    ];
    assert_eq!(test.events().await[7..], expected);
}

#[tokio::test(start_paused = true)]
async fn a_reply_may_have_1024_calls() {
    let test = Fixture::new([work(&[0; 1024]).into()]).await;
    test.run("go").await.expect_err("there is no pipeline to run the calls");
    assert_eq!(test.events_of_kind("tool/call").await.len(), 1024);
}

#[tokio::test(start_paused = true)]
async fn a_reply_with_more_calls_is_a_failed_request() {
    let test = Fixture::new([work(&[0; 1025]).into()]).await;
    assert_eq!(
        test.run("go").await.unwrap_err().to_string(),
        "the model call failed: the reply has more than 1024 tool calls"
    );
    assert_eq!(test.kinds_after_prompt().await, "request/error step/end turn/end");
}
