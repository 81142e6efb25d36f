//! Fitting a JSON Schema to what Anthropic's structured output accepts.

use crate::field::text;
use serde_json::{Map, Value};

/// The keywords that are accepted with any value.
const PLAIN_KEYWORDS: &[&str] =
    &["type", "required", "enum", "const", "description", "title", "$ref"];
/// The values of `format` that are accepted.
const FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// Closes every object, and moves the constraints that are refused into the description, where the
/// model can still read them.
pub(crate) fn for_output(schema: &Value) -> Value {
    let Value::Object(keywords) = schema else {
        return schema.clone();
    };
    let is_reference = keywords.contains_key("$ref");
    let mut fitted = Map::new();
    let mut refused = Map::new();

    for (keyword, value) in keywords {
        // A reference stands alone, except for such keywords as `$defs`.
        if is_reference && !keyword.starts_with('$') {
            continue;
        }
        // The first is set below, and the second constrains nothing.
        if keyword == "additionalProperties" || keyword == "$schema" {
            continue;
        }
        match fit_value(keyword, value) {
            // `oneOf` is refused, and `anyOf` allows all that it does.
            Some(value) if keyword == "oneOf" => fitted.insert("anyOf".to_owned(), value),
            Some(value) => fitted.insert(keyword.clone(), value),
            None => refused.insert(keyword.clone(), value.clone()),
        };
    }

    if keywords.contains_key("properties") || schema["type"] == "object" {
        fitted.insert("additionalProperties".to_owned(), false.into());
    }
    if !refused.is_empty() {
        let description = format!("{} {}", text(&schema["description"]), Value::from(refused));
        fitted.insert("description".to_owned(), description.trim().into());
    }
    fitted.into()
}

/// A keyword's value with the schemas in it fitted, or `None` if the keyword is refused.
fn fit_value(keyword: &str, value: &Value) -> Option<Value> {
    match (keyword, value) {
        ("properties" | "$defs" | "definitions", Value::Object(named)) => {
            Some(named.iter().map(|(name, schema)| (name.clone(), for_output(schema))).collect())
        }
        ("anyOf" | "oneOf" | "allOf", Value::Array(schemas)) => {
            Some(schemas.iter().map(for_output).collect())
        }
        ("items", _) => Some(for_output(value)),
        ("format", _) if FORMATS.contains(&text(value)) => Some(value.clone()),
        _ if PLAIN_KEYWORDS.contains(&keyword) => Some(value.clone()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[track_caller]
    fn check(schema: Value, expected: Value) {
        assert_eq!(for_output(&schema), expected);
    }

    #[test]
    fn objects_are_closed_at_every_depth() {
        let open = json!({"type": "object", "additionalProperties": true});
        let closed = json!({"type": "object", "additionalProperties": false});
        check(json!({"$schema": "x", "items": open}), json!({"items": closed}));
        check(json!({"allOf": [open]}), json!({"allOf": [closed]}));
        check(json!({"oneOf": [open, true]}), json!({"anyOf": [closed, true]}));
        check(
            json!({"properties": {"a": open}, "required": ["a"]}),
            json!({"properties": {"a": closed}, "required": ["a"], "additionalProperties": false}),
        );
    }

    #[test]
    fn a_refused_constraint_moves_into_the_description() {
        check(
            json!({"type": "integer", "description": "An age.", "minimum": 0}),
            json!({"type": "integer", "description": r#"An age. {"minimum":0}"#}),
        );
        check(json!({"format": "uint8"}), json!({"description": r#"{"format":"uint8"}"#}));
        check(json!({"format": "date"}), json!({"format": "date"}));
    }

    #[test]
    fn a_reference_keeps_only_its_definitions() {
        check(
            json!({"$ref": "#/$defs/a", "title": "A", "$defs": {"a": {"$schema": "x"}}}),
            json!({"$ref": "#/$defs/a", "$defs": {"a": {}}}),
        );
    }
}
