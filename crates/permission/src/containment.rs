//! Whether the sandbox makes it safe to run a command unasked.

use crate::mode::Mode;
use minidsh_shell_api::{Containment, ShellContext};
use minidsh_tools_api::Call;
use minidsh_tools_api::session_api::Playback;

const NOT_HELD: &str = "nothing holds this command";

/// None in a mode that does not count on a sandbox. The error is the reason to ask a person.
pub(crate) async fn check(mode: Mode, call: &Call) -> Option<Result<(), String>> {
    let containment = match mode {
        Mode::Plan => Containment::ReadOnly,
        Mode::Auto => Containment::Offline,
        _ => return None,
    };
    // It is a fact about the machine that made the recording.
    if let Ok(playback) = call.context().get::<dyn Playback>() {
        let reason =
            call.session().and_then(|session| playback.reason_to_ask(session.id(), call.id()));
        return match reason {
            Some(reason) if reason.starts_with(NOT_HELD) => Some(Err(reason)),
            _ => Some(Ok(())),
        };
    }
    let checked = match call.context().shell() {
        Ok(shell) => shell.check_containment(containment).await,
        Err(missing) => Err(missing.to_string()),
    };
    Some(checked.map_err(|why| format!("{NOT_HELD}: {why}")))
}
