//! Two models for tests and examples. Clones of one share its script and its record of calls.

use async_trait::async_trait;
use minidsh_llm_api::{ErrorKind, Model, ModelError, ModelResponse};
use minidsh_message::{Message, Role, ToolSpec};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// What a test model was asked in one call.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordedCall {
    /// The messages, with the system prompt first if there was one.
    pub messages: Vec<Message>,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
}

#[derive(Debug, Clone, Default)]
struct Recorder(Arc<Mutex<Vec<RecordedCall>>>);

impl Recorder {
    /// Returns how many calls came before this one.
    fn record(&self, messages: &[Message], tools: &[ToolSpec]) -> usize {
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        calls.push(RecordedCall { messages: messages.to_vec(), tools: tools.to_vec() });
        calls.len() - 1
    }

    fn calls(&self) -> Vec<RecordedCall> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Answers `echo: ` and the last user message.
#[derive(Debug, Clone, Default)]
pub struct EchoModel(Recorder);

impl EchoModel {
    /// A model that has not been called yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every call so far.
    pub fn calls(&self) -> Vec<RecordedCall> {
        self.0.calls()
    }
}

#[async_trait]
impl Model for EchoModel {
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        self.0.record(messages, tools);
        let last = messages.iter().rfind(|message| message.role == Role::User);
        Ok(Message::assistant(format!("echo: {}", last.map_or("", |m| &m.content))).into())
    }
}

/// One line of a script: made from a [`ModelResponse`], a [`Message`] or a [`ModelError`].
#[derive(Debug, Clone)]
pub struct Scripted {
    answer: Result<ModelResponse, ModelError>,
    pause: Duration,
}

impl Scripted {
    /// Has the model wait this long before it answers.
    #[must_use]
    pub fn after(self, pause: Duration) -> Self {
        Scripted { pause, ..self }
    }
}

impl From<ModelResponse> for Scripted {
    fn from(response: ModelResponse) -> Self {
        Scripted { answer: Ok(response), pause: Duration::ZERO }
    }
}

impl From<Message> for Scripted {
    fn from(message: Message) -> Self {
        ModelResponse::from(message).into()
    }
}

impl From<ModelError> for Scripted {
    fn from(error: ModelError) -> Self {
        Scripted { answer: Err(error), pause: Duration::ZERO }
    }
}

/// Gives its responses in order, and fails when they run out.
#[derive(Debug, Clone)]
pub struct ScriptedModel {
    script: Arc<[Scripted]>,
    recorder: Recorder,
}

impl ScriptedModel {
    /// A model that follows `script`.
    pub fn new(script: impl IntoIterator<Item = impl Into<Scripted>>) -> Self {
        let script = script.into_iter().map(Into::into).collect();
        ScriptedModel { script, recorder: Recorder::default() }
    }

    /// Every call so far.
    pub fn calls(&self) -> Vec<RecordedCall> {
        self.recorder.calls()
    }
}

#[async_trait]
impl Model for ScriptedModel {
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let Some(line) = self.script.get(self.recorder.record(messages, tools)) else {
            let why = format!(
                "the agent did not finish in the expected steps: it asks for more than the \
                scripted model's {} replies",
                self.script.len()
            );
            return Err(ModelError::new(ErrorKind::Other, why));
        };
        if !line.pause.is_zero() {
            tokio::time::sleep(line.pause).await;
        }
        line.answer.clone()
    }
}
