//! Letting one command out of the sandbox, which a person is always asked about.

use async_trait::async_trait;
use minidsh_shell_api::{Sandboxing, ShellContext};
use minidsh_tools_api::session_api::is_replay;
use minidsh_tools_api::{BoxError, Call, Guard, Intent, Verdict};

const LEAVES: &str = "it would run outside the sandbox";
const NONE_HERE: &str = "this system has no sandbox, so it would run unconfined";

/// The guard that asks. The tool lets no command out unless this is mounted.
pub(crate) struct SandboxExit;

#[async_trait]
impl Guard for SandboxExit {
    async fn check(&self, call: &Call, intent: &Intent) -> Verdict {
        if call.name() != "shell" || !matches!(intent, Intent::Command(_)) {
            return Verdict::Allow;
        }
        if let Some(verdict) = call.recorded_verdict(&[LEAVES, NONE_HERE]) {
            return verdict;
        }
        reason_to_ask(call).map_or(Verdict::Allow, |reason| Verdict::Ask(reason.into()))
    }

    fn is_built_in(&self) -> bool {
        true
    }

    async fn asks_each_time(&self, call: &Call, intent: &Intent) -> bool {
        matches!(intent, Intent::Command(_)) && reason_to_ask(call) == Some(LEAVES)
    }
}

pub(crate) fn reason_to_ask(call: &Call) -> Option<&'static str> {
    match call.context().shell().ok()?.sandboxing() {
        Sandboxing::On if call.args()["sandbox"] == false => Some(LEAVES),
        Sandboxing::Missing => Some(NONE_HERE),
        _ => None,
    }
}

/// Whether the call, which the guards have let through, runs outside the sandbox.
pub(crate) fn is_let_out(call: &Call) -> Result<bool, BoxError> {
    if call.context().get::<SandboxExit>().is_err() {
        return Ok(false);
    }
    let Some(reason) = reason_to_ask(call) else { return Ok(false) };
    // A recording may come from anywhere, and its approvals with it.
    if is_replay(call.context()) {
        return Err(format!("Not run in a replay: {reason}.").into());
    }
    let Some(session) = call.session() else { return Ok(true) };
    let state = session.state();
    let request = state.step().and_then(|step| step.call(call.id())?.asked.clone());
    let Some(request) = request else { return Ok(false) };
    if reason == LEAVES {
        return Ok(true);
    }
    // An approval that was given on a machine with a sandbox is none for this one.
    Ok(request.preview.as_deref().is_some_and(|shown| shown.contains(reason)))
}
