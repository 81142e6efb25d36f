//! The commands that only say how things stand: `/context`, `/mcp` and `/permissions`.

use super::model::settings_in_force;
use crate::saved_rules::logged_allow_rules;
use minidsh::BoxError;
use minidsh::agent_api::front_end::{Action, Invocation, SlashCommand};
use minidsh::report::Report;
use minidsh::tools_mcp::ServerState;

pub(super) fn commands() -> [SlashCommand; 3] {
    let commands = [
        SlashCommand::new("context", "say what fills the model's window", context),
        SlashCommand::new("mcp", "list the MCP servers, and how they stand", mcp),
        SlashCommand::new("permissions", "show the mode and the rules that hold", permissions),
    ];
    commands.map(SlashCommand::during_turns)
}

async fn context(call: Invocation) -> Result<Action, BoxError> {
    let records = call.agent.session().records().await?;
    let explaining =
        tokio::task::spawn_blocking(move || Report::new(&records).map(|report| report.explain()));
    Ok(Action::Show(explaining.await??.to_string()))
}

async fn mcp(call: Invocation) -> Result<Action, BoxError> {
    let servers = call.agent.context().all_named::<ServerState>();
    let mut lines: Vec<String> =
        servers.iter().map(|(name, state)| format!("{name}: {state}")).collect();
    lines.sort();
    if lines.is_empty() {
        lines.push("there are no MCP servers; put them in .mcp.json".to_owned());
    }
    Ok(Action::Show(lines.join("\n")))
}

async fn permissions(call: Invocation) -> Result<Action, BoxError> {
    let (_, settings) = settings_in_force(&call.agent)?;
    let sandbox = if settings.has_sandbox() { "on" } else { "off" };
    let mut lines = vec![format!("the mode is {}, and the sandbox is {sandbox}", settings.mode())];
    let allowed = logged_allow_rules(call.agent.session().state().config());
    lines.extend(allowed.iter().map(|rule| format!("allow {rule}")));
    lines.extend(settings.deny.iter().map(|rule| format!("deny {rule}")));
    lines.push("/mode changes the mode, and `minidsh rules remove` a saved rule".to_owned());
    Ok(Action::Show(lines.join("\n")))
}
