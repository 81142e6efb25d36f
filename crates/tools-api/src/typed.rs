//! A tool from a closure, with its schema from the type of the closure's argument.

use crate::{BoxError, Call, CallDescription, Effect, ExecutionMode, Footprint, Tool, ToolOutput};
use async_trait::async_trait;
use minidsh_message::ToolSpec;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{pin::Pin, sync::Arc, time::Duration};

type Running = Pin<Box<dyn Future<Output = Result<ToolOutput, BoxError>> + Send>>;
type Touches = dyn Fn(&Call) -> Footprint + Send + Sync;
type DescribeFn = dyn Fn(&Value) -> CallDescription + Send + Sync;

/// A tool made by [`tool`] or [`tool_with`]. It is exclusive and `once` until told otherwise.
#[derive(Clone)]
pub struct FnTool {
    spec: Arc<ToolSpec>,
    run: Arc<dyn Fn(Call) -> Result<Running, BoxError> + Send + Sync>,
    footprint: Option<Arc<Touches>>,
    describe: Arc<DescribeFn>,
    effect: Effect,
    timeout: Option<Duration>,
}

/// Makes a tool of `run`, whose argument is a struct, or `()` for none. The model sees a returned
/// string as it is, and anything else as JSON.
///
/// ```
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Add { a: i64, b: i64 }
///
/// let add = minidsh_tools_api::tool("add", "Adds two numbers", async |Add { a, b }| Ok(a + b));
/// ```
pub fn tool<A, R, F>(
    name: &str,
    description: &str,
    run: impl Fn(A) -> F + Send + Sync + 'static,
) -> FnTool
where
    A: DeserializeOwned + JsonSchema,
    R: Serialize,
    F: Future<Output = Result<R, BoxError>> + Send + 'static,
{
    tool_with((), name, description, move |(), args, _| run(args))
}

/// Like [`tool`], but `run` also gets a clone of `state` and the [`Call`], which has the
/// idempotency key.
pub fn tool_with<S, A, R, F>(
    state: S,
    name: &str,
    description: &str,
    run: impl Fn(S, A, Call) -> F + Send + Sync + 'static,
) -> FnTool
where
    S: Clone + Send + Sync + 'static,
    A: DeserializeOwned + JsonSchema,
    R: Serialize,
    F: Future<Output = Result<R, BoxError>> + Send + 'static,
{
    let schema = schema_of::<A>();
    let takes_none = schema["type"] == "null";
    let run = move |call: Call| -> Result<Running, BoxError> {
        let args = if takes_none { A::deserialize(Value::Null)? } else { call.parse()? };
        let running = run(state.clone(), args, call);
        Ok(Box::pin(async move {
            Ok(ToolOutput::ok(match serde_json::to_value(running.await?)? {
                Value::String(text) => text,
                Value::Null => "Done.".into(),
                other => other.to_string(),
            }))
        }))
    };
    let schema = if takes_none { json!({"type": "object", "properties": {}}) } else { schema };
    let spec = Arc::new(ToolSpec::new(name, description, schema));
    FnTool {
        spec,
        run: Arc::new(run),
        footprint: None,
        describe: Arc::new(CallDescription::guess),
        effect: Effect::Once,
        timeout: None,
    }
}

/// The JSON Schema of `T` as providers like it: no title, and no reference unless `T` is recursive.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|s| (s.inline_subschemas, s.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    if schema.get("type") == Some(&json!("object")) {
        schema.ensure_object().entry("properties").or_insert(json!({}));
    }
    schema.to_value()
}

impl FnTool {
    /// Says that it changes nothing, so it runs in parallel, and again after a crash.
    #[must_use]
    pub fn read_only(self) -> Self {
        self.with_effect(Effect::Read).with_footprint(|_| Footprint::new())
    }

    /// Says whether it may run again after a crash.
    #[must_use]
    pub fn with_effect(self, effect: Effect) -> Self {
        FnTool { effect, ..self }
    }

    /// Lets it run beside every parallel call whose footprint does not conflict with this one.
    #[must_use]
    pub fn with_footprint(
        self,
        footprint: impl Fn(&Call) -> Footprint + Send + Sync + 'static,
    ) -> Self {
        FnTool { footprint: Some(Arc::new(footprint)), ..self }
    }

    /// Says how to show people a call, given its arguments. See [`Tool::describe`].
    #[must_use]
    pub fn with_call_description(
        self,
        describe: impl Fn(&Value) -> CallDescription + Send + Sync + 'static,
    ) -> Self {
        FnTool { describe: Arc::new(describe), ..self }
    }

    /// Says how long a call may take.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        FnTool { timeout: Some(timeout), ..self }
    }
}

#[async_trait]
impl Tool for FnTool {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        (self.run)(call)?.await
    }

    fn execution_mode(&self) -> ExecutionMode {
        if self.footprint.is_some() { ExecutionMode::Parallel } else { ExecutionMode::Exclusive }
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    fn describe(&self, args: &Value) -> CallDescription {
        (self.describe)(args)
    }

    async fn footprint(&self, call: &Call) -> Footprint {
        self.footprint.as_ref().map(|of| of(call)).unwrap_or_default()
    }
}
