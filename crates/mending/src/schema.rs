//! Giving each value the type that its schema asks for.

use crate::loose_json;
use serde_json::{Map, Value};

/// How many schemas are followed for one value. References may go round in a circle.
const MAX_ALTERNATIVES: usize = 64;

/// `arguments` with the types that `schema` asks for. None if there is nothing to change.
pub(crate) fn fit(arguments: &Value, schema: &Value) -> Option<Value> {
    Fitter { root: schema }.fit(arguments, schema)
}

struct Fitter<'a> {
    /// The tool's whole schema, which references point into.
    root: &'a Value,
}

impl<'a> Fitter<'a> {
    fn fit(&self, value: &Value, schema: &'a Value) -> Option<Value> {
        let alternatives = self.alternatives(schema)?;
        if allows(&alternatives, value) {
            return self.fit_inside(value, &alternatives);
        }
        let converted =
            other_reading(value).filter(|converted| allows(&alternatives, converted))?;
        Some(self.fit_inside(&converted, &alternatives).unwrap_or(converted))
    }

    fn fit_inside(&self, value: &Value, alternatives: &[&'a Value]) -> Option<Value> {
        let mut fitting = alternatives.iter().filter(|schema| allows(&[schema], value));
        let schema = fitting.next()?;
        // Of several kinds of object, it is not plain which was meant.
        if fitting.next().is_some() {
            return None;
        }
        match value {
            Value::Object(fields) => self.fit_fields(fields, schema).map(Value::Object),
            Value::Array(items) => self.fit_items(items, &schema["items"]).map(Value::Array),
            _ => None,
        }
    }

    fn fit_fields(
        &self,
        fields: &Map<String, Value>,
        schema: &'a Value,
    ) -> Option<Map<String, Value>> {
        // Copied only at the first change, since most calls need none.
        let mut fitted = None;
        for (name, value) in fields {
            let Some(property) = schema["properties"].get(name) else { continue };
            if value.is_null() && !is_required(schema, name) && self.refuses(property, value) {
                fitted.get_or_insert_with(|| fields.clone()).shift_remove(name);
            } else if let Some(value) = self.fit(value, property) {
                fitted.get_or_insert_with(|| fields.clone()).insert(name.clone(), value);
            }
        }
        fitted
    }

    fn fit_items(&self, items: &[Value], schema: &'a Value) -> Option<Vec<Value>> {
        let mut fitted = None;
        for (index, item) in items.iter().enumerate() {
            if let Some(item) = self.fit(item, schema) {
                fitted.get_or_insert_with(|| items.to_vec())[index] = item;
            }
        }
        fitted
    }

    fn refuses(&self, schema: &'a Value, value: &Value) -> bool {
        self.alternatives(schema).is_some_and(|alternatives| !allows(&alternatives, value))
    }

    /// The schemas with a `type` that `schema` stands for. None if it may allow any type.
    fn alternatives(&self, schema: &'a Value) -> Option<Vec<&'a Value>> {
        let mut typed = Vec::new();
        let mut unvisited = vec![schema];
        for _ in 0..MAX_ALTERNATIVES {
            let Some(schema) = unvisited.pop() else { return Some(typed) };
            if schema.get("type").is_some() {
                typed.push(schema);
            } else if let Some(reference) = schema["$ref"].as_str() {
                unvisited.push(self.root.pointer(reference.strip_prefix('#')?)?);
            } else {
                unvisited.extend(schema["anyOf"].as_array().or(schema["oneOf"].as_array())?);
            }
        }
        None
    }
}

/// What else `value` could plainly mean.
fn other_reading(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) => match text.trim() {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            text => loose_json::value(text).filter(|read| !read.is_null()),
        },
        // The text is most likely a file's.
        Value::Object(_) => Some(format!("{value:#}").into()),
        // A list for a command line might be its words or its lines, and a number for a path is a slip.
        _ => None,
    }
}

fn allows(alternatives: &[&Value], value: &Value) -> bool {
    alternatives.iter().any(|schema| match &schema["type"] {
        Value::Array(names) => names.iter().any(|name| has_type(value, name)),
        name => has_type(value, name),
    })
}

fn has_type(value: &Value, name: &Value) -> bool {
    match name.as_str() {
        Some("string") => value.is_string(),
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("number") => value.is_number(),
        Some("boolean") => value.is_boolean(),
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("null") => value.is_null(),
        _ => true,
    }
}

fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|required| required.iter().any(|each| each == name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_what_has_one_plain_meaning_is_changed() {
        let schema = json!({
            "type": "object",
            "required": ["text"],
            "properties": {
                "text": {"type": "string"},
                "count": {"type": "integer"},
                "either": {"type": ["string", "integer", "null"]},
                "any": {},
                "list": {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/Flag"}, {"type": "null"}]}},
                "circle": {"$ref": "#/properties/circle"},
            },
            "$defs": {"Flag": {"type": "object", "properties": {"on": {"type": "boolean"}}}},
        });
        let cases = [
            (json!({"count": " 2"}), Some(json!({"count": 2}))),
            (json!({"count": null, "text": "a"}), Some(json!({"text": "a"}))),
            (json!({"text": {"a": 1}}), Some(json!({"text": "{\n  \"a\": 1\n}"}))),
            (json!({"list": r#"[{"on": "true"}]"#}), Some(json!({"list": [{"on": true}]}))),
            (json!({"count": "2.5"}), None),
            (json!({"count": "two"}), None),
            (json!({"text": null}), None),
            (json!({"text": ["ls", "-l"]}), None),
            (json!({"text": 7}), None),
            (json!({"text": "2", "either": "2", "any": "2", "unknown": "2", "circle": "2"}), None),
            (json!({"either": null}), None),
        ];
        for (arguments, expected) in cases {
            assert_eq!(fit(&arguments, &schema), expected, "{arguments}");
        }
    }
}
