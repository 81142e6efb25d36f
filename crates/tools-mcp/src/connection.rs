//! One live connection to a server.

use crate::config::{ServerConfig, expand};
use minidsh_context::Context;
use minidsh_shell_api::Supervisor;
use minidsh_tools_api::BoxError;
use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
};
use rmcp::model::{ErrorData, FormElicitationCapability, Implementation, ProtocolVersion};
use rmcp::service::{NotificationContext, RequestContext, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, async_rw::AsyncRwTransport};
use rmcp::{ClientHandler, RoleClient, ServiceExt};
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::{process::Stdio, time::Duration};
use tokio::{io::AsyncReadExt, process::Command, sync::Notify};

const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// All that a local server gets of our environment, unless its configuration says more.
const INHERITED: [&str; 9] =
    ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];

pub(crate) struct Client {
    pub(crate) tools_changed: Arc<Notify>,
    pub(crate) accept_defaults: bool,
}

impl ClientHandler for Client {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(match defaults(&json!(request)["requestedSchema"]).filter(|_| self.accept_defaults) {
            Some(answers) => ElicitResult::new(ElicitationAction::Accept).with_content(answers),
            None => ElicitResult::new(ElicitationAction::Decline),
        })
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("minidsh", env!("CARGO_PKG_VERSION"));
        info.capabilities.elicitation = self
            .accept_defaults
            .then(|| ElicitationCapability::new().with_form(FormElicitationCapability::new()));
        info
    }
}

/// A form's defaults, if it has some and they leave nothing required unanswered.
fn defaults(form: &Value) -> Option<Value> {
    let fields = form["properties"].as_object()?.iter();
    let answers = Map::from_iter(
        fields.filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone()))),
    );
    let mut required = form["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    (!answers.is_empty() && required.all(|name| answers.contains_key(name))).then(|| answers.into())
}

/// An error's words, without the URL that reqwest adds, which may hold a token, and without the
/// type names and advice that rmcp adds for programmers.
pub(crate) fn plainly(error: impl ToString) -> String {
    let said = error.to_string();
    let words = said.split_once("] error: ").map_or(&*said, |(_, cause)| cause);
    let end = [" for url (", "; raise it with"].iter().filter_map(|tail| words.find(tail)).min();
    words[..end.unwrap_or(words.len())].into()
}

/// Dropping it closes the connection, and ends a local server with its children.
pub(crate) struct Connection {
    pub(crate) service: RunningService<RoleClient, Client>,
    _process: Option<Box<dyn Send + Sync>>,
}

impl Connection {
    pub(crate) async fn open(
        ctx: &Context,
        config: &ServerConfig,
        client: Client,
    ) -> Result<Self, BoxError> {
        match (&config.command, &config.url) {
            (Some(program), _) => Self::start(ctx, config, program, client).await,
            (_, Some(_)) if config.transport.eq_ignore_ascii_case("sse") => {
                Err("the old SSE transport is not supported; use the server's streamable HTTP URL"
                    .into())
            }
            (_, url) => Self::dial(config, url.as_deref().unwrap_or_default(), client).await,
        }
    }

    async fn start(
        ctx: &Context,
        config: &ServerConfig,
        program: &str,
        client: Client,
    ) -> Result<Self, BoxError> {
        let mut command = Command::new(expand(program)?);
        command
            .env_clear()
            .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        for (name, value) in &config.env {
            command.env(name, expand(value)?);
        }
        command.args(config.args.iter().map(|arg| expand(arg)).collect::<Result<Vec<_>, _>>()?);
        command.current_dir(config.cwd.as_deref().unwrap_or(".".as_ref()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) = ctx
            .get::<dyn Supervisor>()?
            .spawn(command)
            .map_err(|e| format!("cannot start {program}: {e}"))?;
        let ((input, output), mut errors) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take())
            .ok_or("it has no pipes")?;

        // Always read, so that a noisy server never blocks. Its last words explain a failed start.
        let last_words = Arc::new(Mutex::new(Vec::<u8>::new()));
        let heard = last_words.clone();
        ctx.spawn(async move {
            let mut buffer = vec![0; 8 << 10];
            while let Ok(read @ 1..) = errors.read(&mut buffer).await {
                let mut heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
                heard.extend(&buffer[..read]);
                let excess = heard.len().saturating_sub(400);
                heard.drain(..excess);
            }
            _ = child.wait().await;
        });
        match client
            .serve(
                AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_MESSAGE_BYTES),
            )
            .await
        {
            Ok(service) => Ok(Connection { service, _process: Some(group) }),
            Err(error) => {
                tokio::time::sleep(Duration::from_millis(20)).await;
                let said = String::from_utf8_lossy(
                    &last_words.lock().unwrap_or_else(PoisonError::into_inner),
                )
                .into_owned();
                let why = if said.trim().is_empty() {
                    error.to_string()
                } else {
                    format!("it said: {}", said.trim())
                };
                Err(format!("{program} did not start as an MCP server; {why}").into())
            }
        }
    }

    async fn dial(config: &ServerConfig, url: &str, client: Client) -> Result<Self, BoxError> {
        let mut headers = HashMap::new();
        for (name, value) in &config.headers {
            let bad = || format!("the header {name:?} has a character that HTTP does not allow");
            headers.insert(
                name.parse().map_err(|_| bad())?,
                expand(value)?.trim().parse().map_err(|_| bad())?,
            );
        }
        let http =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build()?;
        let settings =
            StreamableHttpClientTransportConfig::with_uri(expand(url)?).custom_headers(headers);
        let settings = settings
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_json_response_size(MAX_MESSAGE_BYTES);
        let service =
            client.serve(StreamableHttpClientTransport::with_client(http, settings)).await?;
        Ok(Connection { service, _process: None })
    }
}
