//! Writing requests that a provider accepts, whatever the log holds.

use crate::wire::{adapter, stream_of};
use minidsh::llm_api::{Header, LlmAdapter, ModelConfig, Request, ToolChoice};
use minidsh::llm_openai::{ChatCompletions, Endpoint, Preset};
use minidsh::message::{History, ToolSpec};
use minidsh::prelude::*;
use minidsh_test_support::streams::{chunk, sse};
use minidsh_test_support::{logs, provider::Provider};
use minidsh_testkit::json;
use serde_json::Value;
use std::{collections::HashSet, sync::Arc};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], |list| list)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_word(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// Panics at what the provider's documented rules refuse.
pub(crate) fn check(protocol: &str, body: &Value) {
    let (mut open, mut used) = (Vec::new(), HashSet::new());
    let mut called = |open: &mut Vec<String>, id: &Value, name: &Value, arguments: Value| {
        let valid = match protocol {
            "mistral" => text(id).len() == 9 && text(id).chars().all(|c| c.is_ascii_alphanumeric()),
            "chat" => (1..=40).contains(&text(id).len()),
            _ => is_word(text(id)),
        };
        assert!(
            valid && used.insert(id.to_string()) && is_word(text(name)) && arguments.is_object(),
            "the call {id} in {body}"
        );
        open.push(id.to_string());
    };
    let answered = |open: &mut Vec<String>, id: &Value| {
        let id = id.to_string();
        assert!(open.extract_if(.., |call| *call == id).count() == 1, "{id} in {body}")
    };
    let parsed = |arguments: &Value| serde_json::from_str(text(arguments)).unwrap_or_default();
    let items = list(if protocol == "responses" { &body["input"] } else { &body["messages"] });
    assert_eq!(
        items.iter().find(|item| item["role"] != "system").map(|first| &first["role"]),
        Some(&json!("user")),
        "{body}"
    );
    for (at, item) in items.iter().enumerate() {
        let (role, blocks, before) =
            (text(&item["role"]), list(&item["content"]), &items[at.saturating_sub(1)]);
        assert!(
            item["content"]
                .as_str()
                .or(item["output"].as_str())
                .is_none_or(|said| !said.trim().is_empty()),
            "a blank in {body}"
        );
        assert!(
            blocks
                .iter()
                .all(|block| block["text"].as_str().is_none_or(|said| !said.trim().is_empty())),
            "a blank in {body}"
        );
        match (protocol, role, text(&item["type"])) {
            ("anthropic", ..) => {
                assert!(
                    !blocks.is_empty()
                        && (at == 0 || before["role"] != role)
                        && blocks.last().unwrap()["type"] != "thinking",
                    "{body}"
                );
                let results = blocks
                    .iter()
                    .take_while(|block| block["type"] == "tool_result")
                    .inspect(|block| answered(&mut open, &block["tool_use_id"]));
                for block in &blocks[results.count()..] {
                    match text(&block["type"]) {
                        "tool_use" => {
                            called(&mut open, &block["id"], &block["name"], block["input"].clone())
                        }
                        "thinking" => assert!(!text(&block["signature"]).is_empty(), "{body}"),
                        kind => assert!(kind == "text" || kind == "image", "{kind} in {body}"),
                    }
                }
                assert!(role == "assistant" || open.is_empty(), "{body}");
            }
            (_, _, "function_call") => {
                called(&mut open, &item["call_id"], &item["name"], parsed(&item["arguments"]))
            }
            (_, _, "function_call_output") => answered(&mut open, &item["call_id"]),
            (_, _, "reasoning") => {
                let next = items.get(at + 1).map(|next| text(&next["type"]));
                assert!(
                    !text(&item["encrypted_content"]).is_empty()
                        && matches!(next, Some("message" | "function_call")),
                    "{body}"
                );
            }
            ("responses", "assistant", _) => {}
            (_, "tool", _) => answered(&mut open, &item["tool_call_id"]),
            _ => {
                assert!(
                    open.is_empty()
                        && (!item["content"].is_null() || !list(&item["tool_calls"]).is_empty()),
                    "{body}"
                );
                assert!(
                    protocol != "mistral"
                        || role != "user"
                        || at == 0
                        || !matches!(text(&before["role"]), "user" | "tool"),
                    "{body}"
                );
                list(&item["tool_calls"]).iter().for_each(|call| {
                    called(
                        &mut open,
                        &call["id"],
                        &call["function"]["name"],
                        parsed(&call["function"]["arguments"]),
                    )
                });
            }
        }
    }
    assert!(
        open.is_empty() && body.to_string().matches("\"cache_control\"").count() <= 4,
        "{body}"
    );
}

#[tokio::test]
async fn any_accepted_log_renders_to_a_request_that_is_accepted_and_the_same_after_a_restart() {
    for protocol in ["chat", "mistral", "responses", "anthropic"] {
        let wire = if protocol == "mistral" { "chat" } else { protocol };
        let provider = Provider::answering([stream_of(wire, &Message::assistant("ok").into())]);
        let endpoint = Endpoint::new(&provider.url).unwrap();
        let adapter: Box<dyn LlmAdapter> = match Preset::named(protocol) {
            Some(preset) => Box::new(ChatCompletions::new(endpoint).with_preset(preset)),
            None => adapter(protocol, endpoint),
        };
        let header = Arc::new(Header::new(ModelConfig::new(wire, "m"), "Be brief.", Vec::new()));
        for seed in 0..12 {
            let (agent, mut sent) = (Agent::builder().build().await.unwrap(), 0);
            logs::fill(agent.session(), seed, 500, async |state| {
                let kept = state.derive_messages();
                if std::mem::replace(&mut sent, kept.len()) != kept.len() {
                    for history in [kept.iter().cloned().collect::<History>(), kept] {
                        adapter.reply(Request::new(header.clone(), history)).await.unwrap();
                    }
                }
            })
            .await;
        }
        let (seen, own) = (provider.seen(), format!("secret-of-{wire}-m;"));
        for pair in seen.chunks(2) {
            check(protocol, &pair[0].body);
            assert!(
                pair[0].body == pair[1].body
                    && !pair[0].body.to_string().replace(&own, "").contains("secret-of"),
                "{}",
                pair[0].body
            );
        }
        assert!(
            seen.len() > 200 && seen.iter().any(|request| request.body.to_string().contains(&own)),
            "{protocol} never got its own reasoning"
        );
    }
}

/// A reply with reasoning and a call goes in, and the request after it comes out.
#[tokio::test]
async fn settings_images_and_signed_reasoning_are_written_in_each_protocol() {
    let detail = |piece: Value| {
        chunk(json!({"reasoning": piece["text"], "reasoning_details": [piece]}), None)
    };
    let chat = sse([
        detail(json!({"type": "reasoning.text", "index": 0, "text": "Let me "})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "see.", "signature": "SIG"})),
        chunk(
            json!({"tool_calls": [{"id": "c1", "function": {"name": "look", "arguments": "{}"}}]}),
            Some("tool_calls"),
        ),
    ]);
    let output = json!([
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SIG"},
        {"type": "message", "id": "msg_1", "phase": "commentary", "content": [{"type": "output_text", "text": "Looking."}]},
        {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "look", "arguments": "{}"},
    ]);
    let start = |index, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let anthropic = sse([
        start(0, json!({"type": "thinking", "thinking": "Let me see."})),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "SIG"}}),
        start(1, json!({"type": "redacted_thinking", "data": "HIDDEN"})),
        start(2, json!({"type": "tool_use", "id": "c1", "name": "look", "input": {}})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ]);
    let responses = sse([json!({"type": "response.completed", "response": {"output": output}})]);
    for (protocol, stream) in [("chat", chat), ("responses", responses), ("anthropic", anthropic)] {
        let mut model = ModelConfig::new(protocol, "m");
        (model.max_output_tokens, model.reasoning_effort, model.tool_choice) =
            (Some(99), Some("low".into()), Some(ToolChoice::Required));
        model.output_schema =
            Some(json!({"type": "object", "properties": {"n": {"type": "integer", "minimum": 0}}}));
        model.extra.insert("top_k".into(), 3.into());
        let header = Arc::new(Header::new(
            model,
            "Be brief.",
            vec![Arc::new(ToolSpec::new("look", "Looks", json!({"type": "object"})))],
        ));
        let provider = Provider::answering([stream]);
        let endpoint = Endpoint::new(&format!("{}/?v=1", provider.url))
            .unwrap()
            .with_key(" key\r\n")
            .with_header("X-Team", "a")
            .unwrap();
        let (adapter, mut history) =
            (adapter(protocol, endpoint), History::from_iter([Message::user("Look.")]));
        history.push(
            adapter.reply(Request::new(header.clone(), history.clone())).await.unwrap().message,
        );
        history.push(Message::tool(
            "c1",
            vec![Block::text("A cat."), Block::image("image/png", "AAAA")],
        ));
        adapter.reply(Request::new(header, history)).await.unwrap();
        let mut seen = provider.seen().remove(1);
        seen.headers.retain(|name, _| name.starts_with(['a', 'x']));
        insta::assert_snapshot!(
            protocol,
            format!("{} {:?}\n{:#}", seen.path, seen.headers, seen.body)
        );
    }
}
