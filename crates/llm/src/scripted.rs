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

/// Answers `echo: ` and the last user message. Clones share their record of calls.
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
        let last_from_user = messages.iter().rfind(|message| message.role == Role::User);
        let text = last_from_user.map_or("", |message| &message.content);
        Ok(Message::assistant(format!("echo: {text}")).into())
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
///
/// Clones share their place in the script and their record of calls, so a test can give one to an
/// agent and keep another.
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
        let earlier_calls = self.recorder.record(messages, tools);
        let Some(line) = self.script.get(earlier_calls) else {
            let message = format!(
                "the agent did not finish in the expected steps: it asks for more than the \
                scripted model's {} replies",
                self.script.len()
            );
            return Err(ModelError::new(ErrorKind::Other, message));
        };
        // Without a pause no timer is needed, so the model works outside tokio too.
        if !line.pause.is_zero() {
            tokio::time::sleep(line.pause).await;
        }
        line.answer.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::say;
    use serde_json::json;
    use tokio::time::Instant;

    #[tokio::test]
    async fn the_echo_repeats_the_last_user_message_and_records_the_call() {
        let model = EchoModel::new();
        let messages =
            vec![Message::user("one"), Message::user("two"), Message::tool("c", "three")];
        let tools = vec![ToolSpec::new("look", "", json!({}))];

        let reply = model.clone().complete(&messages, &tools).await.unwrap();
        assert_eq!(reply.message.content, "echo: two");
        assert_eq!(model.calls(), [RecordedCall { messages, tools }]);
    }

    #[tokio::test]
    async fn clones_follow_one_script_until_it_runs_out() {
        let model = ScriptedModel::new([say("one"), say("two")]);
        for expected in ["one", "two"] {
            assert_eq!(model.clone().complete(&[], &[]).await.unwrap().message.content, expected);
        }
        assert_eq!(
            model.complete(&[], &[]).await.unwrap_err().message,
            "the agent did not finish in the expected steps: \
             it asks for more than the scripted model's 2 replies"
        );
        assert_eq!(model.calls().len(), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn a_line_can_take_its_time() {
        let model = ScriptedModel::new([say("late").after(Duration::from_secs(5))]);
        let began = Instant::now();
        model.complete(&[], &[]).await.unwrap();
        assert_eq!(began.elapsed(), Duration::from_secs(5));
    }
}
