//! The tool with which a model asks its user a question.

use async_trait::async_trait;
use minidsh_message::{Release, ToolSpec};
use minidsh_session_api::Question;
use minidsh_tools_api::{BoxError, Call, CallDescription, Effect, Intent, Tool, ToolOutput};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

/// The tool `ask_user {question, choices?}`. It suspends the turn until someone answers.
///
/// The question is among what the agent awaits. Its answer is a string, and one of the choices if
/// there are any. Offer it only where someone will answer.
#[derive(Debug, Clone)]
pub struct AskUser {
    spec: Arc<ToolSpec>,
    limit: Option<Duration>,
}

impl AskUser {
    /// The tool's name.
    pub const NAME: &'static str = "ask_user";

    /// Tells the model that there was no answer, once `limit` has passed.
    #[must_use]
    pub fn with_answer_timeout(self, limit: Duration) -> Self {
        AskUser { limit: Some(limit), ..self }
    }
}

impl Default for AskUser {
    fn default() -> Self {
        let description = "Asks the user a question and waits for the answer. \
            Use it only for what you cannot find out or decide yourself.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "question": {"type": "string"},
                "choices": {
                    "type": "array",
                    "items": {"type": "string"},
                    "description": "The only answers allowed. Leave out for free text.",
                },
            },
            "required": ["question"],
        });
        AskUser { spec: Arc::new(ToolSpec::new(Self::NAME, description, parameters)), limit: None }
    }
}

#[async_trait]
impl Tool for AskUser {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    /// It does nothing itself, so no one is asked whether they may be asked.
    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Delegate)
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::SECOND)
    }

    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::guess(args).with_subject(args["question"].as_str())
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let text = call.args()["question"].as_str().filter(|text| !text.trim().is_empty());
        let text = text.ok_or("`question` must be a string that is not empty.")?;
        let mut schema = json!({"type": "string"});
        if let Some(choices) = call.args()["choices"].as_array().filter(|all| !all.is_empty()) {
            if !choices.iter().all(Value::is_string) {
                return Err("`choices` must be strings.".into());
            }
            schema["enum"] = json!(choices);
        }

        Ok(match call.ask_with(Question::new(text, schema), self.limit)? {
            Some(Value::String(answer)) => ToolOutput::ok(format!("The user answered: {answer}")),
            Some(other) => ToolOutput::ok(format!("The user answered: {other}")),
            None => ToolOutput::ok("The user did not answer in time."),
        })
    }
}
