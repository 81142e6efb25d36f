//! What is sent to a session through Temporal.

use crate::error::FleetError;
use minidsh_agent_api::Agent;
use minidsh_host::Command as HostCommand;
use minidsh_message::Content;
use serde::{Deserialize, Serialize};

/// Something that a session is told. It takes effect once, however often it is delivered.
///
/// Commands are told apart by their ids, and each new one gets a random id. Give it
/// [your own](Self::with_id) if you may make the same command again, say after a crash.
///
/// A [`minidsh_host::Command`] converts to one, and has more kinds, such as deliveries.
///
/// # Panics
///
/// The constructors panic if the system has no source of randomness.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Command(HostCommand);

impl From<HostCommand> for Command {
    fn from(command: HostCommand) -> Self {
        Command(command)
    }
}

impl Command {
    /// The most bytes in a command, as JSON: 256 KiB.
    pub const MAX_BYTES: usize = HostCommand::MAX_BYTES;

    /// Input for a turn of its own, after any turn that is open.
    pub fn prompt(content: impl Into<Content>) -> Self {
        Command(HostCommand::prompt(content))
    }

    /// Input for the next step, even in the middle of a turn.
    pub fn steer(content: impl Into<Content>) -> Self {
        Command(HostCommand::steer(content))
    }

    /// Approves the call with this id. It is refused unless that call is waiting.
    pub fn approve(call: impl Into<String>) -> Self {
        Command(HostCommand::approve(call))
    }

    /// Denies the call with this id. It is refused unless that call is waiting.
    ///
    /// The model sees the reason, which may be empty.
    pub fn deny(call: impl Into<String>, reason: impl Into<String>) -> Self {
        Command(HostCommand::deny(call, reason))
    }

    /// Stops the turn that is open or about to start, if there is one.
    pub fn cancel() -> Self {
        Command(HostCommand::cancel())
    }

    /// Goes on with an open turn, one that ended unfinished, or queued input, as [`Agent::resume`]
    /// does.
    pub fn resume() -> Self {
        Command(HostCommand::resume())
    }

    /// Sets the id: 1 to 128 bytes, not beginning with `input_`, which the log keeps for itself.
    /// No two commands for one session may share it.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Command(self.0.with_id(id))
    }

    /// The id, under which a prompt is also logged.
    pub fn id(&self) -> &str {
        self.0.id()
    }

    /// Logs the command in the session of `agent`, unless it is there already. Nothing runs until
    /// [`Agent::advance`] is called.
    ///
    /// A worker does this for you. Call it to carry commands over a queue of your own, one at a
    /// time for each session.
    ///
    /// ```
    /// use minidsh_temporal::Command;
    /// use minidsh_temporal::agent_api::Agent;
    /// use minidsh_temporal::session_api::SessionSpec;
    /// # use minidsh_llm_api::{AsAdapter, LlmContext};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let ctx = minidsh_temporal::context::Scope::new();
    /// # ctx.mount(minidsh_session::SessionLog)?;
    /// # ctx.mount(minidsh_llm::LlmRouter)?;
    /// # ctx.mount(minidsh_agent_loop::LogLoop)?;
    /// # ctx.add_adapter("echo", AsAdapter::new(minidsh_llm::EchoModel::new()));
    /// // `ctx` has a session log, the loop, and a model that echoes.
    /// let agent = Agent::open(ctx, SessionSpec::default()).await?;
    ///
    /// // A queue may hand over the same command twice.
    /// let command = Command::prompt("Hello");
    /// command.deliver(&agent).await?;
    /// command.deliver(&agent).await?;
    ///
    /// assert_eq!(agent.advance().await?.text(), "echo: Hello");
    /// assert_eq!(agent.session().derive_messages().len(), 2, "one prompt and one reply");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// - [`FleetError::Refused`] if the id is not valid, the input is empty, the call to decide on
    ///   is not waiting, or the command's type is that of a later release. Another delivery gets
    ///   the same answer.
    /// - [`FleetError::TooLarge`] if it is larger than [`MAX_BYTES`](Self::MAX_BYTES).
    /// - [`FleetError::Agent`] if the log cannot be read or appended to. It is safe to deliver the
    ///   command again.
    pub async fn deliver(&self, agent: &Agent) -> Result<(), FleetError> {
        self.0.apply(agent).await.map_err(FleetError::from_host)
    }

    /// Checks all that does not depend on a session.
    #[cfg(any(feature = "sdk", test))]
    pub(crate) fn validate(&self) -> Result<(), FleetError> {
        self.0.validate().map_err(FleetError::from_host)
    }

    #[cfg(any(feature = "sdk", test))]
    pub(crate) fn json_len(&self) -> usize {
        match serde_json::to_vec(self) {
            Ok(json) => json.len(),
            // What cannot be encoded fits in no payload.
            Err(_) => usize::MAX,
        }
    }

    #[cfg(feature = "sdk")]
    pub(crate) fn is_expiry(&self) -> bool {
        self.0.is_expiry()
    }

    /// A cancel that a workflow can make. A workflow is replayed, so it must draw no random number
    /// of its own.
    #[cfg(feature = "sdk")]
    pub(crate) fn cancel_with_id(id: String) -> Self {
        Command(HostCommand::cancel_with_id(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_message::Block;

    #[test]
    fn commands_keep_the_form_that_running_workflows_hold() {
        let picture = Content::default().with(Block::image("image/png", "AA=="));
        for (command, json) in [
            (Command::prompt("hi"), r#"{"id":"1","type":"prompt","text":"hi"}"#),
            (
                Command::steer(picture),
                r#"{"id":"1","type":"steer","text":"","blocks":[{"type":"image","media_type":"image/png","data":"AA=="}]}"#,
            ),
            (
                Command::approve("call_7"),
                r#"{"id":"1","type":"decide","call":"call_7","approved":true,"reason":null}"#,
            ),
            (
                Command::deny("c", "no"),
                r#"{"id":"1","type":"decide","call":"c","approved":false,"reason":"no"}"#,
            ),
            (
                Command::deny("c", ""),
                r#"{"id":"1","type":"decide","call":"c","approved":false,"reason":null}"#,
            ),
            (Command::cancel(), r#"{"id":"1","type":"cancel"}"#),
            (Command::resume(), r#"{"id":"1","type":"resume"}"#),
        ] {
            let command = command.with_id("1");
            assert_eq!(serde_json::to_string(&command).unwrap(), json);
            assert_eq!(serde_json::from_str::<Command>(json).unwrap(), command);
        }
    }

    #[test]
    fn each_new_command_has_an_id_of_its_own() {
        assert_ne!(Command::cancel().id(), Command::cancel().id());
    }

    #[test]
    fn an_id_has_1_to_128_bytes_and_is_not_one_of_the_logs() {
        assert!(Command::cancel().with_id("x".repeat(128)).validate().is_ok());
        for id in ["", "input_2", &"x".repeat(129)] {
            let error = Command::cancel().with_id(id).validate().unwrap_err();
            assert_eq!(
                error.to_string(),
                "the command was refused: its id must have 1 to 128 bytes, and not begin with `input_`",
                "{id:?}"
            );
        }
    }

    #[test]
    fn a_command_may_be_exactly_as_large_as_the_limit() {
        let overhead = Command::prompt("").json_len();
        let largest = "x".repeat(256 * 1024 - overhead);
        assert!(Command::prompt(largest.clone()).validate().is_ok());

        let one_more = Command::prompt(largest + "x").validate();
        assert!(matches!(one_more, Err(FleetError::TooLarge)), "{one_more:?}");
    }
}
