//! Opening a session for a server or a worker, where no one is at a terminal.

use crate::question::{self, Questions};
use crate::text;
use minidsh::agent_api::{Agent, AgentError};
use minidsh_coding::{Coding, CodingError, Opening};

/// A failure is printed too, since the session may have no caller who waits.
pub(crate) async fn open(
    coding: &Coding,
    opening: Opening,
    questions: Questions,
) -> Result<Agent, AgentError> {
    let name = opening.id().map(ToString::to_string).unwrap_or_default();
    let opened = async {
        let builder = question::offer(coding.builder_for(opening).await?, questions);
        Ok::<_, CodingError>(builder.build().await?)
    };
    match opened.await {
        Ok(agent) => Ok(agent.into()),
        Err(error) => {
            let causes: Vec<String> = anyhow::Chain::new(&error).map(ToString::to_string).collect();
            text::warn(format_args!("session {name}: {}", causes.join(": ")));
            Err(error.into())
        }
    }
}
