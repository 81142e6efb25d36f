//! A state between turns, in a form that can be written down.

use crate::state::LastTime;
use crate::{AssistantMessage, TurnCancel, TurnEnd};
use crate::{InputQueued, SessionConfig, SessionStart, Spent, State, Surface, Turn, WaitDelivery};
use minidsh_llm_api::{Header, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Arc;

/// It is for `minidsh-session`'s cache. Its form is no part of the API, and changes with the state's.
#[doc(hidden)]
#[derive(Debug, Serialize, Deserialize)]
pub struct CachedState(#[serde(with = "StateFields")] State);

impl CachedState {
    /// `None` while a step is open.
    pub fn of(state: &State) -> Option<CachedState> {
        if state.step.is_some() { None } else { Some(CachedState(state.clone())) }
    }

    /// The state that was saved.
    pub fn into_state(self) -> State {
        self.0
    }
}

// Deriving on the types themselves would make their form public. The compiler checks that each of
// these has all the fields of its type.

#[derive(Serialize, Deserialize)]
#[serde(remote = "State")]
struct StateFields {
    seq: u64,
    time: LastTime,
    start: Option<Arc<SessionStart>>,
    config: Arc<SessionConfig>,
    header: Arc<Header>,
    queue: Arc<VecDeque<Arc<InputQueued>>>,
    queue_held: bool,
    early_deliveries: Arc<Vec<Arc<WaitDelivery>>>,
    has_had_input: bool,
    owner: Option<Arc<str>>,
    title: Arc<str>,
    #[serde(with = "optional_turn")]
    turn: Option<Turn>,
    #[serde(skip)]
    step: Option<crate::Step>,
    #[serde(with = "crate::surface::saved")]
    surface: Surface,
    #[serde(with = "SpentFields")]
    spent: Spent,
    unknown: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Spent")]
struct SpentFields {
    steps: u64,
    usage: Usage,
    cost: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Turn")]
struct TurnFields {
    number: u64,
    began: u64,
    #[serde(with = "SpentFields")]
    spent: Spent,
    has_input: bool,
    inputs: Arc<Vec<String>>,
    sender: Option<Arc<Value>>,
    unanswered: bool,
    output_schema: Option<Arc<Value>>,
    reply: Option<Arc<AssistantMessage>>,
    replies_sent_back: u32,
    cancel: Option<Arc<TurnCancel>>,
    end: Option<Arc<TurnEnd>>,
}

mod optional_turn {
    use super::{Turn, TurnFields};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct SavedTurn(#[serde(with = "TurnFields")] Turn);

    pub(super) fn serialize<S: Serializer>(
        turn: &Option<Turn>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        turn.clone().map(SavedTurn).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Turn>, D::Error> {
        Ok(Option::deserialize(deserializer)?.map(|SavedTurn(turn)| turn))
    }
}
