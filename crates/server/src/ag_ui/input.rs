//! What a client sends for a run, and the commands that follow from it.

use super::interrupt::{self, ResumeEntry};
use crate::commands::media_block;
use crate::error::ApiError;
use crate::server::Access;
use minidsh_host::message::Content;
use minidsh_host::session_api::SessionId;
use minidsh_host::{Command, HostError, InputStatus};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashSet;
use std::fmt::Display;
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

#[derive(Deserialize, ToSchema)]
struct Message {
    id: String,
    role: String,
    /// A text, or a list of parts.
    #[serde(default)]
    content: Value,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Part {
    Text { text: String },
    Image { source: Source },
    Document { source: Source },
}

/// The server fetches no URL on a caller's word, and tells the type by the bytes.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Source {
    Data { value: String },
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
        let session = self.thread_id.as_str();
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
        let mut has_failed = false;
        for message in new_messages.iter().filter(|message| message.role == "user") {
            // It may have come before, in a run that broke off or got no reply.
            match access.host.status(session, &message.id).await {
                Ok(status) => {
                    has_failed = matches!(status, InputStatus::Failed { .. });
                    continue;
                }
                Err(HostError::NotFound(_) | HostError::UnknownCommand(_)) => {}
                Err(error) => return Err(error.into()),
            }
            if let Some(command) = message.to_prompt(&mut plan.ignored)? {
                command.validate()?;
                plan.commands.push(command);
            }
        }
        // A client tries again by sending the same messages.
        if has_failed && plan.commands.is_empty() {
            plan.commands.push(Command::resume());
        }
        Ok(())
    }
}

impl Message {
    /// None if no part of it can be used.
    ///
    /// A part that cannot be used is no error. The client would send it again with every later run.
    fn to_prompt(&self, ignored: &mut Vec<Ignored>) -> Result<Option<Command>, ApiError> {
        let prompt_of = |content: &Content| Command::prompt(content.clone()).with_id(&self.id);
        let parts = match &self.content {
            Value::String(text) => return Ok(Some(prompt_of(&text.as_str().into()))),
            Value::Array(parts) => parts,
            _ => {
                let why = format!("message {}: its content is no text and no list", self.id);
                return Err(ApiError::bad_request(why));
            }
        };
        let mut skip = |why: &dyn Display| {
            ignored.push(Ignored::new("part", format!("a part of message {}: {why}", self.id)));
        };

        let mut texts = Vec::new();
        let mut media = Vec::new();
        for part in parts {
            match Part::deserialize(part) {
                Ok(Part::Text { text }) => texts.push(text),
                Ok(Part::Image { source } | Part::Document { source }) => {
                    let Source::Data { value } = source;
                    match media_block(value, None) {
                        Ok(block) => media.push(block),
                        Err(why) => skip(&why),
                    }
                }
                Err(why) => skip(&why),
            }
        }

        let text_alone = Content::from(texts.join("\n"));
        if !media.is_empty() {
            let whole = prompt_of(&media.into_iter().fold(text_alone.clone(), Content::with));
            match whole.validate() {
                Ok(()) => return Ok(Some(whole)),
                Err(why) => skip(&format!("its files: {why}")),
            }
        }
        Ok(if texts.is_empty() { None } else { Some(prompt_of(&text_alone)) })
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
