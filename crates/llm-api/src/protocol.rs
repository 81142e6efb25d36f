//! The two ways to be a model, and a wrapper in each direction.

use crate::{Delta, ErrorKind, Header, ModelConfig, ModelError, ModelResponse, Request};
use async_trait::async_trait;
use futures_util::{Stream, StreamExt, stream};
use minidsh_message::{Message, Role, ToolSpec};
use std::{pin::Pin, sync::Arc};

/// The simple protocol: messages in, one reply out.
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// Answers `messages`, of which the first is the system prompt if there is one.
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError>;
}

/// A piece of a streamed reply.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Chunk {
    /// Progress, for display only.
    Delta(Delta),
    /// The whole reply.
    Done(Box<ModelResponse>),
}

/// What [`LlmAdapter::stream`] returns.
pub type ChunkStream = Pin<Box<dyn Stream<Item = Result<Chunk, ModelError>> + Send>>;

/// The streaming protocol, for one provider.
///
/// A stream is any number of deltas and then one [`Chunk::Done`] or one error; one that ends with
/// neither has failed. Dropping it abandons the request. No message that a session can hold may
/// make the provider refuse the request: the adapter maps or leaves out what would.
pub trait LlmAdapter: Send + Sync + 'static {
    /// Sends `request`.
    fn stream(&self, request: Request) -> ChunkStream;
}

impl dyn LlmAdapter {
    /// Streams `request` to its listener, and returns the reply marked with its origin.
    pub async fn reply(&self, request: Request) -> Result<ModelResponse, ModelError> {
        let (mut chunks, mut began) = (self.stream(request.clone()), false);
        let error = loop {
            match chunks.next().await {
                Some(Ok(Chunk::Delta(delta))) => request.notify(delta),
                Some(Ok(Chunk::Done(mut response))) => {
                    response.message.origin = Some(request.header().model.origin());
                    return Ok(*response);
                }
                Some(Err(error)) => break error,
                None => break ModelError::new(ErrorKind::Transport, "the reply ended early"),
            }
            began = true;
        };
        if began {
            request.notify(Delta::Discard);
        }
        Err(error)
    }
}

/// Lets a [`Model`] stand in for an [`LlmAdapter`]. Its text arrives as one delta.
pub struct AsAdapter(Arc<dyn Model>);

impl AsAdapter {
    /// Wraps `model`.
    pub fn new(model: impl Model) -> Self {
        AsAdapter(Arc::new(model))
    }
}

/// A request as the slices that a [`Model`] takes, kept from step to step.
#[derive(Clone)]
struct Slices {
    header: Arc<Header>,
    messages: Vec<Message>,
    tools: Vec<ToolSpec>,
}

impl LlmAdapter for AsAdapter {
    fn stream(&self, request: Request) -> ChunkStream {
        let (model, header) = (self.0.clone(), request.header());
        let fresh = || {
            let system = (!header.system.is_empty()).then(|| Message::system(&header.system));
            let tools = header.tools.iter().map(|tool| ToolSpec::clone(tool)).collect();
            Arc::new(Slices { header: header.clone(), messages: Vec::from_iter(system), tools })
        };
        let reusable = |kept: &Arc<Slices>| Arc::ptr_eq(&kept.header, header);
        let slices = request.messages().fold_kept(reusable, fresh, |kept, seen| {
            Arc::make_mut(kept).messages.extend(request.messages().iter_from(seen).cloned());
            kept.clone()
        });
        let reply = async move { model.complete(&slices.messages, &slices.tools).await };
        Box::pin(stream::once(reply).flat_map(|reply| {
            let text = reply.iter().map(|r| r.message.content.clone()).find(|t| !t.is_empty());
            let delta = text.map(|text| Ok(Chunk::Delta(Delta::Text(text))));
            stream::iter(delta.into_iter().chain([reply.map(|r| Chunk::Done(Box::new(r)))]))
        }))
    }
}

/// Lets an [`LlmAdapter`] stand in for a [`Model`].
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
        let (system, rest) = match messages {
            [first, rest @ ..] if first.role == Role::System => (first.content.as_str(), rest),
            _ => ("", messages),
        };
        let tools = tools.iter().cloned().map(Arc::new).collect();
        let header = Header::new(self.model.clone(), system, tools);
        self.adapter.reply(Request::new(header, rest.iter().cloned().collect())).await
    }
}
