//! Many sessions at once. Each caller gets their own answer, each tool call has its caller's
//! identity, and a restart in the middle loses nothing.

use minidsh::host::{Command, Host, LocalHost};
use minidsh::llm_api::{ModelError, ModelResponse, async_trait};
use minidsh::message::{Role, ToolCall, ToolSpec};
use minidsh::prelude::*;
use minidsh_testkit::json;
use std::path::Path;
use std::time::Duration;

async fn start(log_folder: &Path) -> Result<LocalHost, BoxError> {
    let whoami =
        tool_with((), "whoami", "Names the caller", async |(), (), call| Ok(call.sender()));
    let agent = Agent::builder().model(Receptionist).tool(whoami.read_only()).jsonl(log_folder);
    Ok(LocalHost::start(agent.into_scope()?).await?)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let logs = tempfile::tempdir()?;
    let callers = [("desk-1", "customer-1"), ("desk-1", "customer-2"), ("desk-2", "customer-3")];

    let host = start(logs.path()).await?;
    for (session, caller) in callers {
        host.send(session, Command::prompt("Who am I?").with_id(caller).with_sender(caller))
            .await?;
    }
    host.shutdown(Duration::ZERO).await;

    let host = start(logs.path()).await?;
    for (session, caller) in callers {
        println!("{caller}: {}", host.wait_for(session, caller).await?);
    }
    Ok(())
}

/// Stands in for a real model: it takes a moment, asks the tool, and says what that answered.
struct Receptionist;

#[async_trait]
impl Model for Receptionist {
    async fn complete(
        &self,
        messages: &[Message],
        _: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let reply = match messages.last() {
            Some(last) if last.role == Role::Tool => {
                Message::assistant(format!("You are {}.", last.content))
            }
            _ => Message::assistant("").with_call(ToolCall::new("1", "whoami", json!({}))),
        };
        Ok(reply.into())
    }
}
