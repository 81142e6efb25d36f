//! An answer as a value of a type.

use crate::Agent;
use crate::agent_api::{AgentError, Input, Outcome};
use crate::tools_api::schema_of;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// How often a wrong answer is sent back.
const RETRIES: usize = 2;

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

impl std::fmt::Debug for AskError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Agent {
    /// Runs a turn whose answer must be a `T`. The provider is given the schema, and an answer that
    /// does not parse is sent back with the error, twice at most.
    ///
    /// If the turn may wait for an approval, give the input an [id](Input::with_id). After
    /// [`decide`](crate::agent_api::Agent::decide), the same `ask` then goes on with that turn.
    pub async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        input: impl Into<Input>,
    ) -> Result<T, AskError> {
        let mut schema = schema_of::<T>();
        // Providers want an object at the top.
        let wrapped = schema["type"] != "object";
        if wrapped {
            schema = schema_of::<Wrapped<T>>();
        }
        let (mut input, mut retries) = (input.into(), 0..RETRIES);
        loop {
            let answer = match self.run(input.with_output_schema(schema.clone())).await? {
                Outcome::Done(answer) => answer,
                other => return Err(AskError::Unfinished(other)),
            };
            let why = match parse(&answer, wrapped) {
                Ok(value) => return Ok(value),
                Err(why) => why,
            };
            if retries.next().is_none() {
                return Err(AskError::Invalid { answer, why });
            }
            let again = format!(
                "That answer does not fit: {why}. Answer with only JSON that follows this schema: {schema}"
            );
            input = Input::new(again).with_source("ask");
        }
    }
}

#[derive(serde::Deserialize, JsonSchema)]
struct Wrapped<T> {
    value: T,
}

fn parse<T: DeserializeOwned>(answer: &str, wrapped: bool) -> Result<T, String> {
    // Models without structured output like to put JSON in a code fence.
    let fenced = answer
        .trim()
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    let value: Value = serde_json::from_str(fenced.map_or(answer, |(_, inside)| inside))
        .map_err(|e| e.to_string())?;
    let value =
        if wrapped && value.get("value").is_some() { value } else { json!({"value": value}) };
    let parsed: Result<Wrapped<T>, _> = serde_path_to_error::deserialize(value);
    parsed.map(|parsed| parsed.value).map_err(|e| {
        e.to_string().trim_start_matches("value").trim_start_matches(['.', ':', ' ']).into()
    })
}
