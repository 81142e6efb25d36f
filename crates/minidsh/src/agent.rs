//! The agent handle, with a builder and one stream of its events.

use crate::context::{Context, Scope};
use crate::eventbus::Subscription;
use crate::llm_api::Delta;
use crate::session_api::Record;
use crate::tools_api::ToolProgress;
use crate::{Builder, agent_api};
use serde::Serialize;
use std::io;
use std::ops::Deref;

/// How far a reader of [`Agent::events`] may fall behind, counted in the events' JSON.
const MAX_UNREAD_BYTES: usize = 64 << 20;

/// Something that has just happened in an agent.
///
/// It serializes as the variant's name in `type`, and what the variant holds in `data`. A record has
/// the form that it has in the log, and [`Delta`] lists its own forms.
///
/// ```json
/// {"type": "record", "data": {"seq": 4, "time": 1000, "type": "step/start"}}
/// {"type": "delta", "data": {"type": "text", "data": "Hel"}}
/// {"type": "progress", "data": {"id": "call_7", "text": "Compiling"}}
/// ```
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentEvent {
    /// A record was appended to its log.
    Record(Box<Record>),
    /// More of the model's reply arrived.
    Delta(Delta),
    /// A running tool gave more output.
    Progress(ToolProgress),
}

/// An agent: a set of parts, and one session that they work on.
///
/// It dereferences to [`agent_api::Agent`], so it has all the methods of that, such as
/// [`run`](agent_api::Agent::run) and [`resume`](agent_api::Agent::resume). It is `Send` and `Sync`.
/// Clones are handles on the same agent, which ends with the last of them.
#[derive(Debug, Clone)]
pub struct Agent(agent_api::Agent);

impl Agent {
    /// Begins an agent in a scope of its own.
    pub fn builder() -> Builder {
        Builder::new(Scope::new())
    }

    /// Begins an agent in a child scope of `parent`, so that it shares the parts that are there.
    ///
    /// ```
    /// use minidsh::llm::EchoModel;
    /// use minidsh::prelude::*;
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
    /// let now = tool("now", "The time", async |(): ()| Ok("noon"));
    /// let shared = Agent::builder().tool(now).into_scope()?;
    ///
    /// for customer in ["ada", "bo"] {
    ///     let builder = Agent::builder_in(&shared).model(EchoModel::new());
    ///     let agent = builder.session(customer).build().await?;
    ///     assert!(agent.context().named::<dyn Tool>("now").is_some());
    /// }
    /// # Ok(()) }
    /// ```
    pub fn builder_in(parent: &Context) -> Builder {
        Builder::new(parent.child())
    }

    /// A stream of this agent's events from now on, without those of its subagents.
    ///
    /// The stream ends when the agent is closed or dropped. A slow reader never holds the agent up:
    /// one that falls 65,536 events or 64 MiB behind gets [`Lagged`](crate::eventbus::Lagged) and
    /// misses the oldest. [`with_size`](Subscription::with_size) sets another limit on the bytes.
    pub fn events(&self) -> Subscription<AgentEvent> {
        let ctx = self.context();
        Subscription::new(ctx)
            .with_size(MAX_UNREAD_BYTES, json_bytes)
            .with(own_events(ctx, |record| AgentEvent::Record(Box::new(record))))
            .with(own_events(ctx, AgentEvent::Delta))
            .with(own_events(ctx, AgentEvent::Progress))
    }
}

/// A filter for a subscription that wraps the events of the scope of `ctx`. It leaves out those that
/// come up from scopes below it, which are its subagents'.
fn own_events<E: Clone>(
    ctx: &Context,
    wrap: fn(E) -> AgentEvent,
) -> impl Fn(&E, &Context) -> Option<AgentEvent> + use<E> {
    let ctx = ctx.clone();
    move |event, emitter| if emitter.same_scope(&ctx) { Some(wrap(event.clone())) } else { None }
}

/// The length of the event's JSON, which stands for its size without naming each kind's fields.
fn json_bytes(event: &AgentEvent) -> usize {
    let mut counter = ByteCounter(0);
    // Neither the counter nor an event can fail.
    _ = serde_json::to_writer(&mut counter, event);
    counter.0
}

struct ByteCounter(usize);

impl io::Write for ByteCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Deref for Agent {
    type Target = agent_api::Agent;

    fn deref(&self) -> &agent_api::Agent {
        &self.0
    }
}

impl From<agent_api::Agent> for Agent {
    fn from(agent: agent_api::Agent) -> Self {
        Agent(agent)
    }
}

impl From<Agent> for agent_api::Agent {
    fn from(agent: Agent) -> Self {
        agent.0
    }
}
