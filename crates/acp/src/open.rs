//! The editor's request for a session, in our terms.

use crate::errors::invalid;
use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{self as acp, McpServer};
use minidsh_session_api::SessionId;
use minidsh_tools_mcp::McpConfig;
use serde_json::{Map, Value, json};
use std::path::PathBuf;

/// What the editor wants when it asks for an agent. The function given to [`serve`](crate::serve)
/// gets one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Open {
    /// The session to load, or none for a new one. Fail if there is no such session.
    pub session: Option<SessionId>,
    /// The folder to work in. It is absolute.
    pub workspace: PathBuf,
    /// The editor's MCP servers, not yet connected. Local ones start in the workspace.
    pub mcp: McpConfig,
}

impl Open {
    pub(crate) fn from_request(
        session: Option<&acp::SessionId>,
        workspace: PathBuf,
        servers: Vec<McpServer>,
    ) -> Result<Open> {
        if !workspace.is_absolute() {
            let cause = format!("`cwd` must be an absolute path, and {workspace:?} is not");
            return Err(invalid(cause));
        }
        let session = match session {
            Some(id) => Some(id.0.parse().map_err(invalid)?),
            None => None,
        };
        let mcp = mcp_config(servers)?;
        Ok(Open { session, mcp: mcp.in_folder(&workspace), workspace })
    }
}

/// Writes the editor's servers as an MCP file would have them, and reads that.
fn mcp_config(servers: Vec<McpServer>) -> Result<McpConfig> {
    let mut by_name = Map::new();
    for server in servers {
        let (name, settings) = name_and_settings(server)?;
        if by_name.contains_key(&name) {
            return Err(invalid(format!("two MCP servers are named {name:?}; rename one")));
        }
        by_name.insert(name, settings);
    }
    json!({"mcpServers": by_name}).to_string().parse().map_err(invalid)
}

fn name_and_settings(server: McpServer) -> Result<(String, Value)> {
    match server {
        McpServer::Stdio(local) => {
            let env: Value = local.env.into_iter().map(|var| (var.name, var.value)).collect();
            Ok((local.name, json!({"command": local.command, "args": local.args, "env": env})))
        }
        McpServer::Http(remote) => {
            let headers: Value =
                remote.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Ok((remote.name, json!({"url": remote.url, "headers": headers})))
        }
        _ => Err(invalid("an MCP server must use stdio or streamable HTTP")),
    }
}

#[cfg(test)]
mod tests {
    use super::name_and_settings;
    use serde_json::json;

    #[test]
    fn an_editors_server_becomes_an_entry_of_an_mcp_file() {
        let pairs = json!([{"name": "KEY", "value": "1"}]);
        let cases = [
            (
                json!({"name": "s", "command": "/bin/s", "args": ["-v"], "env": pairs}),
                json!({"command": "/bin/s", "args": ["-v"], "env": {"KEY": "1"}}),
            ),
            (
                json!({"type": "http", "name": "s", "url": "http://127.0.0.1", "headers": pairs}),
                json!({"url": "http://127.0.0.1", "headers": {"KEY": "1"}}),
            ),
        ];
        for (server, expected) in cases {
            let server = serde_json::from_value(server).unwrap();
            assert_eq!(name_and_settings(server).unwrap(), ("s".to_owned(), expected));
        }
    }
}
