//! Reading a field of a server's JSON. One that is missing, null or of another type reads as empty.

use serde_json::Value;

pub(crate) fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

pub(crate) fn count(field: &Value) -> u64 {
    field.as_u64().unwrap_or(0)
}

pub(crate) fn list(field: &Value) -> &[Value] {
    match field {
        Value::Array(items) => items,
        _ => &[],
    }
}
