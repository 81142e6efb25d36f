//! Reading replies and errors, over real HTTP on loopback.

use minidsh::llm_anthropic::Anthropic;
use minidsh::llm_api::{
    ErrorKind, Header, LlmAdapter, ModelConfig, ModelError, ModelResponse, Request, StopReason,
};
use minidsh::llm_openai::{ChatCompletions, Endpoint, Responses};
use minidsh::prelude::*;
use minidsh_test_support::provider::{Answer, Provider};
use minidsh_test_support::streams::{self, chunk, sse};
use minidsh_testkit::{json, suites};
use serde_json::Value;
use std::time::Duration;

const KEY: &str = "sk-test-0123456789";

pub(crate) fn adapter(protocol: &str, endpoint: Endpoint) -> Box<dyn LlmAdapter> {
    match protocol {
        "chat" => Box::new(ChatCompletions::new(endpoint)),
        "responses" => Box::new(Responses::new(endpoint)),
        _ => Box::new(Anthropic::new(endpoint)),
    }
}

pub(crate) fn stream_of(protocol: &str, reply: &ModelResponse) -> String {
    match protocol {
        "chat" => streams::chat(reply),
        "responses" => streams::responses(reply),
        _ => streams::anthropic(reply),
    }
}

async fn read(protocol: &str, answer: impl Into<Answer>) -> Result<ModelResponse, ModelError> {
    let endpoint = Endpoint::new(&Provider::answering([answer]).url).unwrap().with_key(KEY);
    let request = Request::new(
        Header::new(ModelConfig::new(protocol, "m"), "", Vec::new()),
        [Message::user("go")].into_iter().collect(),
    );
    adapter(protocol, endpoint.with_idle_timeout(Duration::from_secs(2))).reply(request).await
}

fn stand_in(protocol: &'static str, reply: Result<ModelResponse, ModelError>) -> Endpoint {
    let provider = Provider::new(move |_, seen| {
        crate::requests::check(protocol, &seen.body);
        let error = match &reply {
            Ok(reply) => return stream_of(protocol, reply).into(),
            Err(error) => error,
        };
        let (status, code) = match error.kind {
            ErrorKind::RateLimit => (429, ""),
            ErrorKind::Overloaded => (529, ""),
            ErrorKind::Authentication => (401, ""),
            ErrorKind::ContextOverflow => (400, "context_length_exceeded"),
            _ => (400, ""),
        };
        Answer::error(status, json!({"error": {"message": error.message, "code": code}}))
    });
    Endpoint::new(&provider.url).unwrap()
}

#[tokio::test]
async fn all_three_adapters_pass_the_suite() {
    suites::adapter(async |reply| ChatCompletions::new(stand_in("chat", reply))).await;
    suites::adapter(async |reply| Responses::new(stand_in("responses", reply))).await;
    suites::adapter(async |reply| Anthropic::new(stand_in("anthropic", reply))).await;
}

#[tokio::test]
async fn a_stream_split_anywhere_gives_the_same_reply_and_one_cut_short_gives_none() {
    let call = minidsh::message::ToolCall::new("c", "look", json!({"at": "🦀 é"}));
    let (reply, mut rng) =
        (Message::assistant("你好 🦀\r\n").with_call(call).into(), fastrand::Rng::with_seed(1));
    for protocol in ["chat", "responses", "anthropic"] {
        let clean = stream_of(protocol, &reply);
        let whole = read(protocol, clean.clone()).await.unwrap();
        let noisy = format!("\u{feff}: hello\n\ndata: {{\"type\":\"new.kind\"}}\n\n{clean}")
            .replace('\n', "\r\n");
        for round in 0..40 {
            let mut rest =
                if round % 2 == 0 { clean.as_bytes() } else { noisy.trim_end().as_bytes() };
            let pieces = std::iter::from_fn(|| {
                Some(rest.split_off(..rng.usize(1..=round + 1).min(rest.len()))?.to_vec())
                    .filter(|piece| !piece.is_empty())
            });
            assert_eq!(
                read(protocol, Answer { pieces: pieces.collect(), ..Answer::default() })
                    .await
                    .unwrap(),
                whole
            );
            let end = ["\"tool_calls\"}", "stop_reason", "response.completed"]
                .iter()
                .find_map(|mark| clean.find(mark))
                .unwrap();
            let short = Answer {
                pieces: vec![clean.as_bytes()[..rng.usize(..end)].to_vec()],
                cut: rng.bool(),
                ..Answer::default()
            };
            assert_eq!(read(protocol, short).await.unwrap_err().kind, ErrorKind::Transport);
        }
    }
}

#[tokio::test]
async fn fragments_find_their_call_however_a_server_marks_them() {
    let (one, open, close) = (r#"{"n":1}"#, r#"{"n":"#, "2}");
    for fragments in [
        vec![(None, "", "a", one), (None, "", "b", open), (None, "", "", close)],
        vec![
            (Some(0), "x", "a", one),
            (Some(0), "x", "b", open),
            (Some(0), "x", "b", close),
            (Some(0), "x", "b", ""),
        ],
        vec![
            (Some(0), "x", "a", open),
            (Some(0), "y", "b", open),
            (Some(0), "x", "", "1}"),
            (Some(0), "y", "", close),
        ],
        vec![
            (Some(3), "x", "a", open),
            (Some(9), "y", "b", open),
            (Some(3), "p", "", "1}"),
            (Some(9), "q", "", close),
        ],
    ] {
        let fragment = |(index, id, name, arguments): &(Option<u8>, _, _, _)| {
            chunk(
                json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}),
                None,
            )
        };
        let reply = read(
            "chat",
            sse(fragments.iter().map(fragment).chain([chunk(json!({}), Some("stop"))])),
        )
        .await
        .unwrap();
        let calls = Vec::from_iter(
            reply.message.tool_calls.iter().map(|call| format!("{} {}", call.name, call.arguments)),
        );
        assert_eq!(
            (calls.join(" "), reply.stop_reason),
            (r#"a {"n":1} b {"n":2}"#.into(), StopReason::ToolUse),
            "{fragments:?}"
        );
    }
}

#[tokio::test]
async fn odd_endings_and_usage() {
    let call = json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "wipe", "arguments": ""}}]});
    let cut_off = read("chat", sse([chunk(call.clone(), Some("length"))])).await.unwrap();
    assert!(cut_off.message.tool_calls[0].raw_arguments.is_some());
    let filtered =
        read("chat", sse([chunk(call, Some("content_filter: PROHIBITED_CONTENT"))])).await.unwrap();
    assert_eq!((filtered.stop_reason, filtered.message.tool_calls.len()), (StopReason::Refusal, 0));
    let parts = json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "yes"}]});
    for (usage, expected) in [
        (
            json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 19, "prompt_tokens_details": {"cached_tokens": 4}}),
            (10, 9, 4),
        ),
        (
            json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 19, "prompt_tokens_details": {"audio_tokens": 7}}),
            (10, 2, 0),
        ),
    ] {
        let reply =
            read("chat", sse([chunk(parts.clone(), Some("stop")), json!({"usage": usage})]))
                .await
                .unwrap();
        assert_eq!(
            (
                &*reply.message.content,
                (
                    reply.usage.input_tokens,
                    reply.usage.output_tokens,
                    reply.usage.cache_read_tokens
                )
            ),
            ("yes", expected)
        );
    }
}

#[test]
fn errors_are_told_apart() {
    let gemini_daily = json!([{"error": {"code": 429, "message": "You exceeded your current quota", "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}}]);
    let said = |message: &str| json!({"error": {"message": message}});
    let cases: [(Option<u16>, Value, ErrorKind); 16] = [
        (
            Some(400),
            said("prompt is too long: 210000 tokens > 200000 maximum"),
            ErrorKind::ContextOverflow,
        ),
        (
            Some(400),
            json!({"object": "error", "message": "Prompt contains 40000 tokens, too large for model with 32768 maximum context length"}),
            ErrorKind::ContextOverflow,
        ),
        (
            Some(400),
            json!({"code": "invalid", "error": "This model's maximum prompt length is 131072"}),
            ErrorKind::ContextOverflow,
        ),
        (
            Some(400),
            json!([{"error": {"message": "The input token count (2) exceeds the maximum number of tokens allowed (1)."}}]),
            ErrorKind::ContextOverflow,
        ),
        (
            Some(400),
            json!({"error": {"type": "exceed_context_size_error", "message": "too long"}}),
            ErrorKind::ContextOverflow,
        ),
        (
            Some(400),
            json!({"error": "the prompt is longer than the context length currently available"}),
            ErrorKind::ContextOverflow,
        ),
        (
            Some(429),
            said("Too many tokens per minute; reduce the length of the messages"),
            ErrorKind::RateLimit,
        ),
        (
            Some(413),
            said("Request too large for model on tokens per minute (TPM)"),
            ErrorKind::Quota,
        ),
        (
            Some(429),
            json!({"error": {"code": "insufficient_quota", "message": "Check your plan"}}),
            ErrorKind::Quota,
        ),
        (Some(429), gemini_daily, ErrorKind::Quota),
        (
            Some(400),
            said("API key not valid. Please pass a valid API key."),
            ErrorKind::Authentication,
        ),
        (Some(500), said("image input is not supported"), ErrorKind::ImageRefused),
        (Some(404), said("The model gpt-4-vision does not exist"), ErrorKind::BadRequest),
        (Some(400), said("Invalid `signature` in `thinking` block"), ErrorKind::ReasoningRefused),
        (None, json!({"error": {"code": 502, "message": "upstream"}}), ErrorKind::Overloaded),
        (
            None,
            json!({"type": "error", "error": {"type": "invalid_request_error", "message": "no"}}),
            ErrorKind::BadRequest,
        ),
    ];
    for (status, body, kind) in cases {
        assert_eq!(minidsh_llm_http::provider_error(status, &body).kind, kind, "{body}");
    }
}

#[tokio::test]
async fn an_error_keeps_what_the_provider_said_but_not_the_key() {
    let mut answer = Answer::error(429, json!({"error": {"message": format!("slow down, {KEY}")}}));
    answer.headers += "x-request-id: req_7\r\nretry-after: 1.5\r\n";
    let error = read("responses", answer).await.unwrap_err();
    assert_eq!(error.retry_after_ms, Some(1500));
    assert_eq!(
        error.to_string(),
        "the provider's rate limit was reached: slow down, [hidden] (HTTP 429) (request req_7); resume in a while"
    );
    let page =
        Answer { headers: "content-type: text/html\r\n".into(), .."<html>".to_owned().into() };
    assert!(read("chat", page).await.unwrap_err().to_string().contains("base URL"));
}

#[tokio::test]
async fn a_quiet_connection_and_an_endless_event_end_in_errors() {
    let quiet = Answer { pause: Duration::from_secs(60), ..streams::chat_says("late").into() };
    assert!(read("chat", quiet).await.unwrap_err().message.contains("sent nothing for 2s"));
    let endless = Answer { pieces: vec![vec![b'x'; 1 << 20]; 40], ..Answer::default() };
    assert!(read("chat", endless).await.unwrap_err().message.contains("limit of 32 MiB"));
}

#[tokio::test]
async fn a_kept_connection_that_the_server_closed_is_replaced_once() {
    let (says, gone) = (streams::chat_says("hi"), Answer { hang_up: true, ..Answer::default() });
    let provider = Provider::answering([says.clone().into(), gone.clone(), says.into(), gone]);
    let chat = adapter("chat", Endpoint::new(&provider.url).unwrap());
    let header = Header::new(ModelConfig::new("chat", "m"), "", Vec::new());
    let request = Request::new(header, [Message::user("go")].into_iter().collect());
    for expected in [(true, 1), (true, 3), (false, 5), (false, 6)] {
        assert_eq!((chat.reply(request.clone()).await.is_ok(), provider.seen().len()), expected);
    }
}
