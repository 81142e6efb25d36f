//! What a tool is.

use crate::{Call, CallDescription, Effect, ExecutionMode, Footprint, Intent, ToolOutput};
use async_trait::async_trait;
use minidsh_message::ToolSpec;
use serde_json::Value;
use std::{sync::Arc, time::Duration};

/// Any error, or a string. When a tool returns one, the model sees its text.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Something that a model can do. Every default is the cautious one.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// What the model is told. This is asked in every step, so keep the value.
    fn spec(&self) -> Arc<ToolSpec>;

    /// Runs the call, whose arguments have passed the schema check.
    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError>;

    /// Whether it may run beside other calls.
    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Exclusive
    }

    /// Whether it may run again after a crash.
    fn effect(&self) -> Effect {
        Effect::Once
    }

    /// How long a call may take.
    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// What the call would do, for guards. An error here is the call's result.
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
    /// [guess](CallDescription::guess).
    ///
    /// It must be cheap and depend on `args` alone, since it is also asked about calls that are
    /// read from a log. The arguments have passed no check, and may be any JSON value.
    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::guess(args)
    }

    /// What to show a person who is asked to approve the call, such as a diff.
    async fn preview(&self, _call: &Call) -> Option<String> {
        None
    }
}
