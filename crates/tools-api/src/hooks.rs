//! The three points of the pipeline that a plugin can wrap.
//!
//! The first handler that was registered is the outermost.

use crate::{Call, ToolOutput};
use minidsh_eventbus::Hook;

/// The hook before the checks. A handler may rewrite the arguments, or refuse the call with an
/// `Err` whose reason the model sees.
///
/// **When it runs.** First of all, so the schema check, the guards and the person who approves all
/// see what it returns. It does not run for an unknown tool, or for arguments that are no JSON
/// object. A scheduler needs a parallel call's final arguments to place it, so the hook may run
/// before earlier calls of the step have, and for a call that then does not run.
///
/// **It may run more than once** for a call: after a crash, and whenever a call that was held
/// behind another is taken up again. Once the arguments are in the log, with a request for approval
/// or with the call's start, it is skipped and those arguments are used.
///
/// Only the arguments are taken from the call that a handler returns. If a handler panics, the call
/// does not run.
///
/// ```
/// use minidsh_tools_api::{BeforeTool, context::Scope, eventbus::EventBus};
///
/// let ctx = Scope::new();
/// ctx.around(BeforeTool, |call, next| {
///     let mut args = call.args().clone();
///     args["dry_run"] = true.into();
///     next.run(call.with_args(args))
/// });
/// ```
#[derive(Debug, Clone, Copy)]
pub struct BeforeTool;

impl Hook for BeforeTool {
    type Input = Call;
    type Output = Result<Call, String>;
}

/// The hook around the tool. A handler may time it, retry it, or answer in its place.
///
/// **When it runs.** After the call has passed every check and its start is in the log. The tool's
/// timeout covers the handlers too. The call is sealed: if a handler passes on one with another name
/// or other arguments, `next` answers with an error and the tool does not run.
///
/// **It begins at most once** for a call whose [effect](crate::Tool::effect) is `Once`. A second
/// `next.run` goes through the inner handlers again, but gives an error in place of running the tool.
/// For any other call the hook runs again after a crash and after each suspension, and a handler may
/// repeat `next.run`.
///
/// A panic in a handler counts as the tool's.
///
/// ```
/// use minidsh_tools_api::{ExecuteTool, context::Scope, eventbus::EventBus};
///
/// let ctx = Scope::new();
/// ctx.around(ExecuteTool, |call, next| async move {
///     let began = std::time::Instant::now();
///     let output = next.run(call).await;
///     output.with_meta("seconds", began.elapsed().as_secs_f64())
/// });
/// ```
#[derive(Debug, Clone, Copy)]
pub struct ExecuteTool;

impl Hook for ExecuteTool {
    type Input = Call;
    type Output = ToolOutput;
}

/// The hook on each output before it is logged. A handler may redact it or add to it.
///
/// **When it runs.** Before the text is cut to size. It also runs for a call that was refused or
/// could not run. A handler then gets the arguments that the model sent, and cannot change the
/// outcome. It does not run when a call suspends, or for one that a stopped turn never reached.
///
/// **It may run more than once** for a call, if the process dies before the result is in the log.
///
/// If a handler panics, or is not done 300 ms after the turn was stopped, the output is withheld:
/// the handler may have been there to keep something from the model.
///
/// ```
/// use minidsh_tools_api::{AfterTool, context::Scope, eventbus::EventBus};
///
/// let ctx = Scope::new();
/// ctx.around(AfterTool, |(call, mut output), next| {
///     output.text = output.text.replace("hunter2", "[password]");
///     next.run((call, output))
/// });
/// ```
#[derive(Debug, Clone, Copy)]
pub struct AfterTool;

impl Hook for AfterTool {
    type Input = (Call, ToolOutput);
    type Output = ToolOutput;
}
