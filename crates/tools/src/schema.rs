//! Checking arguments, and other values, against a schema.

use minidsh_message::ToolSpec;
use minidsh_message::json_size::{self, MAX_VALUES};
use serde_json::Value;
use std::fmt::Display;
use std::sync::Arc;
#[cfg(not(feature = "jsonschema"))]
use std::sync::atomic::{AtomicBool, Ordering};

/// Checks the arguments of every tool of a pipeline.
#[derive(Default)]
pub(crate) struct Schemas {
    #[cfg(feature = "jsonschema")]
    validators: crate::validators::Validators,
    #[cfg(not(feature = "jsonschema"))]
    has_warned: AtomicBool,
}

impl Schemas {
    /// The error says what is wrong, in words for the model.
    pub(crate) fn check(&self, spec: &Arc<ToolSpec>, args: &Value) -> Result<(), String> {
        self.warn_if_unchecked(spec);
        // First, so that the commonest mistake reads the same with and without the feature.
        check_required(&spec.parameters, args)?;
        #[cfg(feature = "jsonschema")]
        self.validators.check(spec, args)?;
        Ok(())
    }

    /// Warns of the first tool whose schema asks for more than this build checks.
    #[cfg(not(feature = "jsonschema"))]
    pub(crate) fn warn_if_unchecked(&self, spec: &ToolSpec) {
        if self.has_warned.load(Ordering::Relaxed) || !has_unchecked_rules(&spec.parameters) {
            return;
        }
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                tool = spec.name,
                "arguments are checked only for required fields, and not against the rest of a \
                tool's schema; turn on the feature `jsonschema` of minidsh or minidsh-tools"
            );
        }
    }

    #[cfg(feature = "jsonschema")]
    pub(crate) fn warn_if_unchecked(&self, _: &ToolSpec) {}
}

/// Whether `schema` can refuse arguments that [`check_required`] lets pass.
#[cfg(any(test, not(feature = "jsonschema")))]
fn has_unchecked_rules(schema: &Value) -> bool {
    const ANNOTATIONS: [&str; 6] =
        ["$schema", "$comment", "title", "description", "default", "examples"];
    let allows_anything = |schema: &Value| match schema.as_object() {
        Some(keywords) => keywords.keys().all(|keyword| ANNOTATIONS.contains(&keyword.as_str())),
        None => schema != false,
    };

    let Some(keywords) = schema.as_object() else {
        return !allows_anything(schema);
    };
    keywords.iter().any(|(keyword, rule)| match keyword.as_str() {
        "required" => false,
        "type" => rule != "object",
        "properties" => rule.as_object().is_some_and(|each| !each.values().all(allows_anything)),
        "additionalProperties" => !allows_anything(rule),
        other => !ANNOTATIONS.contains(&other),
    })
}

fn check_required(schema: &Value, args: &Value) -> Result<(), String> {
    let Some(fields) = args.as_object() else {
        return Err("they must be an object".into());
    };
    let Some(required) = schema["required"].as_array() else {
        return Ok(());
    };
    for name in required.iter().filter_map(Value::as_str) {
        if !fields.contains_key(name) {
            return Err(format!("`{name}` is required"));
        }
    }
    Ok(())
}

/// Checks any JSON value against `schema`. The error says what is wrong, and where.
///
/// Without the feature `jsonschema`, or if the schema does not compile, it checks only `type`,
/// `enum` and `required`, of the value and of what `properties` and `items` describe in it.
pub(crate) fn check_value(schema: &Value, value: &Value) -> Result<(), String> {
    #[cfg(feature = "jsonschema")]
    match jsonschema::validator_for(schema) {
        Ok(validator) => return crate::validators::check_with(&validator, value),
        Err(error) => {
            tracing::warn!(%error, "a schema does not compile, so a value is checked only in part");
        }
    }
    check_shape(schema, value, "")
}

/// `place` is the JSON pointer to `value`.
fn check_shape(schema: &Value, value: &Value, place: &str) -> Result<(), String> {
    let types = &schema["type"];
    if !has_type(value, types) {
        return Err(fault_at(place, format_args!("value is not of type {types}")));
    }
    if let Some(choices) = schema["enum"].as_array()
        && !choices.contains(value)
    {
        return Err(fault_at(place, format_args!("value is not one of {}", schema["enum"])));
    }

    if let Some(fields) = value.as_object() {
        check_required(schema, value).map_err(|fault| fault_at(place, fault))?;
        for (name, field) in fields {
            if let Some(schema) = schema["properties"].get(name) {
                check_shape(schema, field, &format!("{place}/{name}"))?;
            }
        }
    }
    if let Some(items) = value.as_array() {
        // `items` describes only those that come after the ones in `prefixItems`.
        let prefix = schema["prefixItems"].as_array().map_or(0, Vec::len);
        for (index, item) in items.iter().enumerate().skip(prefix) {
            check_shape(&schema["items"], item, &format!("{place}/{index}"))?;
        }
    }
    Ok(())
}

/// Whether `value` fits a schema's `type`, which is a name or a list of names.
fn has_type(value: &Value, types: &Value) -> bool {
    if let Some(any_of) = types.as_array() {
        return any_of.iter().any(|name| has_type(value, name));
    }
    match types.as_str() {
        Some("null") => value.is_null(),
        Some("boolean") => value.is_boolean(),
        Some("string") => value.is_string(),
        Some("number") => value.is_number(),
        // JSON Schema counts 1.0 as an integer.
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => true,
    }
}

pub(crate) fn fault_at(place: &str, fault: impl Display) -> String {
    if place.is_empty() { fault.to_string() } else { format!("at `{place}`: {fault}") }
}

/// What the model is told about arguments that could not be read as a JSON object.
pub(crate) fn explain_broken_args(raw: &str) -> String {
    if !json_size::fits(raw) {
        return format!("Not run: the arguments have more than {MAX_VALUES} values. Send fewer.");
    }
    "Not run: the arguments are not a valid JSON object, or the output limit cut them off. Send the \
    call again, in smaller parts if it was long."
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn arguments_are_an_object_with_every_required_field() {
        let both = json!({"required": ["a", "b"]});
        for (schema, args, fault) in [
            (&both, json!({"a": 1, "b": null, "c": 3}), None),
            (&both, json!({"a": 1}), Some("`b` is required")),
            (&both, json!({}), Some("`a` is required")),
            (&both, json!([]), Some("they must be an object")),
            (&json!({}), json!({}), None),
        ] {
            let spec = Arc::new(ToolSpec::new("tool", "", schema.clone()));
            let checked = Schemas::default().check(&spec, &args);
            assert_eq!(checked.err().as_deref(), fault, "{args} against {schema}");
        }
    }

    #[test]
    fn any_value_is_checked_for_its_type_its_choices_and_its_required_fields() {
        let seat = json!({"properties": {"seat": {"enum": ["A", "B"]}}, "required": ["seat"]});
        let pair = json!({"prefixItems": [{"type": "string"}], "items": {"type": "integer"}});
        for (schema, value, place) in [
            (json!(true), json!(1), None),
            (json!({"type": "string"}), json!("yes"), None),
            (json!({"type": "string"}), json!(1), Some("")),
            (json!({"type": ["boolean", "null"]}), json!(null), None),
            (json!({"type": ["boolean", "null"]}), json!("true"), Some("")),
            (json!({"type": "integer"}), json!(2.0), None),
            (json!({"type": "integer"}), json!(2.5), Some("")),
            (seat.clone(), json!({"seat": "A"}), None),
            (seat.clone(), json!({"seat": "C"}), Some("/seat")),
            (seat.clone(), json!({}), Some("")),
            (seat, json!("`required` says nothing of a string"), None),
            (pair.clone(), json!(["a", 1]), None),
            (pair, json!(["a", 1, "b"]), Some("/2")),
            // This one does not compile.
            (json!({"type": "string", "minLength": "x"}), json!(1), Some("")),
        ] {
            for checked in [check_value(&schema, &value), check_shape(&schema, &value, "")] {
                let fault = checked.err();
                let found = fault.as_deref().map(|fault| match fault.strip_prefix("at `") {
                    Some(rest) => rest.split('`').next().unwrap(),
                    None => "",
                });
                assert_eq!(found, place, "{value} against {schema}: {fault:?}");
            }
        }
    }

    #[test]
    fn other_keywords_are_checked_only_with_the_feature() {
        let checked = check_value(&json!({"maximum": 9}), &json!(10));
        assert_eq!(checked.is_err(), cfg!(feature = "jsonschema"));
    }

    #[test]
    fn a_schema_has_unchecked_rules_if_it_asks_for_more_than_required_fields() {
        for (schema, unchecked) in [
            (json!({}), false),
            (json!({"type": "object", "title": "Args", "required": ["a"]}), false),
            (json!({"properties": {"a": {"description": "Any"}, "b": true}}), false),
            (json!({"additionalProperties": true}), false),
            (json!({"additionalProperties": false}), true),
            (json!({"properties": {"a": {"type": "string"}}}), true),
            (json!({"oneOf": []}), true),
        ] {
            assert_eq!(has_unchecked_rules(&schema), unchecked, "{schema}");
        }
    }
}
