//! Asking a local server for the window that it really gives a model.
//!
//! Each has its own way. Its own routes lie beside `/v1`, hence the `..` in them.

use crate::conventions::fetch;
use crate::field::{list, text};
use minidsh_llm_api::{ErrorKind, ModelError};
use minidsh_llm_http::Endpoint;
use serde_json::{Value, json};

/// What Ollama gives unless it is told otherwise, on a machine with little memory.
const OLLAMA_SMALLEST_WINDOW: u64 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LocalServer {
    LlamaCpp,
    Ollama,
    Vllm,
}

impl LocalServer {
    pub(crate) async fn window(self, endpoint: &Endpoint, model: &str) -> Result<u64, ModelError> {
        let window = match self {
            LocalServer::LlamaCpp => of_llama_cpp(endpoint, model).await?,
            LocalServer::Ollama => Some(of_ollama(endpoint, model).await?),
            LocalServer::Vllm => of_vllm(endpoint, model).await?,
        };
        let unknown = || ModelError::new(ErrorKind::Other, "the server's answer names no window");
        window.ok_or_else(unknown)
    }
}

/// This is the window of one slot. Only a server with several models heeds the query.
async fn of_llama_cpp(endpoint: &Endpoint, model: &str) -> Result<Option<u64>, ModelError> {
    let properties = fetch(endpoint, &format!("../props?model={model}"), None).await?;
    Ok(size(&properties["default_generation_settings"]["n_ctx"]))
}

async fn of_vllm(endpoint: &Endpoint, model: &str) -> Result<Option<u64>, ModelError> {
    let listed = fetch(endpoint, "models", None).await?;
    let models = list(&listed["data"]);
    // An adapter, such as a LoRA, has no figure of its own, and the base model comes first.
    let named = models.iter().filter(|entry| entry["id"] == model);
    Ok(named.chain(models).find_map(|entry| size(&entry["max_model_len"])))
}

/// Ollama settles the window as it loads a model, by its settings and by the free memory. The
/// `context_length` of `/api/show` is only what the model could take.
async fn of_ollama(endpoint: &Endpoint, model: &str) -> Result<u64, ModelError> {
    if let Some(window) = of_loaded_model(endpoint, model).await? {
        return Ok(window);
    }
    // A request with no prompt only loads the model, which the first step would wait for anyway.
    let load = json!({"model": model, "stream": false});
    fetch(endpoint, "../api/generate", Some(load)).await?;
    Ok(of_loaded_model(endpoint, model).await?.unwrap_or(OLLAMA_SMALLEST_WINDOW))
}

async fn of_loaded_model(endpoint: &Endpoint, model: &str) -> Result<Option<u64>, ModelError> {
    let without_default_tag = |name: &str| name.trim_end_matches(":latest").to_lowercase();
    let loaded = fetch(endpoint, "../api/ps", None).await?;
    let entry = list(&loaded["models"])
        .iter()
        .find(|entry| without_default_tag(text(&entry["name"])) == without_default_tag(model));
    Ok(entry.and_then(|entry| size(&entry["context_length"])))
}

fn size(field: &Value) -> Option<u64> {
    field.as_u64().filter(|tokens| *tokens > 0)
}
