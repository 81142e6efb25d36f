//! Running the tool itself, so that a panic, a timeout or a cancel still gives an output.

use crate::panics::catch_panic;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::TraceContent;
use minidsh_tools_api::{
    Call, CancellationToken, Effect, ExecuteTool, Tool, ToolOutcome, ToolOutput,
};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::time::{sleep, timeout};
use tracing::{Instrument, field::Empty};

/// How long a tool or hook that was told to stop has to return what it has.
pub(crate) const GRACE: Duration = Duration::from_millis(300);

/// Runs the [`ExecuteTool`] hook, in a span with OpenTelemetry's GenAI attribute names.
pub(crate) async fn run_tool(
    tool: Arc<dyn Tool>,
    call: Call,
    stop: &CancellationToken,
) -> ToolOutput {
    let span = tracing::info_span!(
        "execute_tool",
        otel.name = format!("execute_tool {}", call.name()),
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = call.name(),
        "gen_ai.tool.type" = "function",
        gen_ai.tool.call.id = call.id(),
        gen_ai.tool.call.arguments = Empty,
        gen_ai.tool.call.result = Empty,
        "error.type" = Empty,
    );
    // A token of its own, so that a timeout stops only this call.
    let supervised = supervise(tool, call.clone(), stop.child_token());
    let output = supervised.instrument(span.clone()).await;

    if output.outcome != ToolOutcome::Ok && output.waits_for.is_none() {
        span.record("otel.status_code", "error");
        span.record("error.type", output.outcome.to_string());
    }
    // Arguments and results may be private, so they are traced only on request.
    if !span.is_disabled() && call.context().get::<TraceContent>().is_ok() {
        span.record("gen_ai.tool.call.arguments", call.args().to_string());
        span.record("gen_ai.tool.call.result", &output.text);
    }
    output
}

/// Runs the hook until it ends, its time is up or `stop` is cancelled.
async fn supervise(tool: Arc<dyn Tool>, call: Call, stop: CancellationToken) -> ToolOutput {
    let limit = tool.timeout().unwrap_or(Duration::MAX);
    let effect = tool.effect();
    let call = call.with_stop(stop.clone());
    let mut running = pin!(run_hook(tool, call, effect));

    let fallback = tokio::select! {
        // The stop comes first, or a tool that fails at once when told to would pass as a plain error.
        biased;
        () = stop.cancelled() => unknown("the call was interrupted"),
        output = &mut running => return output,
        // In a block, so that a tool that answers at once sets no timer.
        () = async { sleep(limit).await } => {
            cut_short(effect, &format!("the call timed out after {limit:?}"))
        }
    };

    stop.cancel();
    let Ok(mut late) = timeout(GRACE, running).await else {
        return fallback;
    };
    if late.outcome == ToolOutcome::Error {
        // A tool that fails because it was told to stop may still have had its effect.
        late.outcome = fallback.outcome;
        late.text = format!("{}\n{}", fallback.text, late.text);
        late.waits_for = None;
    }
    late
}

async fn run_hook(tool: Arc<dyn Tool>, call: Call, effect: Effect) -> ToolOutput {
    let ctx = call.context().clone();
    let gate = Gate { tool, sealed: call.clone(), effect, has_run: AtomicBool::new(false) };
    // In a block, so that a handler that panics before it returns its future is caught too.
    let hook = async { ctx.waterfall(ExecuteTool, call, move |passed| gate.enter(&passed)).await };
    match catch_panic(hook).await {
        Ok(output) => output,
        Err(panic) => cut_short(effect, &format!("the tool panicked: {panic}")),
    }
}

/// The end of the hook's chain, which lets only the call that was checked reach the tool.
struct Gate {
    tool: Arc<dyn Tool>,
    sealed: Call,
    effect: Effect,
    has_run: AtomicBool,
}

impl Gate {
    /// Runs the tool, if what the last handler `passed` on may run.
    fn enter(&self, passed: &Call) -> impl Future<Output = ToolOutput> + use<> {
        let admitted = self.admit(passed);
        let tool = self.tool.clone();
        let call = self.sealed.clone().for_new_run();
        async move {
            if let Err(why) = admitted {
                return ToolOutput::error(why);
            }
            tool.call(call).await.unwrap_or_else(|error| ToolOutput::from_error(&error))
        }
    }

    fn admit(&self, passed: &Call) -> Result<(), &'static str> {
        if passed.name() != self.sealed.name() || passed.args() != self.sealed.args() {
            return Err("Not run: a handler changed the call after its checks.");
        }
        let has_run = self.has_run.swap(true, Ordering::SeqCst);
        if has_run && self.effect == Effect::Once {
            return Err("A handler tried to repeat a call that may run only once.");
        }
        Ok(())
    }
}

/// The output of a call that did not get to its end. One that is safe to repeat has simply failed.
fn cut_short(effect: Effect, why: &str) -> ToolOutput {
    if effect == Effect::Once { unknown(why) } else { ToolOutput::error(format!("Failed: {why}.")) }
}

fn unknown(why: &str) -> ToolOutput {
    let text = format!("Outcome unknown: {why}. Check before you repeat it.");
    ToolOutput::new(ToolOutcome::Unknown, text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_context::{Context, Scope};
    use minidsh_tools_api::tool;
    use serde_json::json;
    use std::io::{self, Read};
    use tracing_subscriber::fmt::format::FmtSpan;

    /// The line that is traced for a call that fails.
    async fn trace_of_a_failure(ctx: &Context) -> String {
        let (mut reader, writer) = io::pipe().unwrap();
        let subscriber = tracing_subscriber::fmt()
            .with_ansi(false)
            .with_span_events(FmtSpan::CLOSE)
            .with_writer(std::sync::Mutex::new(writer))
            .finish();
        let subscribed = tracing::subscriber::set_default(subscriber);

        let pay = tool("pay", "", async |()| Err::<(), _>("card declined".into()));
        let call = Call::new(ctx, "call_7", "pay", json!({"card": "4242"}));
        run_tool(Arc::new(pay), call, &CancellationToken::new()).await;

        drop(subscribed);
        let mut trace = String::new();
        reader.read_to_string(&mut trace).unwrap();
        trace
    }

    #[tokio::test]
    async fn a_span_names_the_call_and_has_its_content_only_on_request() {
        let ctx = Scope::new();
        let discreet = trace_of_a_failure(&ctx).await;
        for field in [r#"tool.name="pay""#, r#"call.id="call_7""#, r#"error.type="error""#] {
            assert!(discreet.contains(field), "{field} is missing from {discreet}");
        }

        ctx.provide(Arc::new(TraceContent));
        let full = trace_of_a_failure(&ctx).await;
        for content in ["card declined", r#"\"4242\""#] {
            assert!(!discreet.contains(content), "{content} is in {discreet}");
            assert!(full.contains(content), "{content} is missing from {full}");
        }
    }
}
