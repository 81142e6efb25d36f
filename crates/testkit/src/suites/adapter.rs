//! The suite for [`LlmAdapter`].

use super::contract::Contract;
use futures_util::StreamExt;
use minidsh::llm_api::{
    Chunk, Delta, ErrorKind, Header, LlmAdapter, ModelConfig, ModelError, ModelResponse, Request,
    StopReason, Usage,
};
use minidsh::message::{Block, History, Message, Origin, ToolCall, ToolSpec};
use serde_json::json;
use std::sync::Arc;

#[cfg(test)]
mod tests;

const ADAPTER: Contract = Contract("LlmAdapter");

/// The kinds of error that an agent treats differently, so an adapter must tell them apart.
const ERROR_KINDS: [ErrorKind; 5] = [
    ErrorKind::RateLimit,
    ErrorKind::Overloaded,
    ErrorKind::ContextOverflow,
    ErrorKind::Authentication,
    ErrorKind::BadRequest,
];

const ERROR_MESSAGE: &str = "the provider's words";

/// Checks an [`LlmAdapter`] against its contract.
///
/// The suite calls `answering` with a reply or an error. Return your adapter, connected to a
/// stand-in for its provider that gives that reply or error in the provider's own format. The suite
/// then checks that the adapter streams back the same text, calls, stop reason and usage, or an
/// error of the same kind with the same words.
///
/// The request that it sends is awkward: it has blank messages, broken calls, repeated ids and
/// another model's reasoning. Have your stand-in refuse whatever the real provider would refuse.
///
/// # Panics
/// At the first requirement that the adapter breaks, naming it.
pub async fn adapter<A: LlmAdapter>(
    answering: impl AsyncFn(Result<ModelResponse, ModelError>) -> A,
) {
    for case in reply_cases() {
        let adapter = answering(Ok(case.reply.clone())).await;
        check_reply(&adapter, &case).await;
    }
    for kind in ERROR_KINDS {
        let adapter = answering(Err(ModelError::new(kind, ERROR_MESSAGE))).await;
        check_error(&adapter, kind).await;
    }
}

struct ReplyCase {
    name: &'static str,
    reply: ModelResponse,
}

impl ReplyCase {
    fn new(name: &'static str, message: Message, stop_reason: StopReason) -> Self {
        ReplyCase { name, reply: ModelResponse::new(message, stop_reason, Usage::new(30, 12)) }
    }
}

fn reply_cases() -> [ReplyCase; 5] {
    let text = Message::assistant("你好, \"world\"\n🦀");
    let two_calls = text
        .clone()
        .with_call(ToolCall::new("a", "look", json!({"at": ["é", 1.5]})))
        .with_call(ToolCall::new("b", "look", json!({})));
    let half_a_call = Message::assistant("").with_call(ToolCall::parse("a", "look", r#"{"at": "#));
    [
        ReplyCase::new("a reply of text", text.clone(), StopReason::EndTurn),
        ReplyCase::new("an empty reply", Message::assistant(""), StopReason::EndTurn),
        ReplyCase::new("a reply cut off in its text", text, StopReason::MaxTokens),
        ReplyCase::new("a reply with two calls", two_calls, StopReason::ToolUse),
        ReplyCase::new("a reply cut off in a call", half_a_call, StopReason::MaxTokens),
    ]
}

async fn check_reply(adapter: &dyn LlmAdapter, case: &ReplyCase) {
    let in_case = |requirement: &str| format!("{requirement} (for {})", case.name);
    let mut chunks: Vec<_> = adapter.stream(awkward_request()).collect().await;

    let found = match chunks.pop() {
        Some(Ok(Chunk::Done(reply))) => reply,
        last => ADAPTER
            .broken(&in_case("a stream ends in the whole reply"), &format!("it ends in {last:?}")),
    };

    let mut streamed_text = String::new();
    for chunk in chunks {
        match chunk {
            Ok(Chunk::Delta(Delta::Text(text))) => streamed_text.push_str(&text),
            Ok(Chunk::Delta(_)) => {}
            other => ADAPTER
                .broken(&in_case("only deltas come before the reply"), &format!("found {other:?}")),
        }
    }

    let expected = &case.reply;
    let text = &expected.message.content;
    let calls = &expected.message.tool_calls;
    ADAPTER.require_eq(&streamed_text, text, &in_case("the deltas add up to the text"));
    ADAPTER.require_eq(&found.message.content, text, &in_case("the text is kept"));
    ADAPTER.require_eq(&found.message.tool_calls, calls, &in_case("the calls are kept"));
    ADAPTER.require_eq(
        found.stop_reason,
        expected.stop_reason,
        &in_case("the stop reason is kept"),
    );
    ADAPTER.require_eq(found.usage, expected.usage, &in_case("the usage is kept"));
}

async fn check_error(adapter: &dyn LlmAdapter, kind: ErrorKind) {
    let in_case = |requirement: &str| format!("{requirement} (for {kind:?})");
    let chunks: Vec<_> = adapter.stream(awkward_request()).collect().await;

    let Some(Err(error)) = chunks.last() else {
        ADAPTER.broken(&in_case("a failed request ends in an error"), &format!("found {chunks:?}"));
    };
    if error.kind != kind {
        ADAPTER.broken(&in_case("an error keeps its kind"), &format!("found {error:?}"));
    }
    if !error.message.contains(ERROR_MESSAGE) {
        ADAPTER
            .broken(&in_case("an error keeps the provider's words"), &format!("found {error:?}"));
    }
}

/// A request with what a session can come to hold, and what providers tend to refuse.
fn awkward_request() -> Request {
    let mut history = History::default();
    history.push(Message::user("Look around."));
    history.push(Message::assistant(""));
    history.push(Message::user("Go on."));
    for (id, tool) in [("call_7", "look"), ("call_12", "no such.tool")] {
        history.push(awkward_reply(id, tool));
        history.push(Message::tool(id, ""));
    }
    history.push(Message::user("And now?"));

    let parameters = json!({"type": "object", "properties": {}});
    let look = Arc::new(ToolSpec::new("look", "Looks at something", parameters));
    let header = Header::new(ModelConfig::new("suite", "m"), "Be brief.", vec![look]);
    Request::new(header, history)
}

/// Another model's reply, with its reasoning, a blank text, and a call whose arguments are not JSON.
fn awkward_reply(call_id: &str, tool: &str) -> Message {
    let mut call = ToolCall::parse(call_id, tool, "{oops");
    // The same in every reply, as some providers' ids are.
    call.provider_id = Some("functions.look:0".into());

    let reasoning = Block::reasoning("Hmm.", json!({"signature": "not yours"}));
    let mut reply = Message::assistant(vec![reasoning, Block::text(" \n")]).with_call(call);
    reply.origin = Some(Origin::new("another", "model"));
    reply
}
