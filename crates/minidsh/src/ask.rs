//! An answer as a value of a type.

use crate::Agent;
use crate::agent_api::{AgentError, Input, Outcome};
use crate::json_answer;
use crate::tools_api::schema_of;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::fmt;

/// How often a wrong answer is sent back.
const MAX_RETRIES: usize = 2;

/// The source, in the log, of the input that sends an answer back.
const SOURCE: &str = "ask";

/// Why [`Agent::ask`] has no value.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum AskError {
    /// The agent failed.
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// The turn waits for an approval, or was stopped.
    #[error("the agent gave no answer: {0}")]
    Unfinished(Outcome),
    /// Three answers in a row did not fit the type.
    #[error("the answer does not fit: {why}")]
    #[non_exhaustive]
    Invalid {
        /// The last answer.
        answer: String,
        /// What is wrong with it.
        why: String,
    },
}

/// As [`Display`](fmt::Display), since this is what `unwrap` and a `?` in `main` print.
impl fmt::Debug for AskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Agent {
    /// Runs a turn whose answer must be a `T`.
    ///
    /// The provider is given the schema of `T`. An answer that does not parse is sent back to the
    /// model with the error, twice at most.
    ///
    /// If the turn may wait for an approval, give the input an [id](Input::with_id). After
    /// [`decide`](crate::agent_api::Agent::decide), the same `ask` then goes on with that turn.
    ///
    /// ```
    /// use minidsh::llm::ScriptedModel;
    /// use minidsh::prelude::*;
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
    /// let model = ScriptedModel::new([Message::assistant("[2, 3, 5]")]);
    /// let agent = Agent::builder().model(model).build().await?;
    ///
    /// let primes: Vec<u32> = agent.ask("What are the first three primes?").await?;
    /// assert_eq!(primes, [2, 3, 5]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`AskError::Invalid`] if three answers in a row do not fit, [`AskError::Unfinished`] if the
    /// turn waits or is stopped, and [`AskError::Agent`] if the agent fails.
    pub async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        input: impl Into<Input>,
    ) -> Result<T, AskError> {
        let format = AnswerFormat::of::<T>();
        let mut input = input.into();
        let question = input.clone();
        let _checks = json_answer::CallerChecks::new(self.context());
        let mut retries = 0;
        loop {
            let outcome = self.run(input.with_output_schema(format.schema.clone())).await?;
            let Outcome::Done(answer) = outcome else {
                return Err(AskError::Unfinished(outcome));
            };
            let why = match format.parse(&answer) {
                Ok(value) => return Ok(value),
                Err(why) => why,
            };
            if retries == MAX_RETRIES {
                return Err(AskError::Invalid { answer, why });
            }
            retries += 1;
            input = question
                .sequel(retries, json_answer::correction(&format.schema, &why))
                .with_source(SOURCE);
        }
    }
}

// Providers want an object at the top of a schema, so any other type is asked for inside this one.
// This is no doc comment, because that would become the schema's description, which the model sees.
#[derive(serde::Deserialize, JsonSchema)]
struct Wrapped<T> {
    value: T,
}

/// The form in which the model is asked for a value.
struct AnswerFormat {
    schema: Value,
    /// Whether `schema` is that of a [`Wrapped`] value.
    is_wrapped: bool,
}

impl AnswerFormat {
    fn of<T: JsonSchema>() -> Self {
        let schema = schema_of::<T>();
        if schema["type"] == "object" {
            AnswerFormat { schema, is_wrapped: false }
        } else {
            AnswerFormat { schema: schema_of::<Wrapped<T>>(), is_wrapped: true }
        }
    }

    /// The value in `answer`, or what is wrong with it, in words for the model.
    fn parse<T: DeserializeOwned>(&self, answer: &str) -> Result<T, String> {
        let json: Value = serde_json::from_str(json_answer::without_fence(answer))
            .map_err(|error| error.to_string())?;

        // A model may leave out the wrapper that it was asked for. Any answer without one gets it
        // here, so that there is one way to read them all.
        let has_wrapper = self.is_wrapped && json.get("value").is_some();
        let json = if has_wrapper { json } else { json!({"value": json}) };

        match serde_path_to_error::deserialize(json) {
            Ok(Wrapped { value }) => Ok(value),
            Err(error) => Err(without_wrapper_path(&error.to_string()).to_owned()),
        }
    }
}

/// Turns `value.people: invalid type` into `people: invalid type`.
fn without_wrapper_path(error: &str) -> &str {
    error.trim_start_matches("value").trim_start_matches(['.', ':', ' '])
}
