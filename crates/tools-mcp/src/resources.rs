//! A server's resources, as one tool that lists and reads them.

use crate::output::tool_output;
use crate::problem::plain_message;
use crate::server::Server;
use async_trait::async_trait;
use minidsh_message::media::ImageScaler;
use minidsh_message::{Release, ToolSpec};
use minidsh_tools_api::{Alias, BoxError, Call, Effect, Intent, Tool, ToolOutput, translate_names};
use rmcp::model::{PaginatedRequestParams, ReadResourceRequestParams};
use rmcp::service::ServiceError;
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Resources {
    server: Arc<Server>,
    spec: Arc<ToolSpec>,
}

impl Resources {
    pub(crate) fn new(server: &Arc<Server>, name: &str) -> Self {
        let description =
            format!("Lists the resources of {}, or reads the one at `uri`.", server.name);
        let properties = json!({"uri": {"type": "string"}, "cursor": {"type": "string"}});
        let spec =
            ToolSpec::new(name, description, json!({"type": "object", "properties": properties}));
        Resources { server: server.clone(), spec: Arc::new(spec) }
    }

    fn explain(&self, error: ServiceError) -> String {
        self.server.advice_on_refusal(&error).unwrap_or_else(|| plain_message(error))
    }
}

#[async_trait]
impl Tool for Resources {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate_names(args, &self.spec, &[Alias::new("url", "uri")])
    }

    /// A resource may be any file that the server can read, so it takes trust to read one unasked.
    fn effect(&self) -> Effect {
        if self.server.config.trusted { Effect::Read } else { Effect::Idempotent }
    }

    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(if self.server.config.trusted { Intent::Read("".into()) } else { Intent::Other })
    }

    fn timeout(&self) -> Option<Duration> {
        Some(self.server.config.call_timeout())
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::SECOND)
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let peer = self.server.peer().await?;
        let text_of = |name: &str| {
            call.args()[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
        };
        let Some(uri) = text_of("uri") else {
            let listed = list(&peer, text_of("cursor")).await;
            return Ok(ToolOutput::ok(listed.map_err(|error| self.explain(error))?));
        };
        let read = peer
            .read_resource(ReadResourceRequestParams::new(uri))
            .await
            .map_err(|error| self.explain(error))?;
        let content: Vec<Value> = read
            .contents
            .iter()
            .map(|each| json!({"type": "resource", "resource": each}))
            .collect();
        let scaler = call.context().get::<dyn ImageScaler>().ok();
        let result = json!({"content": content});
        Ok(tokio::task::spawn_blocking(move || tool_output(&result, scaler.as_deref())).await?)
    }
}

/// One page, with the templates after the last.
async fn list(peer: &Peer<RoleClient>, cursor: Option<String>) -> Result<String, ServiceError> {
    let page =
        peer.list_resources(Some(PaginatedRequestParams::default().with_cursor(cursor))).await?;
    let mut lines: Vec<String> =
        page.resources.iter().map(|resource| line_of(&json!(resource))).collect();
    match page.next_cursor {
        Some(cursor) => lines.push(format!("[There are more; go on with cursor={cursor:?}]")),
        // Many a server has none, and answers the question with an error.
        None => {
            if let Ok(page) = peer.list_resource_templates(None).await {
                for template in &page.resource_templates {
                    lines.push(line_of(&json!(template)));
                }
            }
        }
    }
    Ok(if lines.is_empty() { "It has no resources.".into() } else { lines.join("\n") })
}

fn line_of(resource: &Value) -> String {
    let fields =
        ["uri", "uriTemplate", "name", "description"].map(|field| resource[field].as_str());
    fields.into_iter().flatten().collect::<Vec<_>>().join("  ")
}
