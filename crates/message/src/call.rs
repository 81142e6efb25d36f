//! A tool as the model sees it, and the model's call of one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How deep a call's arguments may nest.
const MAX_DEPTH: usize = 64;

/// What the model is told about a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// Providers accept 1 to 64 of `A-Z`, `a-z`, `0-9`, `_` and `-`.
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// A JSON Schema for its arguments, which are an object.
    pub parameters: Value,
}

impl ToolSpec {
    /// Describes a tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        ToolSpec { name: name.into(), description: description.into(), parameters }
    }
}

/// The model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// In a fresh reply, the provider's id. In a session, one that is unique there.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// A JSON object; `{}` when the arguments were broken.
    pub arguments: Value,
    /// In a session, the id that the provider gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    /// The arguments as they came, when they were broken. Such a call is never run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw_arguments: Option<String>,
}

impl ToolCall {
    /// A call. Arguments that are not an object, or nest deeper than 64, count as broken.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        if !arguments.is_object() || !nests_within(&arguments, MAX_DEPTH) {
            return Self::broken(id, name, arguments.to_string());
        }
        let (id, name) = (id.into(), name.into());
        ToolCall { id, name, arguments, provider_id: None, raw_arguments: None }
    }

    /// A call whose arguments came as JSON text. No text at all, or `null`, means no arguments.
    pub fn parse(id: impl Into<String>, name: impl Into<String>, arguments: &str) -> Self {
        if matches!(arguments.trim(), "" | "null") {
            return Self::new(id, name, Map::new().into());
        }
        match serde_json::from_str(arguments) {
            Ok(arguments) => Self::new(id, name, arguments),
            Err(_) => Self::broken(id, name, arguments),
        }
    }

    /// A call whose arguments cannot be used.
    pub fn broken(id: impl Into<String>, name: impl Into<String>, raw: impl Into<String>) -> Self {
        ToolCall { raw_arguments: Some(raw.into()), ..Self::new(id, name, Map::new().into()) }
    }
}

fn nests_within(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(|v| nests_within(v, depth - 1)),
        Value::Object(map) => depth > 0 && map.values().all(|v| nests_within(v, depth - 1)),
        _ => true,
    }
}
