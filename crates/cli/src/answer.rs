//! Answers for scripts: `--output-schema` and `--output json`.

use crate::exit::usage_error;
use anyhow::Result;
use minidsh::Agent;
use minidsh::agent_api::{AgentError, Outcome};
use minidsh::json_answer::without_fence;
use minidsh_chat::parts::cause_of_stop;
use minidsh_coding::CodingError;
use minidsh_coding::instructions::text;
use serde_json::{Value, json};
use std::path::Path;

pub(crate) fn read_schema(file: &Path) -> Result<Value> {
    let wrong = |why: &dyn std::fmt::Display| usage_error(format!("{}: {why}", file.display()));
    let text = text::read_file(file).map_err(CodingError::from)?;
    let text = text.ok_or_else(|| wrong(&"there is no such file"))?;
    let schema: Value = serde_json::from_str(&text).map_err(|error| wrong(&error))?;
    jsonschema::validator_for(&schema).map_err(|error| wrong(&error))?;
    if schema["type"] != "object" {
        return Err(wrong(&r#"providers take only a schema whose `type` is "object""#));
    }
    Ok(schema)
}

/// The outcome, with the bare JSON if its turn had a schema.
pub(crate) fn bare(agent: &Agent, outcome: Outcome) -> Outcome {
    let has_schema =
        agent.session().state().last_turn().is_some_and(|turn| turn.output_schema.is_some());
    match outcome {
        Outcome::Done(text) if has_schema => Outcome::Done(without_fence(&text).to_owned()),
        other => other,
    }
}

/// What `--output json` prints. The usage and the cost are those of the turn.
pub(crate) fn summary(agent: &Agent, outcome: &Result<Outcome, AgentError>) -> Value {
    let state = agent.session().state();
    let spent = state.last_turn().map(|turn| turn.spent).unwrap_or_default();
    let (status, detail) = match outcome {
        Ok(Outcome::Done(_)) => ("done", None),
        Ok(suspended @ Outcome::Suspended(_)) => ("suspended", Some(suspended.to_string())),
        Ok(stopped) => ("stopped", cause_of_stop(&state).or(Some(stopped.to_string()))),
        Err(error) => ("failed", Some(error.to_string())),
    };
    let reason = match outcome {
        Ok(Outcome::Stopped { reason, .. }) => Some(reason),
        _ => None,
    };
    json!({
        "session": agent.session().id().as_str(),
        "status": status,
        "text": outcome.as_ref().map_or("", |outcome| outcome.text()),
        "waiting": agent.awaited(),
        "reason": reason,
        "detail": detail,
        "usage": spent.usage,
        "cost": state.config().prices.map(|_| spent.cost),
    })
}
