//! An adapter whose key a command prints. Such keys expire, often within the hour.

use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh::llm_api::{ChunkStream, ErrorKind, Inquiry, LlmAdapter, ModelError, Request};
use minidsh::providers::{Endpoint, Provider};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use tokio::process::Command;
use tokio::sync::Mutex;

const TIMEOUT: Duration = Duration::from_secs(60);

/// Runs the command for the first request, and again when the provider refuses the key.
#[derive(Clone)]
pub(crate) struct KeyedByCommand {
    provider: Provider,
    endpoint: Endpoint,
    line: String,
    keyed: Arc<Mutex<Option<Arc<dyn LlmAdapter>>>>,
}

impl KeyedByCommand {
    pub(crate) fn new(provider: Provider, endpoint: Endpoint, line: String) -> Self {
        KeyedByCommand { provider, endpoint, line, keyed: Arc::default() }
    }

    /// An adapter with a key, which is not the `refused` one. Of requests that were refused together,
    /// only the first runs the command.
    async fn adapter(
        &self,
        refused: Option<&Arc<dyn LlmAdapter>>,
    ) -> Result<Arc<dyn LlmAdapter>, ModelError> {
        let mut keyed = self.keyed.lock().await;
        if let Some(adapter) = &*keyed
            && !refused.is_some_and(|refused| Arc::ptr_eq(refused, adapter))
        {
            return Ok(adapter.clone());
        }
        let key = run(&self.line).await.map_err(|why| {
            let why = format!("the key-command of {} {why}", self.provider.name());
            ModelError::new(ErrorKind::Other, why)
        })?;
        let adapter = self.provider.adapter(self.endpoint.clone().with_key(&key));
        Ok(keyed.insert(adapter).clone())
    }

    async fn send(self, request: Request) -> Result<ChunkStream, ModelError> {
        let adapter = self.adapter(None).await?;
        let mut chunks = adapter.stream(request.clone());
        match chunks.next().await {
            Some(Err(error)) if error.kind == ErrorKind::Authentication => {
                Ok(self.adapter(Some(&adapter)).await?.stream(request))
            }
            first => Ok(stream::iter(first).chain(chunks).boxed()),
        }
    }
}

impl LlmAdapter for KeyedByCommand {
    fn stream(&self, request: Request) -> ChunkStream {
        stream::once(self.clone().send(request)).try_flatten().boxed()
    }

    fn offered_models(&self) -> Inquiry<Vec<String>> {
        let this = self.clone();
        Box::pin(async move { this.adapter(None).await?.offered_models().await })
    }
}

/// What `line` prints. The error goes on from the command's name, and never holds what was printed.
async fn run(line: &str) -> Result<String, String> {
    let mut command = Command::new("sh");
    command.args(["-c", line]).stdin(Stdio::null()).kill_on_drop(true);
    // It runs outside the sandbox, so it must not find its programs or settings in the workspace.
    command.current_dir("/");
    let Ok(finished) = tokio::time::timeout(TIMEOUT, command.output()).await else {
        return Err(format!("took more than {} s", TIMEOUT.as_secs()));
    };
    let output = finished.map_err(|error| format!("cannot be run: {error}"))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        let last_error = errors.trim().lines().last().unwrap_or_default();
        return Err(format!("failed ({}): {last_error}", output.status));
    }
    match String::from_utf8_lossy(&output.stdout).trim() {
        key if key.lines().count() == 1 => Ok(key.to_owned()),
        _ => Err("must print the key, on one line".to_owned()),
    }
}
