//! Fitting a JSON Schema to what structured output accepts.

use serde_json::{Map, Value};

const FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// Closes every object, and moves the constraints that are refused into the description.
pub(crate) fn for_output(schema: &Value) -> Value {
    let Value::Object(fields) = schema else { return schema.clone() };
    let (mut fitted, mut moved) = (Map::new(), Map::new());
    let referring = fields.contains_key("$ref");
    for (key, value) in fields.iter().filter(|(key, _)| !referring || key.starts_with('$')) {
        let (key, value) = match (key.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => (
                key.as_str(),
                named.iter().map(|(name, inner)| (name.clone(), for_output(inner))).collect(),
            ),
            ("anyOf" | "oneOf", Value::Array(options)) => {
                ("anyOf", options.iter().map(for_output).collect())
            }
            ("allOf", Value::Array(all)) => ("allOf", all.iter().map(for_output).collect()),
            ("items", _) => ("items", for_output(value)),
            ("format", Value::String(format)) if FORMATS.contains(&format.as_str()) => {
                ("format", value.clone())
            }
            (
                kept @ ("type" | "required" | "enum" | "const" | "description" | "title" | "$ref"),
                _,
            ) => (kept, value.clone()),
            ("additionalProperties" | "$schema", _) => continue,
            _ => {
                moved.insert(key.clone(), value.clone());
                continue;
            }
        };
        fitted.insert(key.into(), value);
    }
    if fields.contains_key("properties") || schema["type"] == "object" {
        fitted.insert("additionalProperties".into(), false.into());
    }
    if !moved.is_empty() {
        let description = format!("{} {}", crate::text(&schema["description"]), Value::from(moved));
        fitted.insert("description".into(), description.trim().into());
    }
    fitted.into()
}
