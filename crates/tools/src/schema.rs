//! Checking arguments against a tool's schema.

use minidsh_message::ToolSpec;
use serde_json::Value;
use std::sync::Arc;

/// Each schema is compiled when its tool is first called, and kept as long as the tool.
#[derive(Default)]
pub(crate) struct Schemas {
    #[cfg(feature = "jsonschema")]
    compiled: std::sync::Mutex<Vec<Compiled>>,
}

#[cfg(feature = "jsonschema")]
type Compiled = (std::sync::Weak<ToolSpec>, Option<Arc<jsonschema::Validator>>);

impl Schemas {
    pub(crate) fn check(&self, spec: &Arc<ToolSpec>, args: &Value) -> Result<(), String> {
        let fields = args.as_object().ok_or("they must be an object")?;
        let mut required =
            spec.parameters["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(missing) = required.find(|name| !fields.contains_key(*name)) {
            return Err(format!("`{missing}` is required"));
        }
        #[cfg(feature = "jsonschema")]
        if let Some(validator) = self.validator(spec).filter(|validator| !validator.is_valid(args))
        {
            let fault = |e: jsonschema::ValidationError| {
                format!("at `{}`: {}", e.instance_path(), e.masked())
            };
            return Err(validator
                .iter_errors(args)
                .take(5)
                .map(fault)
                .collect::<Vec<_>>()
                .join("; "));
        }
        Ok(())
    }

    /// None for a schema that does not compile, which leaves the judgement to the tool.
    #[cfg(feature = "jsonschema")]
    fn validator(&self, spec: &Arc<ToolSpec>) -> Option<Arc<jsonschema::Validator>> {
        let mut compiled = self.compiled.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        if let Some((_, kept)) = compiled.iter().find(|(of, _)| of.as_ptr() == Arc::as_ptr(spec)) {
            return kept.clone();
        }
        compiled.retain(|(of, _)| of.strong_count() > 0);
        let validator = jsonschema::validator_for(&spec.parameters).ok().map(Arc::new);
        compiled.push((Arc::downgrade(spec), validator.clone()));
        validator
    }
}
