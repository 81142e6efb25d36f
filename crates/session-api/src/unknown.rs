//! Records that a later release wrote.

use serde::Serialize;
use serde_json::{Map, Value};

/// An event of a type that this release does not know, or with a value that it does not know.
///
/// It can be read and copied. Unless it says `"ignorable": true`, the session cannot go on past it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct Unknown {
    /// Its `type`.
    #[serde(skip)]
    pub kind: String,
    /// All its fields but `seq`, `time` and `type`.
    pub fields: Map<String, Value>,
}

impl Unknown {
    pub(crate) fn parse(kind: &str, json: &str) -> serde_json::Result<Self> {
        let mut fields: Map<String, Value> = serde_json::from_str(json)?;
        fields.retain(|key, _| !matches!(key.as_str(), "seq" | "time" | "type"));
        Ok(Unknown { kind: kind.into(), fields })
    }

    /// Whether its writer says that a reader may pass over it.
    pub(crate) fn is_ignorable(&self) -> bool {
        self.fields.get("ignorable") == Some(&Value::Bool(true))
    }
}
