//! What is sent.

use super::{ANTHROPIC, delta, start, stop};
use crate::field::text;
use crate::{Anthropic, Endpoint};
use minidsh_llm_api::ToolChoice;
use minidsh_message::{Block, Message, Origin, ToolCall, ToolSpec};
use minidsh_test_support::provider::request_after_a_call;
use minidsh_test_support::streams::sse;
use serde_json::{Value, json};

fn user() -> Message {
    Message::user("go")
}

fn own_reply<const N: usize>(blocks: [Block; N]) -> Message {
    let mut reply = Message::assistant(blocks.to_vec());
    reply.origin = Some(Origin::new("anthropic", "m"));
    reply
}

fn thinking() -> Block {
    Block::reasoning("Hmm.", json!({"signature": "SIG"}))
}

fn search() -> Block {
    Block::provider(json!({"type": "server_tool_use", "id": "s"}))
}

fn found() -> Block {
    Block::provider(json!({"type": "search_result", "tool_use_id": "s"}))
}

/// Compares the turns in brief: the type of each block, with a star for a breakpoint.
async fn check_turns<const N: usize>(messages: [Message; N], expected: &[&str]) {
    let body = ANTHROPIC.body(ANTHROPIC.header(), messages).await;
    let turns: Vec<String> = body["messages"].as_array().unwrap().iter().map(outline).collect();
    assert_eq!(turns, expected);
}

fn outline(turn: &Value) -> String {
    let mut outline = format!("{}:", text(&turn["role"]));
    for block in turn["content"].as_array().unwrap() {
        let star = if block["cache_control"].is_object() { "*" } else { "" };
        outline.push_str(&format!(" {}{star}", text(&block["type"])));
    }
    outline
}

#[tokio::test]
async fn settings_images_and_signed_reasoning() {
    let answer = sse([
        start(0, json!({"type": "thinking", "thinking": "Let me see."})),
        delta(0, json!({"type": "signature_delta", "signature": "SIG"})),
        start(1, json!({"type": "redacted_thinking", "data": "HIDDEN"})),
        start(2, json!({"type": "tool_use", "id": "c1", "name": "look", "input": {}})),
        stop("tool_use"),
    ]);
    let adapter = |url: &str| {
        let endpoint = Endpoint::new(url).unwrap().with_key(" key\r\n");
        Anthropic::new(endpoint.with_header("X-Team", "a").unwrap())
    };
    let request = request_after_a_call(answer, adapter).await;
    insta::assert_snapshot!("request", request);
}

#[tokio::test]
async fn an_older_model_gets_a_budget_for_thinking_in_place_of_an_effort() {
    let cases = [
        ("low", None, 2048),
        ("medium", None, 6144),
        ("high", None, 12_288),
        ("low", Some(4000), 1024),
    ];
    for (effort, limit, budget) in cases {
        let mut header = ANTHROPIC.header();
        header.model.name = "claude-sonnet-4-5".into();
        header.model.reasoning_effort = Some(effort.into());
        header.model.max_output_tokens = limit;

        let body = ANTHROPIC.body(header, []).await;
        let expected = json!({"type": "enabled", "budget_tokens": budget});
        assert_eq!(body["thinking"], expected, "{effort} within {limit:?}");
        assert_eq!(body.get("output_config"), None, "{effort} within {limit:?}");
    }
}

#[tokio::test]
async fn a_tool_choice_is_sent_only_with_tools() {
    let cases = [
        (ToolChoice::None, json!({"type": "none"})),
        (ToolChoice::Tool("look".into()), json!({"type": "tool", "name": "look"})),
    ];
    for (choice, expected) in cases {
        let mut header = ANTHROPIC.header();
        header.model.tool_choice = Some(choice);
        assert_eq!(ANTHROPIC.body(header.clone(), []).await.get("tool_choice"), None);

        header.tools.push(ToolSpec::new("look", "", json!({})).into());
        assert_eq!(ANTHROPIC.body(header, []).await["tool_choice"], expected);
    }
}

#[tokio::test]
async fn without_a_system_prompt_the_last_tool_has_the_breakpoint() {
    let mut header = ANTHROPIC.header();
    header.tools = ["a", "b"].map(|name| ToolSpec::new(name, "", json!({})).into()).to_vec();
    let body = ANTHROPIC.body(header, []).await;

    assert_eq!(body.get("system"), None);
    assert_eq!(body["tools"][0].get("cache_control"), None);
    assert_eq!(body["tools"][1]["cache_control"], json!({"type": "ephemeral"}));
}

#[tokio::test]
async fn the_users_last_two_turns_end_in_breakpoints() {
    let reply = || Message::assistant("yes");
    check_turns(
        [user(), reply(), user(), user(), reply(), user()],
        &["user: text", "assistant: text", "user: text text*", "assistant: text", "user: text*"],
    )
    .await;
}

#[tokio::test]
async fn a_reply_that_was_cut_off_while_thinking_is_left_out() {
    check_turns([user(), own_reply([thinking()]), user()], &["user: text text*"]).await;
}

#[tokio::test]
async fn an_unfinished_server_call_may_end_a_request() {
    check_turns(
        [user(), own_reply([thinking(), search()])],
        &["user: text*", "assistant: thinking server_tool_use"],
    )
    .await;
    check_turns(
        [user(), own_reply([Block::text("Searching."), search()])],
        &["user: text*", "assistant: text server_tool_use"],
    )
    .await;
}

#[tokio::test]
async fn an_unfinished_server_call_is_joined_to_its_result() {
    check_turns(
        [user(), own_reply([search()]), own_reply([found()]), user()],
        &["user: text*", "assistant: server_tool_use search_result", "user: text*"],
    )
    .await;
}

#[tokio::test]
async fn an_unfinished_server_call_is_dropped_when_the_user_speaks() {
    check_turns([user(), own_reply([thinking(), search()]), user()], &["user: text text*"]).await;
}

#[tokio::test]
async fn a_server_result_without_its_call_is_dropped() {
    check_turns(
        [user(), own_reply([found(), Block::text("Found.")])],
        &["user: text*", "assistant: text"],
    )
    .await;
}

#[tokio::test]
async fn a_server_call_beside_one_of_ours_is_answered_in_the_next_reply() {
    let both = own_reply([search()]).with_call(ToolCall::parse("c", "look", ""));
    check_turns(
        [user(), both, Message::tool("c", "A cat."), own_reply([found()])],
        &[
            "user: text*",
            "assistant: server_tool_use tool_use",
            "user: tool_result*",
            "assistant: search_result",
        ],
    )
    .await;
}

#[tokio::test]
async fn thinking_is_shown_or_turned_off_as_the_settings_say() {
    let shown = json!({"type": "adaptive", "display": "summarized"});
    let cases = [
        ("claude-sonnet-5-6", None, &[][..], shown),
        ("claude-sonnet-5-6", None, &["display"], json!({"type": "adaptive"})),
        ("claude-sonnet-5-6", None, &["thinking"], json!(null)),
        ("claude-haiku-5-5", Some("none"), &[], json!({"type": "disabled"})),
        ("claude-haiku-4-5", None, &[], json!(null)),
    ];
    for (name, effort, left_out, expected) in cases {
        let mut header = ANTHROPIC.header();
        header.model.name = name.into();
        header.model.show_reasoning = true;
        header.model.reasoning_effort = effort.map(String::from);
        header.model.left_out = left_out.iter().map(|field| field.to_string()).collect();

        let body = ANTHROPIC.body(header, [Message::user("Hi")]).await;

        assert_eq!(body["thinking"], expected, "{name} {effort:?} without {left_out:?}");
        assert_eq!(body["output_config"], json!(null), "{name} {effort:?}");
    }
}

#[tokio::test]
async fn on_vertex_the_model_is_in_the_route_and_the_key_is_a_bearer_token() {
    use minidsh_llm_api::{AsModel, Model, ModelConfig};
    use minidsh_test_support::provider::Provider;

    let provider = Provider::answering([(ANTHROPIC.stream)(&Message::assistant("Hi").into())]);
    let endpoint = crate::Endpoint::new(&provider.url).unwrap().with_key("token");
    let model =
        AsModel::new(crate::Anthropic::on_vertex(endpoint), ModelConfig::new("vertex", "m"));
    model.complete(&[Message::user("Hi")], &[]).await.unwrap();

    let seen = &provider.seen()[0];
    assert_eq!(seen.path, "/v1/models/m:streamRawPredict");
    assert_eq!(seen.headers["authorization"], "Bearer token");
    assert_eq!(seen.body["anthropic_version"], "vertex-2023-10-16");
    assert_eq!(seen.body.get("model"), None);
}
