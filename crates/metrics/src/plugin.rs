//! The hooks at which calls are counted and timed.

use crate::tally::{Stopwatch, Table, Tally};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::CallModel;
use minidsh_tools_api::{AfterTool, ExecuteTool, ToolOutcome};
use std::collections::BTreeMap;

/// The plugin, and its figures. Clones share them, so mount a clone and keep one to read.
///
/// Mounted before retry middleware it counts each request to a model, and after it each attempt.
#[derive(Debug, Clone, Default)]
pub struct Metrics {
    models: Table,
    tools: Table,
}

impl Metrics {
    /// Metrics with no calls yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The model calls so far, by the model's name.
    pub fn models(&self) -> BTreeMap<String, Tally> {
        self.models.snapshot()
    }

    /// The tool calls so far, by the name that the model called, even if no tool has it.
    pub fn tools(&self) -> BTreeMap<String, Tally> {
        self.tools.snapshot()
    }
}

impl Plugin for Metrics {
    fn mount(self, ctx: &Context) {
        count_and_time_models(ctx, self.models);
        time_tools(ctx, self.tools.clone());
        count_tools(ctx, self.tools);
    }
}

fn count_and_time_models(ctx: &Context, models: Table) {
    ctx.around(CallModel, move |request, next| {
        let models = models.clone();
        let name = request.header().model.name.clone();
        models.update(&name, |tally| tally.calls += 1);
        async move {
            let mut stopwatch = Stopwatch::start(models, name);
            // A cancelled call is dropped at the `await`, and so stays a failure.
            stopwatch.failed = true;
            let reply = next.run(request).await;
            stopwatch.failed = reply.is_err();
            reply
        }
    });
}

fn time_tools(ctx: &Context, tools: Table) {
    ctx.around(ExecuteTool, move |call, next| {
        let tools = tools.clone();
        let name = call.name().to_owned();
        async move {
            let _stopwatch = Stopwatch::start(tools, name);
            next.run(call).await
        }
    });
}

/// Counts at [`AfterTool`], since a call that is denied or malformed never reaches [`ExecuteTool`].
fn count_tools(ctx: &Context, tools: Table) {
    ctx.around(AfterTool, move |(call, output), next| {
        tools.update(call.name(), |tally| {
            tally.calls += 1;
            if output.outcome != ToolOutcome::Ok {
                tally.failed += 1;
            }
        });
        next.run((call, output))
    });
}
