//! What is sent to a session. `apply.rs` has how it gets into the log.

mod apply;
mod batch;
pub(crate) mod origin;
pub(crate) mod receipt;

use crate::HostError;
use minidsh_agent_api::AgentError;
use minidsh_message::{Block, Content};
use origin::Origin;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The log gives such ids to inputs that have none of their own.
const RESERVED_ID_PREFIX: &str = "input_";

/// As for an input in the log. A receipt has its sender too.
const MAX_SENDER_BYTES: usize = 4096;

/// Something that a session is told. It takes effect once, however often it is sent.
///
/// Commands are told apart by their ids, and each new one gets a random id. Give it
/// [your own](Self::with_id), such as that of an HTTP request or a webhook's event, if you may make
/// the same command again.
///
/// ```
/// use minidsh_host::Command;
///
/// let question = Command::prompt("Where is my order?").with_id("request-1").with_sender("customer-7");
/// let webhook = Command::deliver("paid-42", 1999).with_id("event-93");
/// ```
///
/// # Panics
///
/// The constructors panic if the system has no source of randomness.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Command {
    id: String,
    #[serde(flatten)]
    kind: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sender: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
}

/// Queues hold these as JSON, so no name changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Kind {
    Prompt(InputBody),
    Steer(InputBody),
    Decide {
        call: String,
        approved: bool,
        reason: Option<String>,
    },
    /// No field of `Decide`, since an older release would pass over that and run the original.
    ApproveEdited {
        call: String,
        args: Value,
        reason: Option<String>,
    },
    Deliver {
        key: String,
        value: Value,
    },
    Expire {
        deadline: u64,
    },
    Cancel,
    CancelInput {
        input: String,
    },
    Resume,
    /// Sent by a later release.
    #[serde(other)]
    Unknown,
}

/// What a prompt or a steer says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct InputBody {
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    blocks: Vec<Block>,
}

impl Command {
    /// The most bytes in a command, as JSON: 256 KiB.
    pub const MAX_BYTES: usize = 256 << 10;

    /// The most bytes in a command's id.
    pub const MAX_ID_BYTES: usize = 128;

    /// Input for a turn of its own, after any turn that is open. It begins the session if need be.
    pub fn prompt(content: impl Into<Content>) -> Self {
        Self::new(Kind::Prompt(InputBody::new(content.into())))
    }

    /// Input for the next step, even in the middle of a turn of the same sender.
    pub fn steer(content: impl Into<Content>) -> Self {
        Self::new(Kind::Steer(InputBody::new(content.into())))
    }

    /// Approves the call with this id. It is refused unless that call is waiting.
    pub fn approve(call: impl Into<String>) -> Self {
        Self::new(Kind::Decide { call: call.into(), approved: true, reason: None })
    }

    /// Approves the call with `args` in place of the model's. It is refused unless that call is
    /// waiting, and the arguments pass the tool's schema and the guards.
    pub fn approve_edited(call: impl Into<String>, args: Value) -> Self {
        Self::new(Kind::ApproveEdited { call: call.into(), args, reason: None })
    }

    /// Denies the call with this id. It is refused unless that call is waiting.
    ///
    /// The model sees the reason, which may be empty.
    pub fn deny(call: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::new(Kind::Decide { call: call.into(), approved: false, reason: None })
            .with_reason(reason)
    }

    /// Gives `value` to the tool that waits for `key`, now or later, or answers the question whose
    /// id is `key`. An answer is refused unless its question is open and it fits the schema.
    pub fn deliver(key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::new(Kind::Deliver { key: key.into(), value: value.into() })
    }

    /// Stops the turn that is open or about to start, if there is one. Queued input then waits for
    /// the next input or a [`resume`](Self::resume).
    pub fn cancel() -> Self {
        Self::new(Kind::Cancel)
    }

    /// Cancels the prompt or steer with this id, whether it is queued or running. Others go on.
    pub fn cancel_input(id: impl Into<String>) -> Self {
        Self::new(Kind::CancelInput { input: id.into() })
    }

    /// Goes on with an open turn, one that ended unfinished, or queued input, as
    /// [`Agent::resume`](minidsh_agent_api::Agent::resume) does.
    pub fn resume() -> Self {
        Self::new(Kind::Resume)
    }

    /// Ends the waits that are due by `deadline`. A host's timer sends this, and no one else need.
    pub fn expire(deadline: u64) -> Self {
        Self::new(Kind::Expire { deadline })
    }

    /// A cancel with this id, for code that must draw no random number.
    pub fn cancel_with_id(id: impl Into<String>) -> Self {
        Command { id: id.into(), kind: Kind::Cancel, sender: None, owner: None }
    }

    /// Sets the id: 1 to 128 bytes, not beginning with `input_`, which the log keeps for itself.
    /// No two commands for one session may share it, and one that was refused has used it up.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Command { id: id.into(), ..self }
    }

    /// Says who sends it: a name, or up to 4 KiB of JSON. It is logged as an input's sender, whom
    /// tools and guards see, or as the maker of a decision or a delivery.
    #[must_use]
    pub fn with_sender(self, sender: impl Into<Value>) -> Self {
        // The log cannot tell `null` from none.
        Command { sender: Some(sender.into()).filter(|sender| !sender.is_null()), ..self }
    }

    /// Gives the reason for a decision, unless it is empty. Other commands have none.
    #[must_use]
    pub fn with_reason(mut self, why: impl Into<String>) -> Self {
        if let Kind::Decide { reason, .. } | Kind::ApproveEdited { reason, .. } = &mut self.kind {
            *reason = Some(why.into()).filter(|why| !why.is_empty());
        }
        self
    }

    /// The id, under which a prompt is also logged.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether it is a prompt or a steer. Only those begin a session.
    pub fn is_input(&self) -> bool {
        matches!(self.kind, Kind::Prompt(_) | Kind::Steer(_))
    }

    /// Whether it is a [timer's](Self::expire). One that ends no wait leaves no trace in the log.
    pub fn is_expiry(&self) -> bool {
        matches!(self.kind, Kind::Expire { .. })
    }

    /// Checks all that does not depend on a session.
    ///
    /// # Errors
    ///
    /// [`HostError::Refused`] if the id is not valid or the input is empty, and
    /// [`HostError::TooLarge`].
    pub fn validate(&self) -> Result<(), HostError> {
        let has_valid_length = (1..=Self::MAX_ID_BYTES).contains(&self.id.len());
        if !has_valid_length || self.id.starts_with(RESERVED_ID_PREFIX) {
            return Err(HostError::Refused(format!(
                "its id must have 1 to {} bytes, and not begin with `{RESERVED_ID_PREFIX}`",
                Self::MAX_ID_BYTES
            )));
        }
        if let Kind::Prompt(body) | Kind::Steer(body) = &self.kind
            && body.is_blank()
        {
            return Err(HostError::Refused(AgentError::EmptyInput.to_string()));
        }
        if self.sender.as_ref().is_some_and(|sender| sender.to_string().len() > MAX_SENDER_BYTES) {
            return Err(HostError::Refused("its sender is more than 4 KiB of JSON".into()));
        }
        if !serde_json::to_vec(self).is_ok_and(|json| json.len() <= Self::MAX_BYTES) {
            return Err(HostError::TooLarge);
        }
        Ok(())
    }

    pub(crate) fn with_owner(self, owner: &str) -> Self {
        Command { owner: Some(owner.to_owned()), ..self }
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin { is_input: self.is_input(), sender: self.sender.clone() }
    }

    /// The id of the command whose status is this one's answer.
    pub(crate) fn subject(&self) -> &str {
        match &self.kind {
            Kind::CancelInput { input } => input,
            _ => &self.id,
        }
    }

    fn new(kind: Kind) -> Self {
        let mut random = [0; 16];
        getrandom::fill(&mut random).expect("the system has a source of randomness");
        let id = format!("{:032x}", u128::from_le_bytes(random));
        Command { id, kind, sender: None, owner: None }
    }
}

impl InputBody {
    fn new(content: Content) -> Self {
        InputBody { text: content.text, blocks: content.blocks }
    }

    fn is_blank(&self) -> bool {
        self.text.trim().is_empty() && self.blocks.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn commands_keep_the_form_that_queues_hold() {
        for (command, expected) in [
            (
                Command::prompt("hi").with_sender("clerk").with_owner("north"),
                json!({"id": "1", "type": "prompt", "text": "hi", "sender": "clerk", "owner": "north"}),
            ),
            (
                Command::approve_edited("c", json!({})),
                json!({"id": "1", "type": "approve_edited", "call": "c", "args": {}, "reason": null}),
            ),
            (
                Command::deliver("k", 5),
                json!({"id": "1", "type": "deliver", "key": "k", "value": 5}),
            ),
            (Command::expire(9), json!({"id": "1", "type": "expire", "deadline": 9})),
            (Command::cancel_input("i"), json!({"id": "1", "type": "cancel_input", "input": "i"})),
        ] {
            let command = command.with_id("1");
            assert_eq!(json!(command), expected);
            assert_eq!(serde_json::from_value::<Command>(expected).unwrap(), command);
        }
    }
}
