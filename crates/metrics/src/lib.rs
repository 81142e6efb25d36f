//! Counts and times every model call and tool call, failed ones too. The loop knows nothing of it.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_metrics::Metrics;
//!
//! let (ctx, metrics) = (Scope::new(), Metrics::new());
//! ctx.mount(metrics.clone())?;
//! // … run agents in this scope or below it …
//! for (tool, tally) in metrics.tools() {
//!     println!("{tool}: {} calls, {} failed, {:?}", tally.calls, tally.failed, tally.time);
//! }
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```

use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::CallModel;
use minidsh_tools_api::{AfterTool, ExecuteTool, ToolOutcome};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The calls of one tool or one model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// How many there were.
    pub calls: u64,
    /// How many of them failed, were refused or were cancelled.
    pub failed: u64,
    /// How long they ran, added up.
    pub time: Duration,
}

#[derive(Debug, Clone, Default)]
struct Table(Arc<Mutex<BTreeMap<String, Tally>>>);

impl Table {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Tally>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, name: &str, change: impl FnOnce(&mut Tally)) {
        change(self.lock().entry(name.into()).or_default());
    }
}

/// Adds its time when it is dropped, so that a call that panics or is cancelled is counted too.
struct Stopwatch {
    table: Table,
    name: String,
    began: Instant,
    failed: bool,
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        self.table.change(&self.name, |tally| {
            tally.time += self.began.elapsed();
            tally.failed += u64::from(self.failed);
        });
    }
}

/// The figures. Mount a clone, and keep one to read.
///
/// Mounted after retry middleware it counts each attempt, and before it each request.
#[derive(Debug, Clone, Default)]
pub struct Metrics {
    models: Table,
    tools: Table,
}

impl Metrics {
    /// No calls yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// By the model's name.
    pub fn models(&self) -> BTreeMap<String, Tally> {
        self.models.lock().clone()
    }

    /// By the tool's name.
    pub fn tools(&self) -> BTreeMap<String, Tally> {
        self.tools.lock().clone()
    }
}

impl Plugin for Metrics {
    fn mount(self, ctx: &Context) {
        let Metrics { models, tools } = self;
        ctx.around(CallModel, move |request, next| {
            let (table, name) = (models.clone(), request.header().model.name.clone());
            table.change(&name, |tally| tally.calls += 1);
            async move {
                let mut watch = Stopwatch { table, name, began: Instant::now(), failed: true };
                next.run(request).await.inspect(|_| watch.failed = false)
            }
        });
        let timed = tools.clone();
        ctx.around(ExecuteTool, move |call, next| {
            let (table, name) = (timed.clone(), call.name().into());
            async move {
                let _watch = Stopwatch { table, name, began: Instant::now(), failed: false };
                next.run(call).await
            }
        });
        ctx.around(AfterTool, move |(call, output), next| {
            tools.change(call.name(), |tally| {
                tally.calls += 1;
                tally.failed += u64::from(output.outcome != ToolOutcome::Ok);
            });
            next.run((call, output))
        });
    }
}
