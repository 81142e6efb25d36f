//! How the command ends: its exit status, and its last words.

use crate::{output, signals, text};
use minidsh::agent_api::Outcome;
use minidsh::session_api::{EndReason, SessionId};
use minidsh_coding::CodingError;
use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Done = 0,
    Failed = 1,
    WrongUsage = 2,
    WaitingForApproval = 3,
    LimitReached = 4,
    Interrupted = 130,
}

/// The command was used wrongly.
#[derive(Debug)]
struct Usage(String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// An error that exits with [`Status::WrongUsage`].
pub(crate) fn usage_error(message: impl Into<String>) -> anyhow::Error {
    Usage(message.into()).into()
}

/// Says how the command failed, if it did, sees its output written, and gives its status.
pub(crate) async fn conclude(ended: anyhow::Result<Status>) -> Status {
    let mut status = ended.unwrap_or_else(|error| report_error(&error));
    if let Err(error) = output::finish().await {
        text::warn(format_args!("cannot write the output: {error}"));
        // Unless there was a signal, it was this failure that interrupted the turn.
        if matches!(status, Status::Done | Status::Interrupted) {
            status = Status::Failed;
        }
    }
    if status == Status::Failed && signals::is_stop_requested() {
        status = Status::Interrupted;
    }
    output::finish_errors().await;
    status
}

fn report_error(error: &anyhow::Error) -> Status {
    text::warn(format_args!("{error:#}"));
    let coding_error = error.downcast_ref::<CodingError>();
    if error.is::<Usage>() || coding_error.is_some_and(CodingError::is_usage) {
        Status::WrongUsage
    } else {
        Status::Failed
    }
}

/// What the user can type to go on with a turn that is not done.
pub(crate) struct NextCommands {
    pub(crate) decide: String,
    pub(crate) resume: String,
}

/// Gives the status for `outcome`. If the turn is not done, says why, and which command goes on.
pub(crate) fn report_outcome(
    id: &SessionId,
    outcome: &Outcome,
    cause: Option<String>,
    next: &NextCommands,
) -> Status {
    let status = status_of(outcome);
    let advice = match status {
        Status::WaitingForApproval => format!("\n{} goes on", next.decide),
        Status::LimitReached | Status::Interrupted => format!("; {} goes on", next.resume),
        Status::Done | Status::Failed | Status::WrongUsage => String::new(),
    };
    if !matches!(outcome, Outcome::Done(_)) {
        let what = cause.unwrap_or_else(|| outcome.to_string());
        text::warn(format_args!("session {id}: {what}{advice}"));
    }
    status
}

fn status_of(outcome: &Outcome) -> Status {
    match outcome {
        Outcome::Suspended(_) => Status::WaitingForApproval,
        Outcome::Stopped { reason: EndReason::Refused, .. } => Status::Failed,
        Outcome::Stopped { reason: EndReason::Interrupted, .. } => Status::Interrupted,
        Outcome::Stopped { .. } => Status::LimitReached,
        _ => Status::Done,
    }
}

/// The answer with its line end, also if it was cut off or is a refusal.
pub(crate) fn answer_of(outcome: &Outcome) -> Option<String> {
    match outcome {
        Outcome::Done(_)
        | Outcome::Stopped { reason: EndReason::OutputLimit | EndReason::Refused, .. } => {
            Some(format!("{}\n", outcome.text()))
        }
        _ => None,
    }
}
