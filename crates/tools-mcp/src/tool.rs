//! One tool of a server, as a tool of ours.

use crate::output::tool_output;
use crate::problem::plain_message;
use crate::schema;
use crate::server::{ListedTool, Server};
use async_trait::async_trait;
use minidsh_message::ToolSpec;
use minidsh_message::media::ImageScaler;
use minidsh_tools_api::{
    BoxError, Call, Effect, ExecutionMode, Intent, Tool, ToolOutcome, ToolOutput,
};
use rmcp::model::{CallToolRequestParams, ErrorData};
use rmcp::service::ServiceError;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

const MAX_SPEC_KIB: usize = 64;
/// rmcp words these as errors from the server, but makes them itself, after the call was sent.
const SESSION_LOST_MESSAGES: [&str; 2] =
    ["Session expired (HTTP 404)", "streamable HTTP session was re-initialized"];

pub(crate) struct McpTool {
    server: Arc<Server>,
    /// The name that the server knows it by.
    remote_name: String,
    spec: Arc<ToolSpec>,
    effect: Effect,
}

impl McpTool {
    /// The tool that is offered as `name`, or why `listed` cannot be offered.
    pub(crate) fn new(
        server: &Arc<Server>,
        name: &str,
        listed: &ListedTool,
    ) -> Result<Self, String> {
        let description = listed.description.as_deref().unwrap_or_default();
        let schema = schema::for_providers(json!(listed.input_schema))?;
        let spec_bytes = description.len() + schema.to_string().len();
        if spec_bytes > MAX_SPEC_KIB * 1024 {
            return Err(format!("its description and schema are larger than {MAX_SPEC_KIB} KiB"));
        }
        // A tool that only reads needs no approval, so not every server may claim that.
        let effect = if server.config.trusted { claimed_effect(listed) } else { Effect::Once };
        Ok(McpTool {
            server: server.clone(),
            remote_name: listed.name.to_string(),
            spec: Arc::new(ToolSpec::new(name, description, schema)),
            effect,
        })
    }

    async fn send(&self, call: &Call) -> Result<ToolOutput, BoxError> {
        let peer = match self.server.peer().await {
            Ok(peer) => peer,
            Err(error) => {
                let server = &self.server.name;
                return Err(format!("Not run: the MCP server {server} is down: {error}").into());
            }
        };
        let mut request = CallToolRequestParams::new(self.remote_name.clone());
        request.arguments = call.args().as_object().cloned();
        match peer.call_tool(request).await {
            Ok(result) => {
                let result = serde_json::to_value(result)?;
                let scaler = call.context().get::<dyn ImageScaler>().ok();
                Ok(tokio::task::spawn_blocking(move || tool_output(&result, scaler.as_deref()))
                    .await?)
            }
            Err(ServiceError::McpError(error)) if is_from_the_server(&error) => {
                Err(error.message.into())
            }
            Err(error) => match self.server.advice_on_refusal(&error) {
                Some(advice) => Err(format!(
                    "Not run: the MCP server {} refused. For the user: {advice}",
                    self.server.name
                )
                .into()),
                None => self.unanswered(error),
            },
        }
    }

    /// What comes of a call that was sent and got no answer, and so may have run.
    fn unanswered(&self, error: ServiceError) -> Result<ToolOutput, BoxError> {
        let server = &self.server.name;
        let cause = plain_message(error);
        if self.effect != Effect::Once {
            // Trying again does no harm, so to the model this is an error like any other.
            return Err(format!("The MCP server {server} failed: {cause}").into());
        }
        let text =
            format!("Outcome unknown: the MCP server {server} failed during the call: {cause}");
        Ok(ToolOutput::new(ToolOutcome::Unknown, text))
    }
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn execution_mode(&self) -> ExecutionMode {
        if self.effect == Effect::Read { ExecutionMode::Parallel } else { ExecutionMode::Exclusive }
    }

    fn timeout(&self) -> Option<Duration> {
        Some(self.server.config.call_timeout())
    }

    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        if self.effect == Effect::Read {
            // The empty path is every resource, since we cannot know what it reads.
            return Ok(Intent::Read("".into()));
        }
        Ok(Intent::Other)
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        // Dropping the request tells the server that it is cancelled.
        tokio::select! {
            answer = self.send(&call) => answer,
            () = call.cancelled() => Err("The server was told to stop.".into()),
        }
    }
}

/// The effect that the server's hints claim for a tool.
fn claimed_effect(listed: &ListedTool) -> Effect {
    match &listed.annotations {
        Some(hints) if hints.read_only_hint == Some(true) => Effect::Read,
        Some(hints) if hints.idempotent_hint == Some(true) => Effect::Idempotent,
        _ => Effect::Once,
    }
}

fn is_from_the_server(error: &ErrorData) -> bool {
    !SESSION_LOST_MESSAGES.iter().any(|lost| error.message.contains(lost))
}
