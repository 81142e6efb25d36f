//! The parts that an agent gets where it was given no others.

use crate::agent_api::AgentLoop;
use crate::agent_loop::LogLoop;
use crate::context::{Context, Plugin};
use crate::llm::{LlmRouter, Retry};
use crate::llm_api::Llm;
use crate::prompt::SectionPrompt;
use crate::prompt_api::Prompt;
use crate::scheduler::ParallelScheduler;
use crate::session::SessionLog;
use crate::session_api::Sessions;
use crate::tools::ToolPipeline;
use crate::tools_api::{Scheduler, Tools};
use std::sync::Arc;

/// Marks a scope in which the default plugins are mounted, or are not wanted.
///
/// Child scopes see the mark, so agents that share a scope do not mount the plugins a second time.
struct PluginsSettled;

/// Keeps the default plugins out of `ctx`. It still gets the services that no agent can do without.
pub(crate) fn decline_plugins(ctx: &Context) {
    ctx.provide(Arc::new(PluginsSettled));
}

/// Mounts each default that neither `ctx` nor a scope above it has.
pub(crate) fn mount_missing(ctx: &Context) {
    mount_missing_services(ctx);
    mount_unless_provided::<PluginsSettled>(ctx, default_plugins);
}

/// Likewise, but without the plugins, which the builder may still be told to leave out. A service
/// that it is given later takes the place of the default.
pub(crate) fn mount_missing_services(ctx: &Context) {
    mount_unless_provided::<dyn Sessions>(ctx, SessionLog);
    mount_unless_provided::<dyn Llm>(ctx, LlmRouter);
    mount_unless_provided::<dyn Prompt>(ctx, SectionPrompt);
    mount_unless_provided::<dyn Tools>(ctx, ToolPipeline::default());
    mount_unless_provided::<dyn Scheduler>(ctx, ParallelScheduler::default());
    mount_unless_provided::<dyn AgentLoop>(ctx, LogLoop);
}

fn default_plugins(ctx: &Context) {
    ctx.provide(Arc::new(PluginsSettled));
    Retry::default().mount(ctx);
    #[cfg(feature = "compaction")]
    crate::compaction::Compaction::default().mount(ctx);
    #[cfg(feature = "repeats")]
    crate::repeats::RepeatWatch::default().mount(ctx);
}

fn mount_unless_provided<Service: ?Sized + 'static>(ctx: &Context, plugin: impl Plugin) {
    if ctx.get::<Service>().is_err() {
        plugin.mount(ctx);
    }
}
