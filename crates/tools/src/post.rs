//! Running the [`AfterTool`] hook, so that a handler that fails lets nothing through.

use crate::execute::GRACE;
use crate::panics::catch_panic;
use minidsh_eventbus::EventBus;
use minidsh_tools_api::{AfterTool, Call, CancellationToken, ToolOutput};

/// The output as the handlers leave it. If they do not finish, only its outcome is kept, since one
/// of them may be there to redact it.
pub(crate) async fn review(
    call: &Call,
    output: ToolOutput,
    stop: &CancellationToken,
) -> ToolOutput {
    let outcome = output.outcome;
    // In a block, so that a handler that panics before it returns its future is caught too.
    let hook = async {
        let input = (call.clone(), output);
        call.context().waterfall(AfterTool, input, async |(_, output)| output).await
    };
    let out_of_time = async {
        stop.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    let why = tokio::select! {
        biased;
        reviewed = catch_panic(hook) => match reviewed {
            Ok(output) => return output,
            Err(panic) => format!("a hook panicked: {panic}"),
        },
        () = out_of_time => "the turn was stopped".to_owned(),
    };
    ToolOutput::new(outcome, format!("The result ({outcome}) is withheld: {why}"))
}
