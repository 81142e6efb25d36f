//! Answers for scripts: `--output-schema` and `--output json`.

use crate::exit::{self, usage_error};
use anyhow::Result;
use minidsh::Agent;
use minidsh::agent_api::{AgentError, BeforeDone, Ending, Outcome};
use minidsh::context::Context;
use minidsh::eventbus::EventBus;
use minidsh::json_answer::{correction, without_fence};
use minidsh::session_api::{Delivery, EndReason, InputQueued, SessionContext, Turn, TurnCancel};
use minidsh_coding::CodingError;
use minidsh_coding::instructions::text;
use serde_json::{Value, json};
use std::path::Path;

pub(crate) const SOURCE: &str = "output-schema";
const MAX_CORRECTIONS: usize = 2;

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

/// Sends an answer back that does not follow its turn's schema. The log has the schema, so this
/// also holds when the turn goes on after an approval or a crash.
pub(crate) fn check_answers(ctx: &Context) {
    ctx.around(BeforeDone, |ending, next| async move {
        check(next.context(), &ending).await?;
        next.run(ending).await
    });
}

async fn check(ctx: &Context, ending: &Ending) -> Result<(), AgentError> {
    let turn = &ending.turn;
    let Some(schema) = &turn.output_schema else { return Ok(()) };
    let Some(fault) = fault_of(schema, reply_text(turn)) else { return Ok(()) };

    let session = ctx.session()?;
    let corrections = turn.inputs.iter().filter(|id| id.starts_with(SOURCE)).count();
    if corrections >= MAX_CORRECTIONS || !ending.can_go_on {
        let why = format!("the answer does not follow the schema: {fault}");
        let cancel = TurnCancel::new(SOURCE, EndReason::Stuck).detail(why);
        return Ok(session.append(cancel).await?);
    }
    let id = format!("{SOURCE}-{}", session.state().seq());
    let text = correction(schema, &fault);
    let input = InputQueued::new(id, text, Delivery::NextStep).source(SOURCE.to_owned());
    Ok(session.append(input).await?)
}

fn reply_text(turn: &Turn) -> &str {
    turn.reply.as_ref().map_or("", |reply| &reply.content)
}

fn fault_of(schema: &Value, answer: &str) -> Option<String> {
    let value: Value = match serde_json::from_str(without_fence(answer)) {
        Ok(value) => value,
        Err(error) => return Some(format!("it is no JSON: {error}")),
    };
    match jsonschema::validator_for(schema) {
        Ok(validator) => {
            let fault = validator.validate(&value).err()?;
            Some(format!("at \"{}\", {fault}", fault.instance_path()))
        }
        Err(error) => Some(format!("the schema is wrong: {error}")),
    }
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
        Ok(stopped) => ("stopped", exit::cause_of_stop(&state).or(Some(stopped.to_string()))),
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
