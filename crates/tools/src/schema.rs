//! Checking arguments against a tool's schema.

use minidsh_message::ToolSpec;
use minidsh_message::json_size::{self, MAX_VALUES};
use serde_json::Value;
use std::sync::Arc;

/// Checks the arguments of every tool of a pipeline.
#[derive(Default)]
pub(crate) struct Schemas {
    #[cfg(feature = "jsonschema")]
    validators: crate::validators::Validators,
}

impl Schemas {
    /// The error says what is wrong, in words for the model.
    pub(crate) fn check(&self, spec: &Arc<ToolSpec>, args: &Value) -> Result<(), String> {
        // First, so that the commonest mistake reads the same with and without the feature.
        check_required(&spec.parameters, args)?;
        #[cfg(feature = "jsonschema")]
        self.validators.check(spec, args)?;
        Ok(())
    }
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
}
