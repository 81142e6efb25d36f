//! What a caller is told about their command.

use crate::error::ApiError;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use minidsh_host::agent_api::llm_api::ModelError;
use minidsh_host::{Awaited, InputStatus};
use serde::Serialize;
use utoipa::{IntoResponses, ToSchema};

/// Where a command stands.
#[derive(Serialize, ToSchema)]
pub(crate) struct Outcome {
    /// The command's id. Send it again with this id to get the same answer.
    id: String,
    status: Status,
    /// The model's last reply, once the turn has ended.
    text: String,
    /// What the session waits for.
    #[schema(value_type = Vec<AwaitedSchema>)]
    waiting: Vec<Awaited>,
    /// Why it stopped, such as `interrupted`, `step_limit` or `error`. It is `queued` for an input
    /// that stands behind a turn which is suspended or was cancelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// How the model failed, as in the log: its `kind`, its `message`, and what else is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    error: Option<ModelError>,
}

/// `queued` and `running` are only for those who do not wait.
#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    Done,
    Suspended,
    Stopped,
    Queued,
    Running,
}

/// One thing that a session waits for. An approval also has `name`, `args`, and perhaps `reason` and
/// `preview`. A delivery may have a `deadline`, and a `question` with its `text` and `schema`.
#[derive(ToSchema)]
#[schema(as = Awaited)]
#[expect(dead_code, reason = "it describes a type of a crate that knows no OpenAPI")]
pub(crate) struct AwaitedSchema {
    /// `approval`, `delivery` or `external`.
    r#type: String,
    /// The call to decide, or the key to deliver to.
    id: String,
}

/// What a route that takes a command answers.
#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes")]
pub(crate) enum Answers {
    /// The command's outcome.
    #[response(status = OK)]
    Settled(Outcome),
    /// The command is logged, and its work goes on.
    #[response(status = ACCEPTED)]
    Accepted(Outcome),
    /// Why it failed. After a status below 500 the command has had no effect.
    #[response(status = "default")]
    Failed(ApiError),
}

impl Outcome {
    pub(crate) fn new(id: &str, status: InputStatus) -> Self {
        let mut outcome = Outcome {
            id: id.to_owned(),
            status: Status::Done,
            text: status.text().to_owned(),
            waiting: status.waiting().to_vec(),
            reason: None,
            error: None,
        };
        match status {
            InputStatus::Queued => outcome.status = Status::Queued,
            InputStatus::Running => outcome.status = Status::Running,
            InputStatus::Suspended { .. } => outcome.status = Status::Suspended,
            InputStatus::Stopped { reason, .. } => {
                outcome.status = Status::Stopped;
                outcome.reason = Some(reason.to_string());
            }
            InputStatus::Failed { error } => {
                outcome.status = Status::Stopped;
                outcome.reason = Some("error".into());
                outcome.error = Some(*error);
            }
            _ => {}
        }
        outcome
    }

    /// For an input that stays queued until the session gets what it is `waiting` for, or a resume.
    pub(crate) fn held_up(id: &str, waiting: Vec<Awaited>) -> Self {
        let status = if waiting.is_empty() { Status::Stopped } else { Status::Suspended };
        Outcome {
            status,
            waiting,
            reason: Some("queued".into()),
            ..Outcome::new(id, InputStatus::Queued)
        }
    }
}

impl IntoResponse for Outcome {
    fn into_response(self) -> Response {
        let goes_on = matches!(self.status, Status::Queued | Status::Running);
        let code = if goes_on { StatusCode::ACCEPTED } else { StatusCode::OK };
        (code, Json(self)).into_response()
    }
}
