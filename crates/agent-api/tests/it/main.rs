//! The handle, over the real loop and log. Where a story needs a turn that is open, it writes that
//! turn into the log itself.

mod approvals;
mod inputs;
mod lifetime;
mod outcomes;
mod senders;
mod turns;

use minidsh_agent_api::{Agent, Outcome};
use minidsh_agent_loop::LogLoop;
use minidsh_context::Scope;
use minidsh_llm::{LlmRouter, Scripted, ScriptedModel};
use minidsh_llm_api::{AsAdapter, LlmContext, StopReason, Usage};
use minidsh_message::Message;
use minidsh_session::{MemoryStore, SessionLog};
use minidsh_session_api::{
    ApprovalRequest, AssistantMessage, EndReason, Event, SessionId, StepStart, ToolCalled,
    TurnStart, USER, UserMessage,
};
use serde_json::json;
use std::time::Duration;

fn say(text: &str) -> Scripted {
    Message::assistant(text).into()
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn session_id() -> SessionId {
    "s".parse().unwrap()
}

fn scope(store: &MemoryStore, script: impl IntoIterator<Item = Scripted>) -> Scope {
    let scope = Scope::new();
    scope.mount(store.clone()).unwrap();
    scope.mount(SessionLog).unwrap();
    scope.mount(LlmRouter).unwrap();
    scope.mount(LogLoop).unwrap();
    scope.add_adapter("scripted", AsAdapter::new(ScriptedModel::new(script)));
    scope
}

async fn agent(script: impl IntoIterator<Item = Scripted>) -> Agent {
    Agent::open(scope(&MemoryStore::new(), script), session_id()).await.unwrap()
}

/// Leaves a new agent with a turn in which `call_6` and `call_7` wait for an approval.
async fn suspend(agent: &Agent) {
    let turn = vec![
        TurnStart::new().into(),
        StepStart::new().into(),
        UserMessage::new("Pay both.", USER).into(),
        AssistantMessage::new("", StopReason::ToolUse, Usage::default()).into(),
        ToolCalled::new("call_6", "pay", json!({})).into(),
        ToolCalled::new("call_7", "pay", json!({})).into(),
        ApprovalRequest::new("call_6", "pay", json!({})).into(),
        ApprovalRequest::new("call_7", "pay", json!({})).into(),
    ];
    agent.session().append_all(turn).await.unwrap();
}

/// The events that follow the record `seq`.
async fn events_after(agent: &Agent, seq: u64) -> Vec<Event> {
    let records = agent.session().records().await.unwrap();
    records.into_iter().filter(|record| record.seq > seq).map(|record| record.event).collect()
}

fn last_seq(agent: &Agent) -> u64 {
    agent.session().state().seq()
}

/// The text of each message that the model would see.
fn conversation(agent: &Agent) -> Vec<String> {
    agent.session().derive_messages().iter().map(|message| message.content.clone()).collect()
}

#[track_caller]
fn stop_reason(outcome: Outcome) -> EndReason {
    match outcome {
        Outcome::Stopped { reason, .. } => reason,
        other => panic!("the turn did not stop: {other:?}"),
    }
}
