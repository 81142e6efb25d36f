//! The form that the specs of all five tools share.

use minidsh_message::ToolSpec;
use serde_json::{Value, json};
use std::sync::Arc;

/// The spec of a tool whose arguments are an object with these `properties`.
pub(crate) fn object_spec(
    name: &str,
    description: &str,
    properties: Value,
    required: &[&str],
) -> Arc<ToolSpec> {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    Arc::new(ToolSpec::new(name, description, parameters))
}
