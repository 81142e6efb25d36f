//! Checks that hold for an adapter in any protocol.

use super::{Answer, Provider};
use crate::logs;
use fastrand::Rng;
use minidsh_llm_api::{
    Delta, ErrorKind, Header, LlmAdapter, ModelConfig, ModelError, ModelResponse, Request,
    ToolChoice,
};
use minidsh_message::{Block, History, Message, ToolCall, ToolSpec};
use minidsh_session_api::Session;
use serde_json::{Value, json};
use std::sync::{Arc, mpsc};

/// An adapter under test, and what a stand-in must know of its protocol.
#[derive(Debug)]
pub struct Protocol<A> {
    /// The provider's name, as the replies in [`logs`] have it.
    pub name: &'static str,
    /// Makes the adapter for a base URL.
    pub adapter: fn(&str) -> A,
    /// Writes a reply as the protocol streams it.
    pub stream: fn(&ModelResponse) -> String,
    /// Text in the event without which a streamed reply with a call is not complete.
    pub end_mark: &'static str,
    /// Panics at a body that the provider's documented rules refuse.
    pub check_body: fn(&Value),
}

impl<A: LlmAdapter> Protocol<A> {
    /// A header for the model `m` of this provider, with nothing else in it.
    pub fn header(&self) -> Header {
        Header::new(ModelConfig::new(self.name, "m"), "", Vec::new())
    }

    /// What the adapter makes of `answer`.
    pub async fn read(&self, answer: impl Into<Answer>) -> Result<ModelResponse, ModelError> {
        let adapter = (self.adapter)(&Provider::answering([answer]).url);
        reply(&adapter, self.header(), History::from_iter([Message::user("go")])).await
    }

    /// The deltas that the adapter shows while it reads `answer`.
    pub async fn deltas(&self, answer: impl Into<Answer>) -> Vec<Delta> {
        let (sender, shown) = mpsc::channel();
        let request = Request::new(self.header(), History::new())
            .on_delta(move |delta| sender.send(delta).unwrap());
        let adapter: &dyn LlmAdapter = &(self.adapter)(&Provider::answering([answer]).url);
        adapter.reply(request).await.unwrap();
        shown.try_iter().collect()
    }

    /// The body that the adapter sends for `header` and `messages`.
    pub async fn body(&self, header: Header, messages: impl IntoIterator<Item = Message>) -> Value {
        let provider = self.agreeable_provider();
        let adapter = (self.adapter)(&provider.url);
        reply(&adapter, header, messages.into_iter().collect()).await.unwrap();
        provider.take_seen().remove(0).body
    }

    /// For the conformance suite: an adapter whose provider checks each request, and gives `reply`.
    pub fn answering(&self, reply: Result<ModelResponse, ModelError>) -> A {
        let answer = match reply {
            Ok(reply) => (self.stream)(&reply).into(),
            Err(error) => refusal(&error),
        };
        let check_body = self.check_body;
        let provider = Provider::new(move |_, seen| {
            check_body(&seen.body);
            answer.clone()
        });
        (self.adapter)(&provider.url)
    }

    /// A stream gives the same reply wherever it is split, and with whatever noise the format allows.
    pub async fn check_split_streams(&self) {
        let clean = self.stream_with_a_call();
        let expected = self.read(clean.clone()).await.unwrap();
        // A byte order mark, a comment, an unknown event, other line ends, and no last blank line.
        let noisy = format!("\u{feff}: hello\n\ndata: {{\"type\":\"new.kind\"}}\n\n{clean}");
        let noisy = noisy.trim_end().replace('\n', "\r\n");

        let mut rng = Rng::with_seed(1);
        for max_piece in 1..=40 {
            let stream = if max_piece % 2 == 0 { &noisy } else { &clean };
            let pieces = split(stream.as_bytes(), max_piece, &mut rng);
            let reply = self.read(Answer { pieces, ..Answer::default() }).await;
            assert_eq!(reply.as_ref(), Ok(&expected), "in pieces of up to {max_piece} bytes");
        }
    }

    /// A stream that stops anywhere before the reply's end gives an error that is worth a retry.
    pub async fn check_cut_streams(&self) {
        let stream = self.stream_with_a_call();
        let end = stream.find(self.end_mark).expect("the stream has the mark");
        let mut rng = Rng::with_seed(1);
        for _ in 0..40 {
            let length = rng.usize(..end);
            let pieces = vec![stream.as_bytes()[..length].to_vec()];
            let reply = self.read(Answer { pieces, cut: rng.bool(), ..Answer::default() }).await;
            assert_eq!(reply.unwrap_err().kind, ErrorKind::Transport, "after {length} bytes");
        }
    }

    /// Any log that a session accepts gives a request that the provider accepts, that is the same
    /// after a restart, and that has the model's own reasoning and no other's.
    pub async fn check_any_log(&self, new_session: impl AsyncFn() -> Arc<dyn Session>) {
        let provider = self.agreeable_provider();
        let adapter = (self.adapter)(&provider.url);
        let mut header = self.header();
        header.system = "Be brief.".into();
        let header = Arc::new(header);

        for seed in 0..24 {
            let session = new_session().await;
            let mut last_length = 0;
            logs::fill(&session, seed, 500, async |state| {
                let kept = state.derive_messages();
                if kept.len() == last_length {
                    return;
                }
                last_length = kept.len();
                // A copy has none of the bytes that are kept with a history, as after a restart.
                let copy = kept.iter().cloned().collect();
                reply(&adapter, header.clone(), copy).await.unwrap();
                reply(&adapter, header.clone(), kept).await.unwrap();
            })
            .await;
        }

        let requests = provider.take_seen();
        assert!(requests.len() > 200, "the logs gave only {} requests", requests.len());
        let own_secret = format!("secret-of-{}-m;", self.name);
        let mut got_own_reasoning = false;
        for [afresh, continued] in requests.as_chunks().0 {
            let body = afresh.body.to_string();
            let checked = std::panic::catch_unwind(|| (self.check_body)(&afresh.body));
            assert!(checked.is_ok(), "the provider would refuse {body}");
            assert_eq!(continued.body.to_string(), body, "a restart changes the request");
            let others = body.replace(&own_secret, "");
            assert!(!others.contains("secret-of"), "another model's reasoning is in {body}");
            got_own_reasoning |= body.contains(&own_secret);
        }
        assert!(got_own_reasoning, "the model never got its own reasoning");
    }

    fn agreeable_provider(&self) -> Provider {
        Provider::answering([(self.stream)(&Message::assistant("ok").into())])
    }

    fn stream_with_a_call(&self) -> String {
        let call = ToolCall::new("c", "look", json!({"at": "🦀 é"}));
        (self.stream)(&Message::assistant("你好 🦀\r\n").with_call(call).into())
    }
}

/// The second request of a conversation that uses every setting, as text for a snapshot.
///
/// `first_answer` must make the call `c1`, whose result has an image. `adapter` gets the base URL.
pub async fn request_after_a_call<A: LlmAdapter>(
    first_answer: String,
    adapter: impl FnOnce(&str) -> A,
) -> String {
    let mut model = ModelConfig::new("provider", "m");
    model.max_output_tokens = Some(99);
    model.reasoning_effort = Some("low".into());
    model.tool_choice = Some(ToolChoice::Required);
    model.output_schema =
        Some(json!({"type": "object", "properties": {"n": {"type": "integer", "minimum": 0}}}));
    model.extra.insert("top_k".into(), 3.into());
    let look = ToolSpec::new("look", "Looks", json!({"type": "object"}));
    let header = Header::new(model, "Be brief.", vec![Arc::new(look)]);

    let provider = Provider::answering([first_answer]);
    let adapter = adapter(&format!("{}/?v=1", provider.url));
    let mut history = History::from_iter([Message::user("Look.")]);
    let first_reply = reply(&adapter, header.clone(), history.clone()).await.unwrap();
    history.push(first_reply.message);
    history
        .push(Message::tool("c1", vec![Block::text("A cat."), Block::image("image/png", "AAAA")]));
    reply(&adapter, header, history).await.unwrap();

    let mut seen = provider.seen().remove(1);
    // This leaves out the headers that vary, such as `host` and `user-agent`.
    seen.headers.retain(|name, _| name.starts_with(['a', 'x']));
    format!("{} {:?}\n{:#}", seen.path, seen.headers, seen.body)
}

async fn reply(
    adapter: &dyn LlmAdapter,
    header: impl Into<Arc<Header>>,
    history: History,
) -> Result<ModelResponse, ModelError> {
    adapter.reply(Request::new(header, history)).await
}

/// An answer that an adapter should read as `error`.
fn refusal(error: &ModelError) -> Answer {
    let status = match error.kind {
        ErrorKind::RateLimit => 429,
        ErrorKind::Overloaded => 529,
        ErrorKind::Authentication => 401,
        _ => 400,
    };
    let code =
        if error.kind == ErrorKind::ContextOverflow { "context_length_exceeded" } else { "" };
    Answer::error(status, json!({"error": {"message": error.message, "code": code}}))
}

/// `bytes` in pieces of random lengths, from 1 to `max_piece`.
fn split(mut bytes: &[u8], max_piece: usize, rng: &mut Rng) -> Vec<Vec<u8>> {
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let (piece, rest) = bytes.split_at(rng.usize(1..=max_piece).min(bytes.len()));
        pieces.push(piece.to_vec());
        bytes = rest;
    }
    pieces
}
