//! What the log's record of an open call means for the next attempt at it.

use minidsh_session_api::{CallState, CallStatus, Effect};
use serde_json::Value;

/// What to do with an open call.
pub(crate) enum Recovery {
    /// It has not run, or it may run again.
    Proceed,
    /// It suspended, and what it waits for has not come.
    StillSuspended,
    /// It may have had its effect, and must not have it twice.
    MayHaveRun,
}

/// Judges a call whose tool has `current_effect` today.
pub(crate) fn assess(logged: &CallState, current_effect: Effect) -> Recovery {
    let is_once = current_effect == Effect::Once;
    let Some(start) = &logged.started else {
        // A call is in doubt if records were lost, and its start may have been among them. One
        // that a person refused cannot have started.
        let was_refused = logged.decision().is_some_and(|decision| !decision.approved);
        if logged.in_doubt && is_once && !was_refused {
            return Recovery::MayHaveRun;
        }
        return Recovery::Proceed;
    };
    // The tool may have changed since the call started, so both its words must allow a repeat.
    if start.effect == Effect::Once || is_once {
        return Recovery::MayHaveRun;
    }
    if logged.status() == CallStatus::Waiting {
        return Recovery::StillSuspended;
    }
    Recovery::Proceed
}

/// The call's final arguments, if the log has them: those that were shown for approval, or else
/// those with which it started.
pub(crate) fn sealed_args(logged: &CallState) -> Option<&Value> {
    if let Some(request) = &logged.asked {
        return Some(&request.args);
    }
    let start = logged.started.as_ref()?;
    // A start repeats the arguments only if a hook rewrote them.
    Some(start.args.as_ref().unwrap_or(&logged.called.args))
}
