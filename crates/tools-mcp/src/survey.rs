//! Finding out how each server stands, for people.

use crate::config::{McpConfig, ServerConfig};
use crate::server::Server;
use futures_util::future::join_all;
use minidsh_context::Context;
use serde::Serialize;
use std::fmt;

impl McpConfig {
    /// Connects to each server, to see how it stands, and offers nothing. The servers are in order of
    /// name. Local ones need a [`Supervisor`](minidsh_shell_api::Supervisor) in `ctx`.
    pub async fn survey(&self, ctx: &Context) -> Vec<(String, ServerState)> {
        let look_at = async |(name, config): (&String, &ServerConfig)| {
            if config.disabled {
                return (name.clone(), ServerState::Disabled);
            }
            let server = Server::new(ctx, name.clone(), config.clone(), &self.options);
            let state = match server.try_list_tools().await {
                Ok(tools) => ServerState::Ready { tools: tools.len() },
                Err(error) => ServerState::Failed { error: error.to_string() },
            };
            (name.clone(), state)
        };
        join_all(self.servers.iter().map(look_at)).await
    }
}

/// How a server stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ServerState {
    /// It answers.
    Ready {
        /// How many tools it lists.
        tools: usize,
    },
    /// Its entry says so.
    Disabled,
    /// It cannot be used.
    Failed {
        /// What is wrong, and for a server that wants a login, what to do.
        error: String,
    },
}

impl fmt::Display for ServerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ServerState::Ready { tools: 1 } => f.write_str("ready, with 1 tool"),
            ServerState::Ready { tools } => write!(f, "ready, with {tools} tools"),
            ServerState::Disabled => f.write_str("disabled"),
            ServerState::Failed { error } => f.write_str(error),
        }
    }
}
