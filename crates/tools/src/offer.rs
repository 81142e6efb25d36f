//! Only a tool that the model was offered may run. A handler that takes a tool out of a request
//! means to keep it from the model, and a model can call a tool that it remembers or guesses.

use minidsh_llm_api::Header;
use minidsh_tools_api::{Call, Tool, ToolOutput};
use std::sync::Arc;

pub(crate) fn tool_for(call: &Call) -> Option<Arc<dyn Tool>> {
    if !was_offered(call, call.name()) {
        return None;
    }
    call.context().named::<dyn Tool>(call.name())
}

/// The output of a call that has no tool.
pub(crate) fn no_such_tool(call: &Call) -> ToolOutput {
    let tools = call.context().all_named::<dyn Tool>();
    let names = tools.iter().map(|(name, _)| &**name);
    let offered: Vec<&str> = names.filter(|name| was_offered(call, name)).collect();
    let offered = offered.join(", ");
    ToolOutput::error(format!("There is no tool {:?}. The tools are: {offered}.", call.name()))
}

fn was_offered(call: &Call, name: &str) -> bool {
    // A call outside a session is the program's own, and not a model's.
    let Some(session) = call.session() else { return true };
    let state = session.state();
    let header = state.header();
    if header.tools.iter().any(|tool| tool.name == name) {
        return true;
    }
    // A loop that logs no header does not say what it has offered.
    **header == Header::default()
}
