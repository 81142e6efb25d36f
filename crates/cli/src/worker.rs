//! `minidsh worker`: runs the sessions of a Temporal task queue.

use crate::app::App;
use crate::exit::usage_error;
use crate::fleet::Queue;
use crate::text;
use anyhow::Result;
use minidsh::agent_api::{Agent, AgentError};
use minidsh::session_api::SessionId;
use minidsh_coding::{Coding, Opening};
use minidsh_temporal::Worker;
use std::time::Duration;

pub(crate) async fn work(
    app: App,
    queue: &Queue,
    max_sessions: usize,
    grace: Duration,
) -> Result<()> {
    if app.flags.session.is_some() || app.flags.latest {
        return Err(usage_error("a worker runs every session of its task queue, not a chosen one"));
    }
    let coding = app.coding;
    // Checked now, or the worker would take sessions only to fail them.
    coding.check_model()?;
    coding.store().await?;
    let store = coding.settings()?.store.unwrap_or_default();
    if !store.starts_with("postgres") {
        text::warn(
            "sessions are in files, so a frozen worker keeps them; use --store postgres://…",
        );
    }

    let client = queue.connect().await?;
    text::warn(format_args!("serving {client}"));
    let worker = Worker::new(&client, move |id| open(coding.clone(), id));
    worker.with_max_sessions(max_sessions).with_grace(grace).run().await?;
    Ok(())
}

/// A session goes on under the settings that it has logged, whichever worker takes it up.
async fn open(coding: Coding, id: SessionId) -> Result<Agent, AgentError> {
    let opening = Opening::session(id.clone()).with_logged_settings();
    match coding.open(opening).await {
        Ok(agent) => Ok(agent.into()),
        Err(error) => {
            text::warn(format_args!("session {id}: {}", with_causes(&error)));
            Err(error.into())
        }
    }
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let messages: Vec<String> = anyhow::Chain::new(error).map(ToString::to_string).collect();
    messages.join(": ")
}
