//! A context with the router in it, for this crate's tests.

use crate::{LlmRouter, Scripted, ScriptedModel};
use minidsh_context::Scope;
use minidsh_llm_api::{AsAdapter, Delta, ErrorKind, Header, LlmContext, ModelConfig};
use minidsh_llm_api::{ModelError, ModelResponse, Request};
use minidsh_message::{History, Message};
use std::fmt;
use std::sync::{Arc, Mutex};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::{DefaultGuard, Subscriber};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};

pub(crate) struct Fixture {
    pub(crate) ctx: Scope,
    deltas: Arc<Mutex<Vec<Delta>>>,
    span_fields: SpanFields,
    /// Every test has a subscriber, since `tracing` remembers across threads that a span had none.
    _subscriber: DefaultGuard,
}

impl Fixture {
    pub(crate) fn new() -> Fixture {
        let ctx = Scope::new();
        ctx.mount(LlmRouter).unwrap();
        let span_fields = SpanFields::default();
        let subscriber = tracing_subscriber::registry().with(span_fields.clone());
        let guard = tracing::subscriber::set_default(subscriber);
        Fixture { ctx, deltas: Arc::default(), span_fields, _subscriber: guard }
    }

    pub(crate) fn add_model(
        &self,
        provider: &str,
        script: impl IntoIterator<Item = Scripted>,
    ) -> ScriptedModel {
        let model = ScriptedModel::new(script);
        self.ctx.add_adapter(provider, AsAdapter::new(model.clone()));
        model
    }

    pub(crate) async fn ask(&self, provider: &str) -> Result<ModelResponse, ModelError> {
        self.ask_model(ModelConfig::new(provider, "large")).await
    }

    pub(crate) async fn ask_model(&self, model: ModelConfig) -> Result<ModelResponse, ModelError> {
        let deltas = self.deltas.clone();
        let header = Header::new(model, "", Vec::new());
        let request = Request::new(header, History::from_iter([Message::user("Hi")]));
        let request = request.on_delta(move |delta| deltas.lock().unwrap().push(delta));
        self.ctx.llm().unwrap().call(&self.ctx, request).await
    }

    pub(crate) fn deltas(&self) -> Vec<Delta> {
        self.deltas.lock().unwrap().clone()
    }

    /// Each field that a span was given, as `name=value`.
    pub(crate) fn span_fields(&self) -> Vec<String> {
        self.span_fields.0.lock().unwrap().clone()
    }
}

pub(crate) fn say(text: &str) -> Scripted {
    Message::assistant(text).into()
}

pub(crate) fn fail(kind: ErrorKind) -> Scripted {
    ModelError::new(kind, "no").into()
}

#[derive(Clone, Default)]
struct SpanFields(Arc<Mutex<Vec<String>>>);

impl Visit for SpanFields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.0.lock().unwrap().push(format!("{field}={value:?}"));
    }
}

impl<S: Subscriber> Layer<S> for SpanFields {
    fn on_new_span(&self, attributes: &Attributes<'_>, _: &Id, _: layer::Context<'_, S>) {
        attributes.record(&mut self.clone());
    }

    fn on_record(&self, _: &Id, values: &Record<'_>, _: layer::Context<'_, S>) {
        values.record(&mut self.clone());
    }
}
