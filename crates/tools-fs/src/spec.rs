//! The form that the specs of all five tools share.

use minidsh_message::ToolSpec;
use minidsh_tools_api::{Alias, translate_names};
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

/// Those that all five tools take.
const COMMON_ALIASES: [Alias; 9] = [
    Alias::new("file_path", "path"),
    Alias::new("filePath", "path"),
    Alias::new("absolute_path", "path"),
    Alias::new("target_file", "path"),
    Alias::new("filename", "path"),
    Alias::new("dir_path", "path"),
    Alias::new("directory", "path"),
    Alias::remark("description"),
    Alias::remark("explanation"),
];

/// `args` under the names of `spec`, given the aliases that only its tool has.
pub(crate) fn translate(
    args: &Value,
    spec: &ToolSpec,
    aliases: &[Alias],
) -> Result<Option<Value>, String> {
    translate_names(args, spec, &[&COMMON_ALIASES, aliases].concat())
}
