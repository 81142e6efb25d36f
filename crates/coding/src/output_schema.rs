//! Holding the answer of a turn to that turn's schema.

use minidsh::agent_api::{AgentError, BeforeDone, Ending};
use minidsh::context::{Context, Plugin};
use minidsh::eventbus::EventBus;
use minidsh::json_answer::{correction, is_checked_by_caller, without_fence};
use minidsh::session_api::{Delivery, EndReason, InputQueued, SessionContext, TurnCancel};
use minidsh::tools_api::{Tools, ToolsContext};
use serde_json::Value;

const SOURCE: &str = "output-schema";
const MAX_CORRECTIONS: usize = 2;

/// The plugin that sends an answer back if it does not follow its turn's schema. The log has the
/// schema, so this holds whichever front end or worker finishes the turn.
pub(crate) struct OutputSchema;

impl Plugin for OutputSchema {
    fn mount(self, ctx: &Context) {
        ctx.around(BeforeDone, |ending, next| async move {
            check(next.context(), &ending).await?;
            next.run(ending).await
        });
    }
}

async fn check(ctx: &Context, ending: &Ending) -> Result<(), AgentError> {
    let turn = &ending.turn;
    let Some(schema) = &turn.output_schema else { return Ok(()) };
    if is_checked_by_caller(ctx) {
        return Ok(());
    }
    let answer = turn.reply.as_ref().map_or("", |reply| &reply.content);
    let Err(fault) = check_answer(&*ctx.tools()?, schema, answer) else { return Ok(()) };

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

fn check_answer(tools: &dyn Tools, schema: &Value, answer: &str) -> Result<(), String> {
    let value: Value = serde_json::from_str(without_fence(answer))
        .map_err(|error| format!("it is no JSON: {error}"))?;
    tools.check_answer(schema, &value)
}
