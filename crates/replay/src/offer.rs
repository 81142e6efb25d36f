//! Tools that come and go for reasons outside the agent, and so are offered as the recording has them.

use crate::player::{Player, lock};
use crate::tools::recorded_call;
use async_trait::async_trait;
use minidsh_agent_api::BeforeRequest;
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_message::ToolSpec;
use minidsh_session_api::SessionContext;
use minidsh_tools_api::{BoxError, Call, Effect, Intent, Tool, ToolOutput, ToolsContext};
use std::sync::Arc;

/// Takes the agent's tool `name` out of each request whose recording does not have it.
pub(crate) fn as_recorded(ctx: &Context, player: Arc<Player>, name: String) {
    ctx.around(BeforeRequest, move |mut header, next| {
        if !recorded_offer(&player, next.context()).iter().any(|tool| tool.name == name) {
            header.tools.retain(|tool| tool.name != name);
        }
        next.run(header)
    });
}

/// Gives each request the outside tools of its recording, in their places, with a stand-in for each.
pub(crate) fn from_recording(ctx: &Context, player: Arc<Player>, is_outside: fn(&str) -> bool) {
    ctx.around(BeforeRequest, move |mut header, next| {
        let agent = next.context();
        header.tools.retain(|tool| !is_outside(&tool.name));
        // Each goes after the tool that it followed, since a handler may yet take others out.
        let mut place = 0;
        for spec in recorded_offer(&player, agent) {
            if !is_outside(&spec.name) {
                if let Some(own) = header.tools.iter().position(|tool| tool.name == spec.name) {
                    place = own + 1;
                }
                continue;
            }
            if agent.named::<dyn Tool>(&spec.name).is_none_or(|tool| tool.spec() != spec) {
                agent.add_tool(StandIn { spec: spec.clone(), player: player.clone() });
            }
            header.tools.insert(place, spec);
            place += 1;
        }
        next.run(header)
    });
}

/// The tools of the recorded request that the agent of `ctx` is about to make again.
fn recorded_offer(player: &Player, ctx: &Context) -> Vec<Arc<ToolSpec>> {
    let Some(tape) = ctx.session().ok().and_then(|session| player.tape(session.id())) else {
        return Vec::new();
    };
    let tape = lock(&tape);
    tape.request().map(|(recorded, _)| recorded.request.header().tools.clone()).unwrap_or_default()
}

/// A tool as a recording describes it. Its results come from the log, so it is never called.
struct StandIn {
    spec: Arc<ToolSpec>,
    player: Arc<Player>,
}

#[async_trait]
impl Tool for StandIn {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    /// A server that was trusted to say that a tool only reads has left that word in the call's start.
    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        let start = recorded_call(&self.player, call).and_then(|recorded| recorded.start);
        let only_reads = start.is_some_and(|start| start.effect == Effect::Read);
        // The empty path is every resource.
        Ok(if only_reads { Intent::Read("".into()) } else { Intent::Other })
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        Err("its server is not running".into())
    }
}
