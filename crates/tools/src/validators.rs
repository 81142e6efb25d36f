//! Checking arguments against the whole of a JSON Schema.

use crate::schema::fault_at;
use jsonschema::Validator;
use minidsh_message::ToolSpec;
use serde_json::Value;
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// How many faults of one call the model is told.
const MAX_FAULTS: usize = 5;

/// Each schema is compiled when its tool is first called, and kept as long as the tool.
#[derive(Default)]
pub(crate) struct Validators(Mutex<Vec<Compiled>>);

struct Compiled {
    /// Known by its address, which no other spec can get while this reference lasts.
    spec: Weak<ToolSpec>,
    /// None for a schema that does not compile.
    validator: Option<Arc<Validator>>,
}

impl Validators {
    /// A schema that does not compile lets anything pass, which leaves the judgement to the tool.
    pub(crate) fn check(&self, spec: &Arc<ToolSpec>, args: &Value) -> Result<(), String> {
        let Some(validator) = self.validator(spec) else {
            return Ok(());
        };
        check_with(&validator, args)
    }

    fn validator(&self, spec: &Arc<ToolSpec>) -> Option<Arc<Validator>> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache.iter().find(|known| known.spec.as_ptr() == Arc::as_ptr(spec)) {
            return known.validator.clone();
        }
        cache.retain(|known| known.spec.strong_count() > 0);
        let validator = match jsonschema::validator_for(&spec.parameters) {
            Ok(validator) => Some(Arc::new(validator)),
            Err(error) => {
                tracing::warn!(
                    tool = spec.name,
                    %error,
                    "a tool's schema does not compile, so its arguments are checked only for \
                    required fields; correct the schema"
                );
                None
            }
        };
        cache.push(Compiled { spec: Arc::downgrade(spec), validator: validator.clone() });
        validator
    }
}

/// The error names the first faults.
pub(crate) fn check_with(validator: &Validator, value: &Value) -> Result<(), String> {
    if validator.is_valid(value) {
        return Ok(());
    }
    // Masked, because a faulty value may be long and its sender has it already.
    let faults: Vec<String> = validator
        .iter_errors(value)
        .take(MAX_FAULTS)
        .map(|error| fault_at(&error.instance_path().to_string(), error.masked()))
        .collect();
    Err(faults.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn spec(schema: Value) -> Arc<ToolSpec> {
        Arc::new(ToolSpec::new("tool", "", schema))
    }

    #[test]
    fn the_first_faults_are_named_by_place_and_their_values_are_not_repeated() {
        let numbers = spec(json!({"properties": {"n": {"items": {"type": "integer"}}}}));
        let faults =
            Validators::default().check(&numbers, &json!({"n": vec!["long"; 9]})).unwrap_err();
        assert!(faults.starts_with("at `/n/0`: "), "{faults}");
        assert_eq!(faults.split("; ").count(), 5, "{faults}");
        assert!(!faults.contains("long"), "{faults}");
    }

    #[test]
    fn a_schema_that_does_not_compile_lets_anything_pass() {
        assert_eq!(Validators::default().check(&spec(json!({"type": 7})), &json!({})), Ok(()));
    }

    #[test]
    fn a_schema_is_compiled_once_and_forgotten_after_its_tool() {
        let validators = Validators::default();
        let kept = spec(json!({}));
        let first = validators.validator(&kept).unwrap();
        for _ in 0..3 {
            validators.validator(&spec(json!({})));
        }
        assert!(Arc::ptr_eq(&first, &validators.validator(&kept).unwrap()));
        assert_eq!(validators.0.lock().unwrap().len(), 2, "the one that is kept, and the last");
    }
}
