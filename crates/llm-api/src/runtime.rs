//! How consumers reach a model without knowing its provider.

use crate::{LlmAdapter, ModelError, ModelResponse, Request};
use async_trait::async_trait;
use minidsh_context::{Context, MissingService};
use minidsh_eventbus::Hook;
use std::sync::Arc;

/// The service that sends requests to models.
///
/// An implementation runs the [`CallModel`] hook once for each call, in the caller's context, and
/// gives deltas to the request's listener. It logs nothing: that is up to the caller. Dropping the
/// future abandons the request.
///
/// This one sends every request to one adapter:
///
/// ```
/// use minidsh_llm_api::context::{Context, Scope};
/// use minidsh_llm_api::eventbus::EventBus;
/// use minidsh_llm_api::{CallModel, Llm, LlmAdapter, LlmContext};
/// use minidsh_llm_api::{ModelError, ModelResponse, Request, async_trait};
/// use std::sync::Arc;
///
/// struct Direct(Arc<dyn LlmAdapter>);
///
/// #[async_trait]
/// impl Llm for Direct {
///     async fn call(&self, ctx: &Context, request: Request) -> Result<ModelResponse, ModelError> {
///         let adapter = self.0.clone();
///         let send = move |request| {
///             let adapter = adapter.clone();
///             async move { adapter.reply(request).await }
///         };
///         ctx.waterfall(CallModel, request, send).await
///     }
/// }
/// # use minidsh_llm_api::futures_util::{StreamExt, stream};
/// # use minidsh_llm_api::message::{History, Message};
/// # use minidsh_llm_api::{Chunk, ChunkStream, Header};
/// # struct Greeter;
/// # impl LlmAdapter for Greeter {
/// #     fn stream(&self, _: Request) -> ChunkStream {
/// #         stream::iter([Ok(Chunk::Done(Box::new(Message::assistant("Hello").into())))]).boxed()
/// #     }
/// # }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let ctx = Scope::new();
/// ctx.provide::<dyn Llm>(Arc::new(Direct(Arc::new(Greeter))));
///
/// let request = Request::new(Header::default(), History::new());
/// assert_eq!(ctx.llm()?.call(&ctx, request).await?.message.content, "Hello");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Llm: Send + Sync + 'static {
    /// Sends `request`, with the adapters and middleware that `ctx` sees.
    ///
    /// # Errors
    ///
    /// If there is no adapter for the request, or the call failed and no middleware made up for it.
    async fn call(&self, ctx: &Context, request: Request) -> Result<ModelResponse, ModelError>;
}

/// The hook around each model call, for routing, retrying and observing. Its handlers are also
/// called middleware.
///
/// **When it runs.** Once for each [`Llm::call`]: for a step's request, after its header is logged,
/// and for calls outside the steps, such as for a summary.
///
/// **Whether it may run twice.** Yes. A handler further out may call `next` again, as a retry does.
/// And a step whose reply was not logged before a crash sends its request again. A cancel drops the
/// handler's future wherever it stands.
///
/// **What a handler may do.** It may [route](Request::routed_to) the request to another model, try
/// again, or answer by itself. It must not change what the model is shown, since nothing that
/// happens here is logged but the final answer.
///
/// ```
/// use minidsh_llm_api::context::Scope;
/// use minidsh_llm_api::eventbus::EventBus;
/// use minidsh_llm_api::{CallModel, ModelConfig};
///
/// // Short conversations go to a cheaper model.
/// let ctx = Scope::new();
/// ctx.around(CallModel, |mut request, next| {
///     if request.messages().len() < 4 {
///         request = request.routed_to(ModelConfig::new("acme", "small"));
///     }
///     next.run(request)
/// });
/// ```
#[derive(Debug, Clone, Copy)]
pub struct CallModel;

impl Hook for CallModel {
    type Input = Request;
    type Output = Result<ModelResponse, ModelError>;
}

/// Provide this as a service to have spans carry prompts, replies, arguments and results.
#[derive(Debug, Clone, Copy)]
pub struct TraceContent;

/// Models, as methods of [`Context`].
pub trait LlmContext: AsRef<Context> {
    /// The [`Llm`] in reach.
    ///
    /// # Errors
    ///
    /// If no scope in reach provides one.
    fn llm(&self) -> Result<Arc<dyn Llm>, MissingService> {
        self.as_ref().get()
    }

    /// Registers `adapter` under the name `provider`, in place of any other of that name.
    fn add_adapter(&self, provider: &str, adapter: impl LlmAdapter) {
        self.as_ref().add_named::<dyn LlmAdapter>(provider, Arc::new(adapter));
    }
}

impl LlmContext for Context {}
