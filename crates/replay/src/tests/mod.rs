//! Each test records a run of one agent, and replays it against another.

mod other_release;
mod redact;
mod same_release;
mod update;

use crate::{Recording, ReplayError};
use minidsh::prelude::*;
use minidsh::session_api::Store;
use minidsh_testkit::{Scripted, ScriptedModel};

/// Runs one turn on `script`, approving whatever waits.
async fn record(agent: Builder, script: impl IntoIterator<Item = Scripted>) -> Recording {
    let agent = agent.model(ScriptedModel::new(script)).build().await.unwrap();
    agent.run("Go.").await.unwrap();
    while !agent.waiting().is_empty() {
        agent.approve_all().await.unwrap();
    }
    recording_of(&agent).await
}

async fn recording_of(agent: &Agent) -> Recording {
    let store = agent.context().get::<dyn Store>().unwrap();
    Recording::from_store(&*store, agent.session().id()).await.unwrap()
}

#[track_caller]
fn assert_diverges(replayed: Result<crate::Replayed, ReplayError>, expected: &str) {
    match replayed {
        Err(error @ ReplayError::Diverged(_)) => {
            assert!(error.to_string().contains(expected), "no {expected:?} in: {error}");
        }
        other => panic!("expected a divergence with {expected:?}, but got {other:?}"),
    }
}

async fn replay(recording: &Recording, today: Builder) -> Result<crate::Replayed, ReplayError> {
    recording.replay(&today.into_scope().unwrap()).await
}
