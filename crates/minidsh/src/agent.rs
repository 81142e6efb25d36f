//! The agent handle, with a builder and one stream of its events.

use crate::context::{Context, Scope};
use crate::eventbus::Subscription;
use crate::llm_api::Delta;
use crate::session_api::Record;
use crate::tools_api::ToolProgress;
use crate::{Builder, agent_api};
use std::ops::Deref;

/// Something that has just happened in an agent.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum AgentEvent {
    /// A record was appended to its log.
    Record(Box<Record>),
    /// More of the model's reply arrived.
    Delta(Delta),
    /// A running tool gave more output.
    Progress(ToolProgress),
}

/// An agent. It is `Send + Sync + Clone`, and has all the methods of [`agent_api::Agent`].
#[derive(Debug, Clone)]
pub struct Agent(agent_api::Agent);

impl Agent {
    /// Begins an agent in a scope of its own.
    pub fn builder() -> Builder {
        Builder::new(Scope::new())
    }

    /// Begins an agent that shares what `parent` has. See [`Builder::into_scope`].
    pub fn builder_in(parent: &Context) -> Builder {
        Builder::new(parent.child())
    }

    /// This agent's events from now on, without those of its subagents.
    pub fn events(&self) -> Subscription<AgentEvent> {
        fn own<E: Clone>(
            ctx: &Context,
            wrap: fn(E) -> AgentEvent,
        ) -> impl Fn(&E, &Context) -> Option<AgentEvent> + use<E> {
            let ctx = ctx.clone();
            move |event, from| from.same_scope(&ctx).then(|| wrap(event.clone()))
        }
        let ctx = self.context();
        Subscription::new(ctx)
            .with(own(ctx, |record| AgentEvent::Record(Box::new(record))))
            .with(own(ctx, AgentEvent::Delta))
            .with(own(ctx, AgentEvent::Progress))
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
