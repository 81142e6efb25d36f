//! What a client sends for a run, and the commands that follow from it.

use super::interrupt::{self, ResumeEntry};
use super::message::Message;
use crate::error::ApiError;
use crate::server::Access;
use minidsh_host::session_api::SessionId;
use minidsh_host::{Command, HostError, InputStatus};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashSet;
use utoipa::ToSchema;

/// AG-UI's `RunAgentInput`.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunInput {
    /// The session's id.
    #[schema(value_type = String, pattern = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$")]
    pub(super) thread_id: SessionId,
    pub(super) run_id: String,
    /// The user's messages at the end are the new inputs. The log has the rest.
    messages: Vec<Message>,
    resume: Option<Vec<ResumeEntry>>,
    #[serde(default)]
    tools: Value,
    #[serde(default)]
    context: Value,
    #[serde(default)]
    state: Value,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) commands: Vec<Command>,
    pub(super) ignored: Vec<Ignored>,
}

/// Something that the client sent, and that has no effect.
#[derive(Serialize)]
pub(super) struct Ignored {
    kind: &'static str,
    /// For people.
    message: String,
}

impl Ignored {
    pub(super) fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Ignored { kind, message: message.into() }
    }
}

impl RunInput {
    pub(super) fn message_ids(&self) -> HashSet<String> {
        self.messages.iter().map(|message| message.id.clone()).collect()
    }

    /// Works out all the commands before any is sent, so that a mistake in one sends none.
    pub(super) async fn plan(
        &self,
        access: &Access,
        thread_exists: bool,
    ) -> Result<Plan, ApiError> {
        let mut plan = Plan::default();
        for (name, value) in
            [("tools", &self.tools), ("context", &self.context), ("state", &self.state)]
        {
            if !is_empty(value) {
                plan.ignored.push(Ignored::new(name, format!("the client's {name}")));
            }
        }

        self.plan_answers(access, thread_exists, &mut plan).await?;
        self.plan_prompts(access, thread_exists, &mut plan).await?;
        self.plan_retry(access, &mut plan).await?;
        Ok(plan)
    }

    /// Adds a command for each answer to an interrupt that still waits.
    async fn plan_answers(
        &self,
        access: &Access,
        thread_exists: bool,
        plan: &mut Plan,
    ) -> Result<(), ApiError> {
        let session = self.thread_id.as_str();
        let answers = self.resume.as_deref().unwrap_or_default();
        let awaited = if answers.is_empty() || !thread_exists {
            Vec::new()
        } else {
            access.host.awaited(session).await?
        };
        let mut answered = HashSet::new();
        for answer in answers {
            if !answered.insert(&answer.interrupt_id) {
                return Err(ApiError::bad_request(format!(
                    "{} is answered twice",
                    answer.interrupt_id
                )));
            }
            match awaited.iter().find(|awaited| awaited.id() == answer.interrupt_id) {
                Some(awaited) => plan.commands.push(interrupt::command_for(awaited, answer)?),
                // No error, since a client cannot go on without answering each interrupt that it saw.
                None => {
                    let what =
                        format!("the answer to {}, which no longer waits", answer.interrupt_id);
                    plan.ignored.push(Ignored::new("answer", what));
                }
            }
        }
        Ok(())
    }

    /// Adds a prompt for each of the user's last messages that the log does not have yet.
    async fn plan_prompts(
        &self,
        access: &Access,
        thread_exists: bool,
        plan: &mut Plan,
    ) -> Result<(), ApiError> {
        let history_length = self
            .messages
            .iter()
            .rposition(|message| matches!(&*message.role, "assistant" | "tool"))
            .map_or(0, |last| last + 1);
        let (history, new_messages) = self.messages.split_at(history_length);
        if !thread_exists && !history.is_empty() {
            plan.ignored.push(Ignored::new("history", "the messages from before the thread began"));
        }
        if self.messages.iter().any(|message| matches!(&*message.role, "system" | "developer")) {
            plan.ignored.push(Ignored::new("system", "the client's system and developer messages"));
        }
        let from_user: Vec<&Message> =
            new_messages.iter().filter(|message| message.is_from_user()).collect();
        for (index, message) in from_user.iter().enumerate() {
            // It may have come before, in a run that broke off or got no reply.
            if self.status_of(access, message).await?.is_some() {
                continue;
            }
            let Some(command) = message.to_prompt(&mut plan.ignored) else { continue };
            let is_newest = index + 1 == from_user.len();
            match command.validate() {
                Ok(()) => plan.commands.push(command),
                Err(error) if is_newest => return Err(error.into()),
                // An earlier run was refused for it, and the client sends it again with every later one.
                Err(error) => plan.ignored.push(message.ignored_part(&error)),
            }
        }
        Ok(())
    }

    /// Adds a resume if the last message's turn has failed. A client tries again by sending the same.
    async fn plan_retry(&self, access: &Access, plan: &mut Plan) -> Result<(), ApiError> {
        if plan.commands.is_empty()
            && let Some(last) = self.messages.iter().rfind(|message| message.is_from_user())
            && let Some(InputStatus::Failed { .. }) = self.status_of(access, last).await?
        {
            plan.commands.push(Command::resume());
        }
        Ok(())
    }

    /// None if the log does not have `message`.
    async fn status_of(
        &self,
        access: &Access,
        message: &Message,
    ) -> Result<Option<InputStatus>, HostError> {
        match access.host.status(self.thread_id.as_str(), &message.id).await {
            Ok(status) => Ok(Some(status)),
            Err(HostError::NotFound(_) | HostError::UnknownCommand(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
