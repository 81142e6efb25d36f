//! The plugin in a whole agent.

mod history;
mod in_vain;
mod long_turn;
mod refusals;
mod summaries;

use crate::Compaction;
use minidsh::Agent;
use minidsh_llm_api::Model;
use minidsh_session_api::Event;

/// A builder with no plugin but this one.
fn builder(model: impl Model, window: u64) -> minidsh::Builder {
    Agent::builder()
        .without_defaults()
        .plugin(Compaction)
        .model(model)
        .configure(move |config| config.context_window = Some(window))
}

/// The text of each message that the model sees.
fn surface(agent: &Agent) -> Vec<String> {
    agent.session().derive_messages().iter().map(|message| message.content.clone()).collect()
}

async fn events(agent: &Agent) -> Vec<Event> {
    let records = agent.session().records().await.unwrap();
    records.into_iter().map(|record| record.event).collect()
}
