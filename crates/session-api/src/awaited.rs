//! What a suspended turn waits for.

use crate::{ApprovalRequest, SubagentLink};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// One thing that a suspended turn waits for. As JSON it has a `type` and an `id`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Awaited {
    /// A person's decision.
    Approval(ApprovalRequest),
    /// A [`WaitDelivery`](crate::WaitDelivery): a value from outside, an answer, or a deadline.
    Delivery(Expected),
    /// Something that only the tool can look for. Resuming the session asks the tool again.
    #[non_exhaustive]
    External {
        /// The call.
        id: String,
        /// What it is, in words.
        what: String,
    },
}

impl Awaited {
    /// The id to decide, or the key to deliver to.
    pub fn id(&self) -> &str {
        match self {
            Awaited::Approval(request) => &request.id,
            Awaited::Delivery(expected) => &expected.key,
            Awaited::External { id, .. } => id,
        }
    }

    /// When the wait ends by itself, in milliseconds since 1970.
    pub fn deadline(&self) -> Option<u64> {
        match self {
            Awaited::Delivery(expected) => expected.deadline,
            Awaited::Approval(_) | Awaited::External { .. } => None,
        }
    }

    /// The request, if this is an approval.
    pub fn as_approval(&self) -> Option<&ApprovalRequest> {
        match self {
            Awaited::Approval(request) => Some(request),
            Awaited::Delivery(_) | Awaited::External { .. } => None,
        }
    }

    /// The same wait of a subagent, as the log of its parent shows it under the call `outer`.
    #[must_use]
    pub fn nested_in(mut self, outer: &str) -> Self {
        let id = match &mut self {
            Awaited::Approval(request) => &mut request.id,
            Awaited::External { id, .. } => id,
            Awaited::Delivery(expected) if Expected::is_call_key(&expected.key) => {
                &mut expected.key
            }
            // Whoever delivers to a tool's own key does not know that a subagent is in between.
            Awaited::Delivery(_) => return self,
        };
        *id = SubagentLink::nested_id(outer, id);
        self
    }
}

impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Awaited::Approval(ApprovalRequest { id, name, args, .. }) => {
                write!(f, "approval of {id} {name} {args}")
            }
            Awaited::Delivery(Expected { key, question: Some(question), .. }) => {
                write!(f, "an answer to {key}: {}", question.text)
            }
            Awaited::Delivery(Expected { key, .. }) if Expected::is_call_key(key) => {
                write!(f, "the timer of {key}")
            }
            Awaited::Delivery(Expected { key, .. }) => write!(f, "a delivery to {key}"),
            Awaited::External { what, .. } => f.write_str(what),
        }
    }
}

/// A delivery that a call waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Expected {
    /// What it is delivered to: a key of the tool's choosing, such as `order-7`, or a
    /// [call's key](Self::call_key).
    #[serde(rename = "id")]
    pub key: String,
    /// When the wait ends without it, in milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<u64>,
    /// What a person is asked, if it is their answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
}

impl Expected {
    /// A delivery to `key`, with no deadline.
    pub fn new(key: impl Into<String>) -> Self {
        Expected { key: key.into(), deadline: None, question: None }
    }

    /// The key of a question or a timer: the call's id for its first wait, then `call_7.2` and so on.
    pub fn call_key(call: &str, wait_number: usize) -> String {
        match wait_number {
            1 => call.to_owned(),
            later => format!("{call}.{later}"),
        }
    }

    /// Whether `key` is made from a call's id: `call_`, a number, and then nothing, `.` or `/`.
    ///
    /// Nothing is delivered to such a key before its call waits, since no one has seen the question.
    pub fn is_call_key(key: &str) -> bool {
        let call = key.split(['.', '/']).next().unwrap_or_default();
        call.strip_prefix("call_").is_some_and(|seq| seq.parse::<u64>().is_ok())
    }
}

/// What a person is asked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// In words.
    pub text: String,
    /// The JSON Schema that the answer must fit.
    pub schema: Value,
}

impl Question {
    /// A question whose answer must fit `schema`.
    pub fn new(text: impl Into<String>, schema: Value) -> Self {
        Question { text: text.into(), schema }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn every_kind_has_a_type_and_an_id_in_json() {
        let mut question = Expected::new("call_7");
        question.question = Some(Question::new("Which?", json!({"type": "string"})));
        question.deadline = Some(5);
        let awaited = [
            Awaited::Approval(ApprovalRequest::new("call_6", "pay", json!({}))),
            Awaited::Delivery(question),
            Awaited::External { id: "call_8".into(), what: "a build".into() },
        ];
        let expected = json!([
            {"type": "approval", "id": "call_6", "name": "pay", "args": {}},
            {"type": "delivery", "id": "call_7", "deadline": 5,
                "question": {"text": "Which?", "schema": {"type": "string"}}},
            {"type": "external", "id": "call_8", "what": "a build"},
        ]);
        assert_eq!(json!(awaited), expected);
        assert_eq!(serde_json::from_value::<Vec<Awaited>>(expected).unwrap(), awaited);
    }

    #[test]
    fn nesting_renames_a_calls_key_and_keeps_a_tools_own() {
        for (key, nested) in [
            ("call_5", "call_9/call_5"),
            ("call_5.2", "call_9/call_5.2"),
            ("call_5/call_3", "call_9/call_5/call_3"),
            ("order-7", "order-7"),
            ("call_centre", "call_centre"),
        ] {
            assert_eq!(Awaited::Delivery(Expected::new(key)).nested_in("call_9").id(), nested);
        }
    }
}
