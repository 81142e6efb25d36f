//! What a tool is.

use crate::{
    BoxError, Call, CallDescription, Effect, ExecutionMode, Footprint, Intent, ToolOutput,
};
use async_trait::async_trait;
use minidsh_message::{Release, ToolSpec};
use serde_json::Value;
use std::{sync::Arc, time::Duration};

/// Something that a model can do. Offer one with [`add_tool`](crate::ToolsContext::add_tool).
///
/// Only [`spec`](Self::spec) and [`call`](Self::call) are required. Every default is the cautious
/// one: the tool runs alone, is never repeated, and guards must assume that it does anything.
///
/// Only `call` may have an effect. The other methods are asked any number of times, also about
/// calls that never run.
///
/// `Box<dyn Tool>` and `Arc<dyn Tool>` are tools too, so one list can hold tools of several types,
/// and agents can share one.
///
/// ```
/// use minidsh_tools_api::{BoxError, Call, Effect, Tool, ToolOutput, async_trait};
/// use minidsh_tools_api::{context::Scope, message::ToolSpec, serde_json::json};
/// use std::sync::Arc;
///
/// struct CountWords(Arc<ToolSpec>);
///
/// #[async_trait]
/// impl Tool for CountWords {
///     fn spec(&self) -> Arc<ToolSpec> {
///         self.0.clone()
///     }
///
///     fn effect(&self) -> Effect {
///         Effect::Read
///     }
///
///     async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
///         let text = call.args()["text"].as_str().ok_or("`text` must be a string")?;
///         Ok(ToolOutput::ok(text.split_whitespace().count().to_string()))
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
/// let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
/// let tool = CountWords(Arc::new(ToolSpec::new("count_words", "Counts words", schema)));
///
/// // A test can call a tool directly, with no pipeline.
/// let ctx = Scope::new();
/// let call = Call::new(&ctx, "1", "count_words", json!({"text": "one two three"}));
/// assert_eq!(tool.call(call).await?.text, "3");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// What the model is told. This is asked in every step, so keep the value.
    fn spec(&self) -> Arc<ToolSpec>;

    /// Runs the call, whose arguments have passed the schema check and the guards.
    ///
    /// The future may be dropped: see [`Call::cancelled`]. A panic becomes the call's result.
    ///
    /// # Errors
    /// An error becomes a result with the outcome `error` and the error's text, so say what the
    /// model can do about it.
    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError>;

    /// Whether it may run beside other calls.
    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Exclusive
    }

    /// For a tool of which only some calls may run beside others: the mode of one with the
    /// arguments that the model sent. A hook may still change those, so keep the footprint true.
    fn execution_mode_of(&self, _args: &Value) -> ExecutionMode {
        self.execution_mode()
    }

    /// Whether it may run again after a crash. If not, a call that started and has no result in
    /// the log gets the outcome `unknown`.
    fn effect(&self) -> Effect {
        Effect::Once
    }

    /// How long a call may take. By default there is no limit.
    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// The model's arguments under this tool's own names, or `None` if they need no change. Hooks,
    /// the schema and guards get the result. [`translate_names`](crate::translate_names) does the
    /// usual work.
    ///
    /// # Errors
    /// For an argument that the tool does not know. The call does not run.
    fn translate_args(&self, _args: &Value) -> Result<Option<Value>, String> {
        Ok(None)
    }

    /// Finds out whether the call could work at all. It is asked only before a person would be.
    ///
    /// # Errors
    /// An error becomes the call's result, and no one is asked.
    async fn precheck(&self, _call: &Call) -> Result<(), BoxError> {
        Ok(())
    }

    /// What the call would do, for guards.
    ///
    /// # Errors
    /// An error becomes the call's result, and the tool does not run.
    async fn intent(&self, _call: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Other)
    }

    /// What a parallel call reads and writes. By default, the path in its intent.
    async fn footprint(&self, call: &Call) -> Footprint {
        match self.intent(call).await {
            Ok(Intent::Read(path)) => Footprint::new().reads(path),
            Ok(Intent::Write(path)) => Footprint::new().writes(path),
            _ => Footprint::new(),
        }
    }

    /// How to show people a call with these arguments. By default, a
    /// [guess](CallDescription::guess). A tool with one of the usual names, such as `shell` or
    /// `read_file`, is by default described as the usual tool of that name is.
    ///
    /// It must be cheap and depend on `args` alone, since it is also asked about calls that are
    /// read from a log. The arguments have passed no check, and may be any JSON value.
    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::by_usual_name(&self.spec().name, args)
    }

    /// What to show a person who is asked to approve the call, such as a diff.
    async fn preview(&self, _call: &Call) -> Option<String> {
        None
    }

    /// For a tool that minidsh itself ships, the first release that had it. A replay of another
    /// release's log does not compare such a tool's wording. Your own tool keeps the default.
    fn built_in_since(&self) -> Option<Release> {
        None
    }
}

/// Implements [`Tool`] for a pointer to `dyn Tool`. There is no impl for every `Box<T>`, since that
/// would conflict with a user's own for `Box<TheirTool>`.
macro_rules! forward_tool {
    ($pointer:ty) => {
        // A method that is left out would silently replace the tool's own with the default.
        #[deny(clippy::missing_trait_methods)]
        #[async_trait]
        impl Tool for $pointer {
            fn spec(&self) -> Arc<ToolSpec> {
                (**self).spec()
            }

            async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
                (**self).call(call).await
            }

            fn execution_mode(&self) -> ExecutionMode {
                (**self).execution_mode()
            }

            fn execution_mode_of(&self, args: &Value) -> ExecutionMode {
                (**self).execution_mode_of(args)
            }

            fn effect(&self) -> Effect {
                (**self).effect()
            }

            fn timeout(&self) -> Option<Duration> {
                (**self).timeout()
            }

            fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
                (**self).translate_args(args)
            }

            async fn precheck(&self, call: &Call) -> Result<(), BoxError> {
                (**self).precheck(call).await
            }

            async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
                (**self).intent(call).await
            }

            async fn footprint(&self, call: &Call) -> Footprint {
                (**self).footprint(call).await
            }

            fn describe(&self, args: &Value) -> CallDescription {
                (**self).describe(args)
            }

            async fn preview(&self, call: &Call) -> Option<String> {
                (**self).preview(call).await
            }

            fn built_in_since(&self) -> Option<Release> {
                (**self).built_in_since()
            }
        }
    };
}

forward_tool!(Box<dyn Tool>);
forward_tool!(Arc<dyn Tool>);
