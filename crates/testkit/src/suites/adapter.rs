use futures_util::StreamExt;
use minidsh::llm_api::{
    Chunk, Delta, ErrorKind, Header, LlmAdapter, ModelConfig, ModelError, ModelResponse,
};
use minidsh::llm_api::{Request, StopReason, Usage};
use minidsh::message::{Block, History, Message, Origin, ToolCall, ToolSpec};
use serde_json::json;
use std::sync::Arc;

/// Checks an [`LlmAdapter`]. `answering` makes one whose provider, a stand-in of yours, gives that
/// reply or error. Have the stand-in refuse what the real one does: the history sent is awkward.
pub async fn adapter<A: LlmAdapter>(
    answering: impl AsyncFn(Result<ModelResponse, ModelError>) -> A,
) {
    let text = || Message::assistant("你好, \"world\"\n🦀");
    let two_calls = text()
        .with_call(ToolCall::new("a", "look", json!({"at": ["é", 1.5]})))
        .with_call(ToolCall::new("b", "look", json!({})));
    let replies = [
        (text(), StopReason::EndTurn),
        (Message::assistant(""), StopReason::EndTurn),
        (text(), StopReason::MaxTokens),
        (two_calls, StopReason::ToolUse),
        (
            Message::assistant("").with_call(ToolCall::parse("a", "look", r#"{"at": "#)),
            StopReason::MaxTokens,
        ),
    ];
    for (message, stop) in replies {
        let expected = ModelResponse::new(message, stop, Usage::new(30, 12));
        let mut chunks: Vec<_> =
            answering(Ok(expected.clone())).await.stream(awkward_request()).collect().await;
        let reply = match chunks.pop() {
            Some(Ok(Chunk::Done(reply))) => reply,
            other => panic!("the stream ends in {other:?}, not in the reply {expected:?}"),
        };
        let streamed = String::from_iter(chunks.into_iter().map(|chunk| match chunk {
            Ok(Chunk::Delta(Delta::Text(text))) => text,
            Ok(Chunk::Delta(_)) => String::new(),
            other => panic!("only deltas come before the reply, not {other:?}"),
        }));
        assert_eq!(
            (&streamed, &reply.message.content),
            (&expected.message.content, &expected.message.content),
            "the text"
        );
        assert_eq!(reply.message.tool_calls, expected.message.tool_calls, "the calls");
        assert_eq!((reply.stop_reason, reply.usage), (expected.stop_reason, expected.usage));
    }
    for kind in [
        ErrorKind::RateLimit,
        ErrorKind::Overloaded,
        ErrorKind::ContextOverflow,
        ErrorKind::Authentication,
        ErrorKind::BadRequest,
    ] {
        let adapter = answering(Err(ModelError::new(kind, "the provider's words"))).await;
        match &adapter.stream(awkward_request()).collect::<Vec<_>>().await[..] {
            [.., Err(error)] => assert!(
                error.kind == kind && error.message.contains("the provider's words"),
                "{kind:?} became {error:?}"
            ),
            other => panic!("the stream for {kind:?} does not end in an error: {other:?}"),
        }
    }
}

/// What a session can come to hold: blanks, broken calls, repeated ids, and another model's reasoning.
fn awkward_request() -> Request {
    let reasoning = Block::reasoning("Hmm.", json!({"signature": "not yours"}));
    let mut history = History::from_iter([
        Message::user("Look around."),
        Message::assistant(""),
        Message::user("Go on."),
    ]);
    for (id, name) in [("call_7", "look"), ("call_12", "no such.tool")] {
        let mut call = ToolCall::parse(id, name, "{oops");
        call.provider_id = Some("functions.look:0".into());
        let mut reply =
            Message::assistant(vec![reasoning.clone(), Block::text(" \n")]).with_call(call);
        reply.origin = Some(Origin::new("another", "model"));
        history.push(reply);
        history.push(Message::tool(id, ""));
    }
    history.push(Message::user("And now?"));
    let look =
        ToolSpec::new("look", "Looks at something", json!({"type": "object", "properties": {}}));
    Request::new(
        Header::new(ModelConfig::new("suite", "m"), "Be brief.", vec![Arc::new(look)]),
        history,
    )
}
