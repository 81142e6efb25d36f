//! Stages 1 and 2, pre and schema, after which a call's arguments are *sealed*: nothing changes them.

use crate::schema::Schemas;
use minidsh_eventbus::EventBus;
use minidsh_message::Release;
use minidsh_session_api::replays_release_before;
use minidsh_tools_api::{BeforeTool, Call, Tool, ToolOutput};
use std::sync::Arc;

/// A tool, and a call of it whose arguments are final.
#[derive(Clone)]
pub(crate) struct Sealed {
    pub(crate) tool: Arc<dyn Tool>,
    pub(crate) call: Call,
}

/// Seals the arguments that the model sent. The error is the output that refuses the call.
pub(crate) async fn from_model(
    schemas: &Schemas,
    tool: Arc<dyn Tool>,
    call: Call,
) -> Result<Sealed, ToolOutput> {
    let call = translate(&*tool, call).map_err(ToolOutput::error)?;
    let call = pre(call).await?;
    check_schema(schemas, &*tool, &call).map_err(ToolOutput::error)?;
    Ok(Sealed { tool, call })
}

/// An edit must not get around a hook, and a hook must not change what a person has approved. So
/// arguments that a hook would rewrite are refused.
pub(crate) async fn check_edited_args(
    schemas: &Schemas,
    tool: &dyn Tool,
    call: &Call,
) -> Result<(), ToolOutput> {
    let rewritten = pre(call.clone()).await?;
    if rewritten.args() != call.args() {
        let args = rewritten.args();
        return Err(ToolOutput::denied(format!("a hook would change the edit to {args}")));
    }
    check_schema(schemas, tool, call).map_err(ToolOutput::error)
}

/// Before any stage, the arguments get the tool's own names.
fn translate(tool: &dyn Tool, call: Call) -> Result<Call, String> {
    if replays_release_before(call.context(), Release::SECOND) {
        return Ok(call);
    }
    match tool.translate_args(call.args()) {
        Ok(Some(args)) => Ok(call.with_args(args)),
        Ok(None) => Ok(call),
        Err(why) => Err(format!("Not run: {why}")),
    }
}

/// Stage 1, pre: handlers may rewrite the arguments, or refuse the call.
async fn pre(call: Call) -> Result<Call, ToolOutput> {
    let hook = call.context().waterfall(BeforeTool, call.clone(), async |call| Ok(call));
    let rewritten = hook.await.map_err(ToolOutput::denied)?;
    if rewritten.args() == call.args() {
        return Ok(call);
    }
    // Only the arguments are taken, so a handler cannot swap the name, the id or the session.
    Ok(call.with_args(rewritten.args().clone()))
}

/// Stage 2, schema: the arguments must fit the tool.
fn check_schema(schemas: &Schemas, tool: &dyn Tool, call: &Call) -> Result<(), String> {
    let checked = schemas.check(&tool.spec(), call.args());
    checked.map_err(|why| format!("Not run: invalid arguments: {why}"))
}
