//! Running the tool itself, so that a panic, a timeout or a cancel still gives an output.

use futures_util::FutureExt;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::TraceContent;
use minidsh_tools_api::{
    Call, CancellationToken, Effect, ExecuteTool, Tool, ToolOutcome, ToolOutput,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic::AssertUnwindSafe, pin::pin, time::Duration};
use tokio::time::{sleep, timeout};
use tracing::{Instrument, field::Empty};

/// How long a tool or hook that was told to stop has to return what it has.
pub(crate) const GRACE: Duration = Duration::from_millis(300);

/// Turns a panic into its message.
pub(crate) async fn contained<T>(work: impl Future<Output = T>) -> Result<T, String> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| {
        let text = panic.downcast_ref::<&str>().map(ToString::to_string);
        text.or_else(|| panic.downcast_ref().cloned()).unwrap_or_default()
    })
}

/// Runs the [`ExecuteTool`] hook, in a span with OpenTelemetry's GenAI attribute names.
pub(crate) async fn execute(
    tool: Arc<dyn Tool>,
    call: Call,
    stop: &CancellationToken,
) -> ToolOutput {
    let span = tracing::info_span!(
        "execute_tool",
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = call.name(),
        gen_ai.tool.call.id = call.id(),
        gen_ai.tool.call.arguments = Empty,
        gen_ai.tool.call.result = Empty,
        "error.type" = Empty,
    );
    let output = supervise(tool, call.clone(), stop.child_token()).instrument(span.clone()).await;
    if output.outcome != ToolOutcome::Ok && output.waits_for.is_none() {
        span.record("error.type", output.outcome.to_string());
    }
    if !span.is_disabled() && call.context().get::<TraceContent>().is_ok() {
        span.record("gen_ai.tool.call.arguments", call.args().to_string());
        span.record("gen_ai.tool.call.result", &output.text);
    }
    output
}

async fn supervise(tool: Arc<dyn Tool>, call: Call, stop: CancellationToken) -> ToolOutput {
    let (limit, once) = (tool.timeout(), tool.effect() == Effect::Once);
    let call = call.with_stop(stop.clone());
    let (ctx, sealed, ran) = (call.context().clone(), call.clone(), AtomicBool::new(false));
    let end = move |passed: Call| {
        let same = (passed.name(), passed.args()) == (sealed.name(), sealed.args());
        let again = same && ran.swap(true, Ordering::SeqCst) && once;
        let (tool, call) = (tool.clone(), sealed.clone());
        async move {
            match (same, again) {
                (false, _) => {
                    ToolOutput::error("Not run: a handler changed the call after its checks.")
                }
                (_, true) => {
                    ToolOutput::error("A handler tried to repeat a call that may run only once.")
                }
                _ => tool
                    .call(call)
                    .await
                    .unwrap_or_else(|error| ToolOutput::error(error.to_string())),
            }
        }
    };
    let cut_short = |unknown: bool, why: String| match unknown {
        true => ToolOutput::new(
            ToolOutcome::Unknown,
            format!("Outcome unknown: {why}. Check before you repeat it."),
        ),
        false => ToolOutput::error(format!("Failed: {why}.")),
    };
    let mut running = pin!(async {
        let output = contained(async { ctx.waterfall(ExecuteTool, call, end).await }).await;
        output.unwrap_or_else(|panic| cut_short(once, format!("the tool panicked: {panic}")))
    });
    let limit = limit.unwrap_or(Duration::MAX);
    let instead = tokio::select! {
        biased;
        output = &mut running => return output,
        () = stop.cancelled() => cut_short(true, "the call was interrupted".into()),
        () = async { sleep(limit).await } => cut_short(once, format!("the call timed out after {limit:?}")),
    };
    stop.cancel();
    match timeout(GRACE, running).await {
        // A tool that fails because it was told to stop may still have had its effect.
        Ok(output) if output.outcome == ToolOutcome::Error => {
            let mut stopped = output;
            (stopped.outcome, stopped.text) =
                (instead.outcome, format!("{}\n{}", instead.text, stopped.text));
            stopped.waits_for = None;
            stopped
        }
        late => late.unwrap_or(instead),
    }
}
