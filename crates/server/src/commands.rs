//! The routes that tell a session something, and answer with what came of it.

use crate::error::ApiError;
use crate::extract::{Body, Path, Query};
use crate::outcome::{Answers, Outcome};
use crate::server::Access;
use crate::sessions::InSession;
use base64::prelude::{BASE64_STANDARD, Engine};
use minidsh_host::message::{Block, Content, media};
use minidsh_host::session_api::{SessionId, SubagentLink};
use minidsh_host::{Command, InputStatus};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::OwnedSemaphorePermit;
use utoipa::{IntoParams, ToSchema};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Waiting {
    /// With `false`, answer at once. Hanging up cancels nothing either way.
    wait: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct AtInput {
    /// The session's id.
    #[param(value_type = String)]
    session: SessionId,
    /// The id of an input, or of another command.
    input: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct AtAwaited {
    /// The session's id.
    #[param(value_type = String)]
    session: SessionId,
    /// The `id` of what the session waits for.
    awaited: String,
    /// What follows that id's first slash.
    #[param(ignore)]
    inner: Option<String>,
}

impl AtAwaited {
    fn id(&self) -> String {
        match &self.inner {
            Some(inner) => SubagentLink::nested_id(&self.awaited, inner),
            None => self.awaited.clone(),
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Input {
    /// An id of your own, which makes the request safe to repeat.
    id: Option<String>,
    /// What the user says.
    content: String,
    /// Images and PDFs to show the model with it.
    #[serde(default)]
    files: Vec<File>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct File {
    /// Its bytes, in base64.
    data: String,
    /// What the model is told that a PDF is called.
    name: Option<String>,
}

impl Input {
    fn into_command(self, command: fn(Content) -> Command) -> Result<Command, ApiError> {
        let mut content = Content::from(self.content);
        for file in self.files {
            let block = media_block(file.data, file.name).map_err(ApiError::bad_request)?;
            content = content.with(block);
        }
        Ok(named(command(content), self.id))
    }
}

/// A file that a provider refuses would stay in the conversation, and fail every later turn.
pub(crate) fn media_block(base64: String, name: Option<String>) -> Result<Block, &'static str> {
    let bytes = BASE64_STANDARD.decode(&base64).map_err(|_| "a file is not in base64")?;
    match media::type_of(&bytes) {
        Some(media::PDF) => Ok(Block::pdf(name.as_deref().unwrap_or("document.pdf"), base64)),
        Some(image) => Ok(Block::image(image, base64)),
        None => Err("a file is no PNG, JPEG, GIF, WebP or PDF"),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Decision {
    /// An id of your own, which makes the request safe to repeat.
    pub(crate) id: Option<String>,
    pub(crate) approved: bool,
    /// Run the call with these arguments in place of the model's.
    #[schema(value_type = Option<Object>)]
    pub(crate) args: Option<Map<String, Value>>,
    /// Why. The model is told the reason for a denial.
    pub(crate) reason: Option<String>,
}

impl Decision {
    pub(crate) fn into_command(self, call: String) -> Result<Command, ApiError> {
        let command = match self.args {
            None if self.approved => Command::approve(call),
            None => Command::deny(call, ""),
            Some(args) if self.approved => Command::approve_edited(call, args.into()),
            Some(_) => return Err(ApiError::bad_request("a denial takes no arguments")),
        };
        Ok(named(command.with_reason(self.reason.unwrap_or_default()), self.id))
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delivery {
    /// An id of your own, which makes the request safe to repeat.
    id: Option<String>,
    /// The answer, or what the tool waits for.
    value: Value,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Named {
    /// An id of your own, which makes the request safe to repeat.
    id: Option<String>,
}

/// Send an input for a turn of its own, and create the session if need be.
#[utoipa::path(post, path = "/sessions/{session}/inputs",
    params(InSession, Waiting), request_body = Input, responses(Answers))]
pub(crate) async fn prompt(
    access: Access,
    Path(InSession { session }): Path<InSession>,
    Query(waiting): Query<Waiting>,
    Body(input): Body<Input>,
) -> Result<Outcome, ApiError> {
    carry_out(&access, &session, input.into_command(Command::prompt)?, &waiting).await
}

/// Show the model an input at its next step, even in the middle of a turn.
#[utoipa::path(post, path = "/sessions/{session}/steering",
    params(InSession, Waiting), request_body = Input, responses(Answers))]
pub(crate) async fn steer(
    access: Access,
    Path(InSession { session }): Path<InSession>,
    Query(waiting): Query<Waiting>,
    Body(input): Body<Input>,
) -> Result<Outcome, ApiError> {
    carry_out(&access, &session, input.into_command(Command::steer)?, &waiting).await
}

/// Approve or deny a call, and go on.
#[utoipa::path(post, path = "/sessions/{session}/approvals/{awaited}",
    params(AtAwaited, Waiting), request_body = Decision, responses(Answers))]
pub(crate) async fn decide(
    access: Access,
    Path(at): Path<AtAwaited>,
    Query(waiting): Query<Waiting>,
    Body(decision): Body<Decision>,
) -> Result<Outcome, ApiError> {
    carry_out(&access, &at.session, decision.into_command(at.id())?, &waiting).await
}

/// Answer a question, or give a tool the value that it waits for, now or later.
#[utoipa::path(post, path = "/sessions/{session}/deliveries/{awaited}",
    params(AtAwaited, Waiting), request_body = Delivery, responses(Answers))]
pub(crate) async fn deliver(
    access: Access,
    Path(at): Path<AtAwaited>,
    Query(waiting): Query<Waiting>,
    Body(delivery): Body<Delivery>,
) -> Result<Outcome, ApiError> {
    let command = named(Command::deliver(at.id(), delivery.value), delivery.id);
    carry_out(&access, &at.session, command, &waiting).await
}

/// Stop the open turn. Queued inputs then wait for the next input, or a resume.
#[utoipa::path(post, path = "/sessions/{session}/cancel",
    params(InSession, Waiting), request_body = Option<Named>, responses(Answers))]
pub(crate) async fn cancel(
    access: Access,
    Path(InSession { session }): Path<InSession>,
    Query(waiting): Query<Waiting>,
    Body(Named { id }): Body<Named>,
) -> Result<Outcome, ApiError> {
    carry_out(&access, &session, named(Command::cancel(), id), &waiting).await
}

/// Go on with a turn that ended unfinished, or with queued inputs.
#[utoipa::path(post, path = "/sessions/{session}/resume",
    params(InSession, Waiting), request_body = Option<Named>, responses(Answers))]
pub(crate) async fn resume(
    access: Access,
    Path(InSession { session }): Path<InSession>,
    Query(waiting): Query<Waiting>,
    Body(Named { id }): Body<Named>,
) -> Result<Outcome, ApiError> {
    carry_out(&access, &session, named(Command::resume(), id), &waiting).await
}

/// Cancel one input, whether it is queued or running, and answer with that input's outcome.
#[utoipa::path(post, path = "/sessions/{session}/inputs/{input}/cancel",
    params(AtInput, Waiting), request_body = Option<Named>, responses(Answers))]
pub(crate) async fn cancel_input(
    access: Access,
    Path(AtInput { session, input }): Path<AtInput>,
    Query(waiting): Query<Waiting>,
    Body(Named { id }): Body<Named>,
) -> Result<Outcome, ApiError> {
    let place = waiting.take_place(&access)?;
    access.send(session.as_str(), named(Command::cancel_input(&input), id)).await?;
    outcome(&access, &session, &input, place).await
}

/// Get the outcome of an earlier input or command.
#[utoipa::path(
    get,
    path = "/sessions/{session}/inputs/{input}",
    params(AtInput, Waiting),
    responses(Answers)
)]
pub(crate) async fn look_up(
    access: Access,
    Path(AtInput { session, input }): Path<AtInput>,
    Query(waiting): Query<Waiting>,
) -> Result<Outcome, ApiError> {
    let place = waiting.take_place(&access)?;
    outcome(&access, &session, &input, place).await
}

impl Waiting {
    /// None for a caller who does not wait.
    fn take_place(&self, access: &Access) -> Result<Option<OwnedSemaphorePermit>, ApiError> {
        if self.wait == Some(false) {
            return Ok(None);
        }
        Ok(Some(access.server.waiting.take("waiting callers")?))
    }
}

fn named(command: Command, id: Option<String>) -> Command {
    match id {
        Some(id) => command.with_id(id),
        None => command,
    }
}

async fn carry_out(
    access: &Access,
    session: &SessionId,
    command: Command,
    waiting: &Waiting,
) -> Result<Outcome, ApiError> {
    // Taken first, so that a 429 means that nothing was sent.
    let place = waiting.take_place(access)?;
    let id = command.id().to_owned();
    access.send(session.as_str(), command).await?;
    outcome(access, session, &id, place).await
}

/// Waits for the outcome of the command `id` if the caller has a `place` to wait in.
async fn outcome(
    access: &Access,
    session: &SessionId,
    id: &str,
    place: Option<OwnedSemaphorePermit>,
) -> Result<Outcome, ApiError> {
    let session = session.as_str();
    if place.is_none() {
        return Ok(Outcome::new(id, access.host.status(session, id).await?));
    }
    match access.wait_for(session, id).await? {
        InputStatus::Queued => Ok(Outcome::held_up(id, access.host.awaited(session).await?)),
        settled => Ok(Outcome::new(id, settled)),
    }
}
