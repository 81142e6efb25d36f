//! The plugin: a handler that masks each result, and a guard against writing a mask back.

use crate::masker::Masker;
use crate::variables::secret_part;
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_message::Block;
use minidsh_tools_api::{AfterTool, Call, Guard, Intent, ToolOutput, ToolsContext, Verdict};
use serde_json::Value;
use std::fmt;
use std::sync::Arc;

/// The values to mask. Mounting it masks them in every result of that scope, and of those below it.
#[derive(Clone, Default)]
pub struct Secrets {
    named_values: Vec<(String, String)>,
}

impl Secrets {
    /// The variables of this process that look secret.
    ///
    /// Those are the ones with a word such as `TOKEN`, `SECRET` or `PASSWORD` in their name, or
    /// that end in one such as `_KEY`. Of any other that is a URL with a password, it is the login.
    pub fn from_environment() -> Self {
        let mut secrets = Secrets::default();
        for (name, value) in std::env::vars_os() {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
                && let Some(secret) = secret_part(name, value)
            {
                secrets = secrets.with(name, secret);
            }
        }
        secrets
    }

    /// Also masks `value`, under this name.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.named_values.push((name.into(), value.into()));
        self
    }
}

/// Shows only the names.
impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&String> = self.named_values.iter().map(|(name, _)| name).collect();
        f.debug_struct("Secrets").field("names", &names).finish()
    }
}

impl Plugin for Secrets {
    fn mount(self, ctx: &Context) {
        let Some(masker) = Masker::new(&self.named_values) else { return };
        let masker = Arc::new(masker);
        ctx.add_guard(KeepMasksOutOfFiles(masker.clone()));
        ctx.around(AfterTool, move |ended, next| {
            let masker = masker.clone();
            async move {
                let mut output = next.run(ended).await;
                mask_output(&masker, &mut output);
                output
            }
        });
    }
}

fn mask_output(masker: &Masker, output: &mut ToolOutput) {
    masker.mask(&mut output.text);
    for block in &mut output.attachments {
        if let Block::Text { text, .. } = block {
            masker.mask(text);
        }
    }
    // The model does not see these, but the log does. One may be a diff.
    for value in output.meta.values_mut() {
        mask_json(masker, value);
    }
}

fn mask_json(masker: &Masker, value: &mut Value) {
    match value {
        Value::String(text) => masker.mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_json(masker, item)),
        Value::Object(fields) => fields.values_mut().for_each(|field| mask_json(masker, field)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

struct KeepMasksOutOfFiles(Arc<Masker>);

#[async_trait]
impl Guard for KeepMasksOutOfFiles {
    async fn check(&self, call: &Call, intent: &Intent) -> Verdict {
        if !matches!(intent, Intent::Write(_)) {
            return Verdict::Allow;
        }
        let Some(args) = call.args().as_object() else { return Verdict::Allow };
        match args.values().filter_map(Value::as_str).find_map(|text| self.0.find_mask(text)) {
            Some(mask) => Verdict::Deny(format!(
                "{mask} only stands for a secret, and is not in the file. Edit around it, or use the variable in a command"
            )),
            None => Verdict::Allow,
        }
    }

    fn is_built_in(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_context::Scope;
    use serde_json::json;

    fn scope() -> Scope {
        let ctx = Scope::new();
        ctx.mount(Secrets::default().with("TOKEN", "correct-horse")).unwrap();
        ctx
    }

    #[tokio::test]
    async fn no_part_of_an_output_keeps_the_secret() {
        let ctx = scope();
        let output = ToolOutput::ok("a correct-horse")
            .with_attachment(Block::text("b correct-horse"))
            .with_meta("nested", json!([{"diff": "+correct-horse"}]));
        let call = Call::new(&ctx, "1", "any", json!({}));

        let masked = ctx.waterfall(AfterTool, (call, output), async |(_, output)| output).await;

        let expected = ToolOutput::ok("a [masked $TOKEN]")
            .with_attachment(Block::text("b [masked $TOKEN]"))
            .with_meta("nested", json!([{"diff": "+[masked $TOKEN]"}]));
        assert_eq!(masked, expected);
    }

    #[tokio::test]
    async fn a_mask_is_not_written_over_the_value_that_it_stands_for() {
        let ctx = scope();
        let call = Call::new(&ctx, "1", "any", json!({"content": "TOKEN=[masked $TOKEN]"}));
        assert!(matches!(call.verdict(&Intent::Write("/.env".into())).await, Verdict::Deny(_)));
        assert_eq!(call.verdict(&Intent::Read("/.env".into())).await, Verdict::Allow);
    }

    #[test]
    fn debug_shows_no_value() {
        let secrets = Secrets::default().with("TOKEN", "correct-horse");
        assert_eq!(format!("{secrets:?}"), r#"Secrets { names: ["TOKEN"] }"#);
    }
}
