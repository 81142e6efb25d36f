//! A tool from a closure, with its schema from the type of the closure's argument.

use crate::{BoxError, Call, CallDescription, Effect, ExecutionMode, Footprint, Tool, ToolOutput};
use async_trait::async_trait;
use minidsh_message::ToolSpec;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{fmt, pin::Pin, sync::Arc, time::Duration};

type OutputFuture = Pin<Box<dyn Future<Output = Result<ToolOutput, BoxError>> + Send>>;
/// Parses a call's arguments and starts the closure.
type RunFn = dyn Fn(Call) -> Result<OutputFuture, BoxError> + Send + Sync;
type FootprintFn = dyn Fn(&Call) -> Footprint + Send + Sync;
type DescribeFn = dyn Fn(&Value) -> CallDescription + Send + Sync;

/// A tool made by [`tool`] or [`tool_with`]. It runs alone and is never repeated, until told
/// otherwise.
///
/// Needs the feature `typed`.
#[derive(Clone)]
pub struct FnTool {
    spec: Arc<ToolSpec>,
    run: Arc<RunFn>,
    /// A tool that has one is parallel.
    footprint: Option<Arc<FootprintFn>>,
    describe: Option<Arc<DescribeFn>>,
    effect: Effect,
    timeout: Option<Duration>,
}

/// Makes a tool of `run`, whose argument is a struct, or `()` for none. The model sees a returned
/// string as it is, `()` as `Done.`, and anything else as JSON. Return a [`ToolOutput`] to add
/// images or facts for programs.
///
/// Needs the feature `typed`. The derives need `serde` and `schemars` among your own dependencies.
///
/// ```
/// use minidsh_tools_api::{BoxError, Call, Tool, context::Scope, serde_json::json, tool};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Add { a: i64, b: i64 }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
/// let add = tool("add", "Adds two numbers", async |Add { a, b }| Ok(a + b));
/// assert_eq!(add.spec().parameters["required"], json!(["a", "b"]));
///
/// let ctx = Scope::new();
/// let output = add.call(Call::new(&ctx, "1", "add", json!({"a": 2, "b": 3}))).await?;
/// assert_eq!(output.text, "5");
/// # Ok(()) }
/// ```
pub fn tool<A, R, F>(
    name: &str,
    description: &str,
    run: impl Fn(A) -> F + Send + Sync + 'static,
) -> FnTool
where
    A: DeserializeOwned + JsonSchema,
    R: IntoOutput,
    F: Future<Output = Result<R, BoxError>> + Send + 'static,
{
    tool_with((), name, description, move |(), args, _| run(args))
}

/// Like [`tool`], but `run` also gets a clone of `state` and the [`Call`], which has the
/// idempotency key.
///
/// Needs the feature `typed`.
pub fn tool_with<S, A, R, F>(
    state: S,
    name: &str,
    description: &str,
    run: impl Fn(S, A, Call) -> F + Send + Sync + 'static,
) -> FnTool
where
    S: Clone + Send + Sync + 'static,
    A: DeserializeOwned + JsonSchema,
    R: IntoOutput,
    F: Future<Output = Result<R, BoxError>> + Send + 'static,
{
    let mut schema = schema_of::<A>();
    // The schema of `()` is `null`, but the arguments of a call are always an object.
    let takes_no_args = schema["type"] == "null";
    if takes_no_args {
        schema = json!({"type": "object", "properties": {}});
    }
    let start = move |call: Call| -> Result<OutputFuture, BoxError> {
        let args = if takes_no_args { A::deserialize(Value::Null)? } else { call.parse()? };
        let running = run(state.clone(), args, call);
        Ok(Box::pin(async move { running.await?.into_output() }))
    };
    FnTool {
        spec: Arc::new(ToolSpec::new(name, description, schema)),
        run: Arc::new(start),
        footprint: None,
        describe: None,
        effect: Effect::Once,
        timeout: None,
    }
}

/// What the closure of a [`tool`] may return: anything that serialises, or a whole [`ToolOutput`].
///
/// Needs the feature `typed`.
pub trait IntoOutput {
    /// The call's output.
    ///
    /// # Errors
    /// If it cannot be written as JSON.
    fn into_output(self) -> Result<ToolOutput, BoxError>;
}

impl<T: Serialize> IntoOutput for T {
    fn into_output(self) -> Result<ToolOutput, BoxError> {
        let text = match serde_json::to_value(self)? {
            Value::String(text) => text,
            Value::Null => "Done.".into(),
            other => other.to_string(),
        };
        Ok(ToolOutput::ok(text))
    }
}

impl IntoOutput for ToolOutput {
    fn into_output(self) -> Result<ToolOutput, BoxError> {
        Ok(self)
    }
}

/// The JSON Schema of `T` as providers like it: no title, and no reference unless `T` is recursive.
///
/// Needs the feature `typed`.
pub fn schema_of<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    // Some providers refuse an object without `properties`.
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
        FnTool { describe: Some(Arc::new(describe)), ..self }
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
        let running = (self.run)(call)?;
        running.await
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
        match &self.describe {
            Some(describe) => describe(args),
            None => CallDescription::by_usual_name(&self.spec.name, args),
        }
    }

    async fn footprint(&self, call: &Call) -> Footprint {
        match &self.footprint {
            Some(footprint_of) => footprint_of(call),
            None => Footprint::new(),
        }
    }
}

impl fmt::Debug for FnTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FnTool")
            .field("name", &self.spec.name)
            .field("execution_mode", &self.execution_mode())
            .field("effect", &self.effect)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
