//! Reading a field of a server's JSON.

use serde_json::Value;

/// A field that is missing, null or of another type reads as empty.
pub(crate) fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}
