//! A tool as the model sees it, and the model's call of one.

use crate::json_size;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How deep a call's arguments may nest. A record adds levels of its own, and must still be within
/// what a JSON parser reads back.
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
    /// In a fresh reply, the arguments as they came, if a plugin has mended them since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mended_from: Option<Box<str>>,
}

impl ToolCall {
    /// A call. Arguments that are not an object, or nest deeper than 64, count as broken.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        if !arguments.is_object() || !nests_within(&arguments, MAX_DEPTH) {
            return Self::broken(id, name, arguments.to_string());
        }
        ToolCall {
            id: id.into(),
            name: name.into(),
            arguments,
            provider_id: None,
            raw_arguments: None,
            mended_from: None,
        }
    }

    /// A call whose arguments came as JSON text. No text at all, or `null`, means no arguments.
    ///
    /// Text that is not JSON, or has [too many values](json_size), gives a [broken](Self::broken) call.
    pub fn parse(id: impl Into<String>, name: impl Into<String>, arguments: &str) -> Self {
        if matches!(arguments.trim(), "" | "null") {
            return Self::new(id, name, Map::new().into());
        }
        if !json_size::fits(arguments) {
            return Self::broken(id, name, arguments);
        }
        match serde_json::from_str(arguments) {
            Ok(arguments) => Self::new(id, name, arguments),
            Err(_) => Self::broken(id, name, arguments),
        }
    }

    /// A call whose arguments cannot be used. It is kept so that the model can be told why.
    pub fn broken(id: impl Into<String>, name: impl Into<String>, raw: impl Into<String>) -> Self {
        let without_arguments = Self::new(id, name, Map::new().into());
        ToolCall { raw_arguments: Some(raw.into()), ..without_arguments }
    }
}

/// Whether `value` has at most `depth` levels of arrays and objects.
fn nests_within(value: &Value, depth: usize) -> bool {
    let fits_below = |inner| nests_within(inner, depth - 1);
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(fits_below),
        Value::Object(fields) => depth > 0 && fields.values().all(fits_below),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_an_object_or_nothing_is_usable_as_arguments() {
        let cases = [
            (r#"{"a": 1}"#, json!({"a": 1}), None),
            ("", json!({}), None),
            (" null\n", json!({}), None),
            (r#"{"a": "#, json!({}), Some(r#"{"a": "#)),
            ("[1, 2]", json!({}), Some("[1,2]")),
            ("7", json!({}), Some("7")),
        ];
        for (text, arguments, raw) in cases {
            let call = ToolCall::parse("id", "tool", text);
            assert_eq!(call.arguments, arguments, "the arguments of {text:?}");
            assert_eq!(call.raw_arguments.as_deref(), raw, "the raw arguments of {text:?}");
        }
    }

    #[test]
    fn arguments_may_nest_64_deep_and_no_deeper() {
        for (depth, is_broken) in [(64, false), (65, true)] {
            let mut arrays = json!(1);
            let mut objects = json!(1);
            for _ in 1..depth {
                arrays = json!([arrays]);
                objects = json!({"a": objects});
            }
            for (name, inner) in [("arrays", arrays), ("objects", objects)] {
                let call = ToolCall::new("id", "tool", json!({"a": inner}));
                assert_eq!(call.raw_arguments.is_some(), is_broken, "{name}, {depth} deep");
            }
        }
    }
}
