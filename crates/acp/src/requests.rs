//! What the editor sends, in our terms.

use crate::{Open, calls::fenced};
use agent_client_protocol::v1::schema::{
    ContentBlock, EmbeddedResourceResource as Resource, McpServer, SessionId,
};
use agent_client_protocol::{Error, ErrorCode, Result};
use minidsh_agent_api::Input;
use minidsh_message::Block;
use minidsh_tools_mcp::McpConfig;
use serde_json::{Map, Value, json};
use std::{fmt::Display, path::PathBuf};

/// The request is at fault.
pub(crate) fn invalid(why: impl Display) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, why.to_string())
}

/// The request was sound. The cause is the message itself, since that is what editors show.
pub(crate) fn failed(why: impl Display) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, why.to_string())
}

pub(crate) fn open(
    session: Option<&SessionId>,
    workspace: PathBuf,
    servers: Vec<McpServer>,
) -> Result<Open> {
    if !workspace.is_absolute() {
        return Err(invalid(format!("`cwd` must be an absolute path, and {workspace:?} is not")));
    }
    let session = session.map(|id| id.0.parse()).transpose().map_err(invalid)?;
    Ok(Open { session, mcp: mcp(servers)?.in_folder(&workspace), workspace })
}

fn mcp(servers: Vec<McpServer>) -> Result<McpConfig> {
    let mut named = Map::new();
    for server in servers {
        let (name, config) = match server {
            McpServer::Stdio(local) => {
                let env =
                    Value::from_iter(local.env.into_iter().map(|each| (each.name, each.value)));
                (local.name, json!({"command": local.command, "args": local.args, "env": env}))
            }
            McpServer::Http(remote) => {
                let headers = Value::from_iter(
                    remote.headers.into_iter().map(|each| (each.name, each.value)),
                );
                (remote.name, json!({"url": remote.url, "headers": headers}))
            }
            _ => return Err(invalid("an MCP server must use stdio or streamable HTTP")),
        };
        if named.insert(name.clone(), config).is_some() {
            return Err(invalid(format!("two MCP servers are named {name:?}; rename one")));
        }
    }
    json!({"mcpServers": named}).to_string().parse().map_err(invalid)
}

pub(crate) fn input(prompt: Vec<ContentBlock>) -> Result<Input> {
    Ok(Input::new(prompt.into_iter().map(block).collect::<Result<Vec<_>>>()?))
}

fn block(block: ContentBlock) -> Result<Block> {
    let refused = |what: &str| {
        invalid(format!("{what} cannot be sent to the model; attach text or an image"))
    };
    Ok(match block {
        ContentBlock::Text(text) => Block::text(text.text),
        ContentBlock::Image(image) => Block::image(image.mime_type, image.data),
        ContentBlock::ResourceLink(link) => Block::text(format!("[{}]({})", link.name, link.uri)),
        ContentBlock::Resource(embedded) => match embedded.resource {
            Resource::TextResourceContents(file) => {
                Block::text(format!("\n\n{}\n{}\n\n", file.uri, fenced(&file.text)))
            }
            Resource::BlobResourceContents(file) => match file.mime_type {
                Some(kind) if kind.starts_with("image/") => Block::image(kind, file.blob),
                _ => return Err(refused(&file.uri)),
            },
            _ => return Err(refused("this kind of resource")),
        },
        _ => return Err(refused("audio")),
    })
}
