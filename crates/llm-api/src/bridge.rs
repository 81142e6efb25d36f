//! A wrapper in each direction between the two protocols.

use crate::{Chunk, ChunkStream, Delta, Header, LlmAdapter, Model, ModelConfig};
use crate::{ModelError, ModelResponse, Request};
use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use minidsh_message::{Message, Role, ToolSpec};
use std::fmt;
use std::sync::Arc;

/// Lets a [`Model`] stand in for an [`LlmAdapter`]. Its text arrives as one delta.
pub struct AsAdapter(Arc<dyn Model>);

impl AsAdapter {
    /// Wraps `model`.
    pub fn new(model: impl Model) -> Self {
        AsAdapter(Arc::new(model))
    }
}

impl LlmAdapter for AsAdapter {
    fn stream(&self, request: Request) -> ChunkStream {
        let model = self.0.clone();
        let input = ModelInput::of(&request);
        let reply = async move { model.complete(&input.messages, &input.tools).await };
        Box::pin(stream::once(reply).flat_map(|reply| stream::iter(into_chunks(reply))))
    }
}

impl fmt::Debug for AsAdapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsAdapter").finish_non_exhaustive()
    }
}

/// A shorter history is copied for each request. That takes microseconds, and a kept copy would be a
/// third of the memory of an agent at rest.
const MIN_KEPT_MESSAGES: usize = 32;

/// A request as the slices that a [`Model`] takes.
#[derive(Clone)]
struct ModelInput {
    header: Arc<Header>,
    messages: Vec<Message>,
    tools: Vec<ToolSpec>,
}

impl ModelInput {
    /// For a long history it is kept while the header stays, so a step copies only its new messages.
    fn of(request: &Request) -> Arc<ModelInput> {
        let header = request.header();
        let history = request.messages();
        if history.len() < MIN_KEPT_MESSAGES {
            let mut input = ModelInput::from_header(header);
            input.messages.extend(history.iter().cloned());
            return Arc::new(input);
        }
        history.fold_kept(
            |kept: &Arc<ModelInput>| Arc::ptr_eq(&kept.header, header),
            || Arc::new(ModelInput::from_header(header)),
            |kept, seen| {
                Arc::make_mut(kept).messages.extend(history.iter_from(seen).cloned());
                kept.clone()
            },
        )
    }

    fn from_header(header: &Arc<Header>) -> ModelInput {
        let mut messages = Vec::new();
        if !header.system.is_empty() {
            messages.push(Message::system(&header.system));
        }
        let tools = header.tools.iter().map(|tool| ToolSpec::clone(tool)).collect();
        ModelInput { header: header.clone(), messages, tools }
    }
}

fn into_chunks(
    reply: Result<ModelResponse, ModelError>,
) -> impl Iterator<Item = Result<Chunk, ModelError>> {
    let delta = match &reply {
        Ok(response) if !response.message.content.is_empty() => {
            Some(Ok(Chunk::Delta(Delta::Text(response.message.content.clone()))))
        }
        _ => None,
    };
    let end = reply.map(|response| Chunk::Done(Box::new(response)));
    delta.into_iter().chain([end])
}

/// Lets an [`LlmAdapter`] stand in for a [`Model`]. Its deltas are dropped.
pub struct AsModel {
    adapter: Box<dyn LlmAdapter>,
    model: ModelConfig,
}

impl AsModel {
    /// Wraps `adapter`, which will be asked for `model`.
    pub fn new(adapter: impl LlmAdapter, model: ModelConfig) -> Self {
        AsModel { adapter: Box::new(adapter), model }
    }
}

#[async_trait]
impl Model for AsModel {
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        // A request has its system prompt in the header, not among the messages.
        let (system, conversation) = match messages {
            [first, rest @ ..] if first.role == Role::System => (first.content.as_str(), rest),
            _ => ("", messages),
        };
        let tools = tools.iter().cloned().map(Arc::new).collect();
        let header = Header::new(self.model.clone(), system, tools);
        let history = conversation.iter().cloned().collect();
        self.adapter.reply(Request::new(header, history)).await
    }
}

impl fmt::Debug for AsModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsModel").field("model", &self.model).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_message::History;
    use serde_json::json;

    /// Answers with all that it was given.
    struct Mirror;

    #[async_trait]
    impl Model for Mirror {
        async fn complete(
            &self,
            messages: &[Message],
            tools: &[ToolSpec],
        ) -> Result<ModelResponse, ModelError> {
            let mut parts = Vec::new();
            for message in messages {
                parts.push(format!("{:?}: {}", message.role, message.content));
            }
            for tool in tools {
                parts.push(format!("can {}", tool.name));
            }
            Ok(Message::assistant(parts.join(", ")).into())
        }
    }

    fn header(system: &str) -> Arc<Header> {
        Arc::new(Header::new(ModelConfig::default(), system, Vec::new()))
    }

    async fn shown(header: &Arc<Header>, history: &History) -> String {
        let adapter: &dyn LlmAdapter = &AsAdapter::new(Mirror);
        let request = Request::new(header.clone(), history.clone());
        adapter.reply(request).await.unwrap().message.content
    }

    #[tokio::test]
    async fn a_model_wrapped_both_ways_sees_what_it_would_have_seen() {
        let wrapped = AsModel::new(AsAdapter::new(Mirror), ModelConfig::default());
        let tools = [ToolSpec::new("look", "", json!({}))];
        let cases = [
            (vec![Message::system("s"), Message::user("u")], "System: s, User: u, can look"),
            (vec![Message::user("u")], "User: u, can look"),
        ];
        for (messages, expected) in cases {
            let reply = wrapped.complete(&messages, &tools).await.unwrap();
            assert_eq!(reply.message.content, expected);
        }
    }

    #[tokio::test]
    async fn a_boxed_or_shared_model_is_a_model() {
        let boxed: Box<dyn Model> = Box::new(Mirror);
        let shared: Arc<dyn Model> = Arc::new(Mirror);
        for adapter in [AsAdapter::new(boxed), AsAdapter::new(shared)] {
            let wrapped = AsModel::new(adapter, ModelConfig::default());
            let tools = [ToolSpec::new("look", "", json!({}))];
            let reply = wrapped.complete(&[Message::user("u")], &tools).await.unwrap();
            assert_eq!(reply.message.content, "User: u, can look");
        }
    }

    #[tokio::test]
    async fn later_requests_show_new_messages_and_a_new_header() {
        let first = header("first");
        let mut history = History::from_iter([Message::user("a")]);
        assert_eq!(shown(&first, &history).await, "System: first, User: a");

        history.push(Message::user("b"));
        assert_eq!(shown(&first, &history).await, "System: first, User: a, User: b");
        assert_eq!(shown(&header("second"), &history).await, "System: second, User: a, User: b");
    }

    #[test]
    fn text_becomes_one_delta_and_no_text_none() {
        for (text, deltas) in [("Hi", vec![Delta::Text("Hi".into())]), ("", Vec::new())] {
            let response = ModelResponse::from(Message::assistant(text));
            let mut expected: Vec<Chunk> = deltas.into_iter().map(Chunk::Delta).collect();
            expected.push(Chunk::Done(Box::new(response.clone())));

            let chunks: Vec<Chunk> = into_chunks(Ok(response)).map(Result::unwrap).collect();
            assert_eq!(chunks, expected, "for {text:?}");
        }
    }
}
