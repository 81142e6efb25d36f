//! `minidsh mcp`.

use crate::app::App;
use crate::args::McpCommand;
use crate::exit::Status;
use crate::{json, output, text};
use anyhow::Result;
use minidsh::context::Scope;
use minidsh::shell::LocalShell;
use minidsh::tools_mcp::{McpConfig, ServerState};
use serde_json::json;

pub(crate) async fn run(app: &App, command: McpCommand) -> Result<Status> {
    let servers = app.coding.mcp_servers()?;
    match command {
        McpCommand::List => return list(&servers, app.flags.json).await,
        McpCommand::Login { name } => {
            servers.log_in(&name, open_in_browser).await?;
            text::warn(format_args!("logged in to {name}"));
        }
        McpCommand::Logout { name } => servers.log_out(&name)?,
    }
    Ok(Status::Done)
}

async fn list(servers: &McpConfig, as_json: bool) -> Result<Status> {
    let scope = Scope::new();
    scope.mount(LocalShell::new("."))?;
    let states = servers.survey(&scope).await;
    if states.is_empty() {
        text::warn(
            "there are no MCP servers; put them in .mcp.json, or name their file with --mcp-config",
        );
    }
    for (name, state) in &states {
        if as_json {
            let mut line = json!(state);
            line["name"] = json!(name);
            json::print_line(&line);
        } else {
            output::print(text::plain(&format!("{name}: {state}\n")));
        }
    }
    let has_failure = states.iter().any(|(_, state)| matches!(state, ServerState::Failed { .. }));
    Ok(if has_failure { Status::Failed } else { Status::Done })
}

fn open_in_browser(url: &str) {
    text::warn(format_args!("log in with a browser on this machine, at\n{url}"));
    // The address is the server's choice, and an opener would start a program for any other scheme.
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return;
    }
    // If none opens, the user has the address.
    _ = match std::env::var("BROWSER") {
        Ok(browser) if !browser.is_empty() => open::with_detached(url, browser),
        _ => open::that_detached(url),
    };
}
