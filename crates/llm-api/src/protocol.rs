//! The two ways to be a model.

use crate::{Delta, ErrorKind, ModelError, ModelResponse, Request};
use async_trait::async_trait;
use futures_util::{Stream, StreamExt};
use minidsh_message::{Message, ToolSpec};
use std::pin::Pin;
use std::sync::Arc;

/// The simple protocol: messages in, one reply out.
///
/// A model is not told the request's [settings](crate::ModelConfig), and cannot stream; an
/// [`LlmAdapter`] is and can. It may be asked the same twice, after a failure or a crash, and its
/// future is dropped when the turn is cancelled. The [front page](crate) has an example.
///
/// `Box<dyn Model>` and `Arc<dyn Model>` are models too, so a program can choose one as it runs, and
/// agents can share one.
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// Answers `messages`, of which the first is the system prompt if there is one.
    ///
    /// # Errors
    ///
    /// If there is no reply. The error's [kind](ErrorKind) decides whether it is asked again.
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError>;
}

/// Implements [`Model`] for a pointer to `dyn Model`. There is no impl for every `Box<T>`, since that
/// would conflict with a user's own for `Box<TheirModel>`.
macro_rules! forward_model {
    ($pointer:ty) => {
        // A method that is left out would silently replace the model's own with the default.
        #[deny(clippy::missing_trait_methods)]
        #[async_trait]
        impl Model for $pointer {
            async fn complete(
                &self,
                messages: &[Message],
                tools: &[ToolSpec],
            ) -> Result<ModelResponse, ModelError> {
                (**self).complete(messages, tools).await
            }
        }
    };
}

forward_model!(Box<dyn Model>);
forward_model!(Arc<dyn Model>);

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

/// The answer to a question that an [`LlmAdapter`] puts to its provider. It is `None` if the adapter
/// has no way to ask.
pub type Inquiry<T> = Pin<Box<dyn Future<Output = Result<Option<T>, ModelError>> + Send>>;

/// The streaming protocol, for one provider.
///
/// - A stream is any number of deltas and then one [`Chunk::Done`] or one error. One that ends with
///   neither has failed.
/// - `Done` holds the whole reply. No one puts it together from the deltas.
/// - Dropping the stream abandons the request.
/// - No message that a session can hold may make the provider refuse the request: the adapter maps
///   or leaves out what would.
///
/// ```
/// use minidsh_llm_api::futures_util::{StreamExt, stream};
/// use minidsh_llm_api::message::{History, Message};
/// use minidsh_llm_api::{Chunk, ChunkStream, Delta, Header, LlmAdapter, Request};
///
/// struct Greeter;
///
/// impl LlmAdapter for Greeter {
///     fn stream(&self, _: Request) -> ChunkStream {
///         let chunks = [
///             Chunk::Delta(Delta::Text("Hel".into())),
///             Chunk::Delta(Delta::Text("lo".into())),
///             Chunk::Done(Box::new(Message::assistant("Hello").into())),
///         ];
///         stream::iter(chunks).map(Ok).boxed()
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), minidsh_llm_api::ModelError> {
/// let adapter: &dyn LlmAdapter = &Greeter;
/// let reply = adapter.reply(Request::new(Header::default(), History::new())).await?;
/// assert_eq!(reply.message.content, "Hello");
/// # Ok(()) }
/// ```
pub trait LlmAdapter: Send + Sync + 'static {
    /// Sends `request`.
    fn stream(&self, request: Request) -> ChunkStream;

    /// Asks the provider for the names of its models. By default there is no way to ask.
    fn offered_models(&self) -> Inquiry<Vec<String>> {
        Box::pin(async { Ok(None) })
    }

    /// Asks the server how many tokens the window of `model` holds. That is for a server whose
    /// owner chooses the window, so that no catalogue can know it. By default there is no way to ask.
    fn served_window(&self, model: &str) -> Inquiry<u64> {
        _ = model;
        Box::pin(async { Ok(None) })
    }
}

impl dyn LlmAdapter {
    /// Streams `request` to its listener, and returns the reply marked with its origin.
    ///
    /// # Errors
    ///
    /// The stream's error, or one of kind [`Transport`](ErrorKind::Transport) if the stream ends
    /// without a reply. A listener that has had deltas then gets a [`Delta::Discard`].
    pub async fn reply(&self, request: Request) -> Result<ModelResponse, ModelError> {
        let mut chunks = self.stream(request.clone());
        let mut sent_deltas = false;
        let error = loop {
            match chunks.next().await {
                Some(Ok(Chunk::Delta(delta))) => {
                    request.notify(delta);
                    sent_deltas = true;
                }
                Some(Ok(Chunk::Done(mut response))) => {
                    response.message.origin = Some(request.header().model.origin());
                    return Ok(*response);
                }
                Some(Err(error)) => break error,
                None => break ModelError::new(ErrorKind::Transport, "the reply ended early"),
            }
        };
        if sent_deltas {
            request.notify(Delta::Discard);
        }
        Err(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Header, ModelConfig};
    use minidsh_message::{History, Origin};
    use std::sync::mpsc;

    type Item = Result<Chunk, ModelError>;

    struct Canned(Vec<Item>);

    impl LlmAdapter for Canned {
        fn stream(&self, _: Request) -> ChunkStream {
            futures_util::stream::iter(self.0.clone()).boxed()
        }
    }

    async fn check(
        stream: Vec<Item>,
        deltas: &[Delta],
        outcome: Result<ModelResponse, ModelError>,
    ) {
        let (sender, heard) = mpsc::channel();
        let header = Header::new(ModelConfig::new("acme", "small"), "", Vec::new());
        let request = Request::new(header, History::new());
        let request = request.on_delta(move |delta| sender.send(delta).unwrap());
        let adapter: &dyn LlmAdapter = &Canned(stream);

        assert_eq!(adapter.reply(request).await, outcome);
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), deltas);
    }

    fn text() -> Delta {
        Delta::Text("Hi".into())
    }

    #[tokio::test]
    async fn deltas_reach_the_listener_and_the_reply_is_marked_with_its_origin() {
        let mut response = ModelResponse::from(Message::assistant("Hi"));
        let stream = vec![Ok(Chunk::Delta(text())), Ok(Chunk::Done(Box::new(response.clone())))];
        response.message.origin = Some(Origin::new("acme", "small"));
        check(stream, &[text()], Ok(response)).await;
    }

    #[tokio::test]
    async fn a_failure_discards_deltas_only_if_there_were_any() {
        let error = ModelError::new(ErrorKind::Overloaded, "busy");
        check(vec![Err(error.clone())], &[], Err(error.clone())).await;

        let stream = vec![Ok(Chunk::Delta(text())), Err(error.clone())];
        check(stream, &[text(), Delta::Discard], Err(error)).await;
    }

    #[tokio::test]
    async fn a_stream_that_just_ends_has_failed() {
        let error = ModelError::new(ErrorKind::Transport, "the reply ended early");
        check(vec![Ok(Chunk::Delta(text()))], &[text(), Delta::Discard], Err(error)).await;
    }
}
