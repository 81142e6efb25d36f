//! How a log refers to its subagents: the record that names a child's session, and nested ids.

use crate::Event;
use serde_json::{Value, json};

/// Stands between a call's id and the id of a call inside it.
const SEPARATOR: char = '/';

/// Says which session holds the log of the subagent that a call started.
///
/// A subagent has a log of its own. Its parent's log refers to it in three ways, and this type is
/// the one definition of each:
///
/// | Where in the parent's log | What it holds |
/// |---|---|
/// | a [`Custom`](crate::Custom) record named [`NAME`](Self::NAME) | the link, as [`data`](Self::data) |
/// | the call's result, in its `meta` under [`META_KEY`](Self::META_KEY) | the child's session id |
/// | an approval that the child waits for | an id made by [`nested_id`](Self::nested_id) |
///
/// ```
/// use minidsh_session_api::{Custom, Event, SubagentLink};
///
/// let link = SubagentLink::new("call_7", "child");
/// let event = Event::from(Custom::new(SubagentLink::NAME, link.data()));
/// assert_eq!(SubagentLink::from_event(&event), Some(link));
///
/// // The child's `call_5` needs an approval, which the parent's log shows under its own `call_7`.
/// let id = SubagentLink::nested_id("call_7", "call_5");
/// assert_eq!(id, "call_7/call_5");
/// assert_eq!(SubagentLink::outer_id(&id), "call_7");
/// assert_eq!(SubagentLink::inner_id(&id), Some("call_5"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubagentLink {
    /// The id of the call, in the parent's log, that started the subagent.
    pub call: String,
    /// The id of the subagent's session.
    pub session: String,
}

impl SubagentLink {
    /// The name of the `custom` record that holds a link.
    pub const NAME: &'static str = "subagent/start";

    /// The key, in the `meta` of the call's result, of the subagent's session id.
    pub const META_KEY: &'static str = "session";

    /// The key, in the same `meta`, of what the subagent's requests cost. It is there only if the
    /// session has [rates](crate::SessionConfig::rates), or the subagent has prices of its own.
    pub const COST_KEY: &'static str = "subagent_cost";

    /// A link from the parent's `call` to the child's `session`.
    pub fn new(call: impl Into<String>, session: impl Into<String>) -> Self {
        SubagentLink { call: call.into(), session: session.into() }
    }

    /// The link that `event` holds, if it is a `custom` record with a link's name and both fields.
    pub fn from_event(event: &Event) -> Option<Self> {
        let Event::Custom(custom) = event else { return None };
        if custom.name != Self::NAME {
            return None;
        }
        let call = custom.data["call"].as_str()?;
        let session = custom.data["session"].as_str()?;
        Some(SubagentLink::new(call, session))
    }

    /// The `data` of the `custom` record that holds this link.
    pub fn data(&self) -> Value {
        json!({"call": self.call, "session": self.session})
    }

    /// The id, in the parent's log, of what has the id `inner` in the subagent of the call `outer`.
    ///
    /// `inner` may be nested itself, when the subagent has subagents.
    pub fn nested_id(outer: &str, inner: &str) -> String {
        format!("{outer}{SEPARATOR}{inner}")
    }

    /// The call of this log that `id` belongs to. An id that is not nested is its own answer.
    pub fn outer_id(id: &str) -> &str {
        match id.split_once(SEPARATOR) {
            Some((outer, _)) => outer,
            None => id,
        }
    }

    /// What a nested `id` is called in the subagent's log, or `None` if it is not nested.
    pub fn inner_id(id: &str) -> Option<&str> {
        let (_, inner) = id.split_once(SEPARATOR)?;
        Some(inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Custom, Record, StepStart};

    #[test]
    fn a_link_is_logged_in_the_released_form() {
        let link = SubagentLink::new("call_7", "child");
        let record = Record::new(9, 0, Custom::new(SubagentLink::NAME, link.data()));
        assert_eq!(
            String::from_utf8(record.encode().unwrap()).unwrap(),
            r#"{"seq":9,"time":0,"type":"custom","name":"subagent/start","data":{"call":"call_7","session":"child"}}"#
        );
        assert_eq!(SubagentLink::from_event(&record.event), Some(link));
    }

    #[test]
    fn other_events_hold_no_link() {
        let events: [Event; 5] = [
            StepStart::new().into(),
            Custom::new("job/start", json!({"call": "call_7", "session": "child"})).into(),
            Custom::new(SubagentLink::NAME, json!({"call": "call_7"})).into(),
            Custom::new(SubagentLink::NAME, json!({"session": "child"})).into(),
            Custom::new(SubagentLink::NAME, json!("call_7")).into(),
        ];
        for event in events {
            assert_eq!(SubagentLink::from_event(&event), None, "{event:?}");
        }
    }

    #[test]
    fn an_id_is_taken_apart_one_level_at_a_time() {
        let inner = SubagentLink::nested_id("call_5", "call_3");
        let id = SubagentLink::nested_id("call_7", &inner);
        assert_eq!(id, "call_7/call_5/call_3");
        assert_eq!(SubagentLink::outer_id(&id), "call_7");
        assert_eq!(SubagentLink::inner_id(&id), Some("call_5/call_3"));
    }

    #[test]
    fn a_plain_id_has_nothing_inside() {
        assert_eq!(SubagentLink::outer_id("call_7"), "call_7");
        assert_eq!(SubagentLink::inner_id("call_7"), None);
    }
}
