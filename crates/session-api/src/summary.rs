//! What a list of sessions says about each.

use crate::{EndReason, Record, SessionError, SessionId, State, Store};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

const MAX_TITLE_CHARS: usize = 100;

/// Where a session stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SessionStatus {
    /// It has had no turn, and has nothing to do.
    Idle,
    /// Work is owed. Someone may be doing it.
    Running,
    /// Its turn waits for an approval, a delivery, an answer or a deadline.
    Suspended,
    /// Its last turn ended with an answer.
    Done,
    /// Its last turn ended unfinished.
    Stopped,
    /// Its last turn ended because a model call failed.
    Failed,
    /// Its log is damaged, or needs a later release.
    Unreadable,
}

impl SessionStatus {
    /// That of a log that folds to `state`.
    pub fn of(state: &State) -> Self {
        if state.check_known().is_err() {
            return SessionStatus::Unreadable;
        }
        if state.is_suspended() {
            return SessionStatus::Suspended;
        }
        let input_is_due = state.queue().len() > 0 && !state.queue_held();
        if state.turn().is_some() || input_is_due {
            return SessionStatus::Running;
        }
        match state.last_turn().and_then(|turn| turn.end.as_ref()).map(|end| end.reason) {
            None => SessionStatus::Idle,
            Some(EndReason::Done) => SessionStatus::Done,
            Some(EndReason::Error) => SessionStatus::Failed,
            Some(_) => SessionStatus::Stopped,
        }
    }
}

/// The same word as in JSON, such as `suspended`.
impl fmt::Display for SessionStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for SessionStatus {
    type Err = serde::de::value::Error;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        SessionStatus::deserialize(serde::de::value::StrDeserializer::new(word))
    }
}

/// A session in a list. It follows from the log, so a store that keeps one keeps only a cache.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Its name.
    pub id: SessionId,
    /// The record up to which this holds.
    pub seq: u64,
    /// Where it stands.
    pub status: SessionStatus,
    /// [Whose](State::owner) it is.
    pub owner: Option<String>,
    /// The time of that record, in milliseconds since 1970.
    pub updated: u64,
    /// The earliest [deadline](State::deadline) that it waits for.
    pub deadline: Option<u64>,
    /// Whether it is a subagent's. Those are in no list.
    pub is_subagent: bool,
    /// The first 100 characters of its first input, on one line.
    pub title: String,
    /// The tokens that it has [spent](State::spent), in and out.
    pub tokens: u64,
    /// Their cost, or 0 without prices.
    pub cost: f64,
}

pub(crate) fn title_of(input: &str) -> String {
    let on_one_line = |c: char| if c.is_control() { ' ' } else { c };
    input.trim().chars().take(MAX_TITLE_CHARS).map(on_one_line).collect()
}

impl Summary {
    /// That of a session with no records.
    pub fn new(id: SessionId) -> Self {
        Summary::of(id, &State::default())
    }

    /// That of the session `id`, whose log folds to `state`.
    pub fn of(id: SessionId, state: &State) -> Self {
        Summary {
            id,
            seq: state.seq(),
            status: SessionStatus::of(state),
            owner: state.owner().map(str::to_owned),
            updated: state.time(),
            deadline: state.deadline(),
            is_subagent: state.is_subagent(),
            title: state.title.to_string(),
            tokens: state.spent().usage.total(),
            cost: state.spent().cost,
        }
    }

    /// What a [search](crate::SessionQuery::search) looks through: the id and the title, in lower
    /// case. This is for stores.
    pub fn search_text(&self) -> String {
        format!("{} {}", self.id, self.title).to_lowercase()
    }

    /// Works it out from the stored log. It disturbs no writer.
    ///
    /// # Errors
    ///
    /// [`SessionError::NotFound`], or [`SessionError::Store`] if the store fails. A log that is
    /// damaged is no error, but has the status [`Unreadable`](SessionStatus::Unreadable).
    pub async fn read<S: Store + ?Sized>(store: &S, id: &SessionId) -> Result<Self, SessionError> {
        let mut state = State::default();
        let mut stored = store.read(id, 1);
        while let Some(bytes) = stored.next().await {
            let record = bytes.and_then(|bytes| Record::decode(state.seq() + 1, &bytes));
            match record.and_then(|record| state.apply(&record)) {
                Ok(()) => {}
                // A writer may be in the middle of it.
                Err(SessionError::TornTail { .. }) => break,
                Err(error @ (SessionError::NotFound(_) | SessionError::Store { .. })) => {
                    return Err(error);
                }
                Err(_) => {
                    let readable = Summary::of(id.clone(), &state);
                    return Ok(Summary {
                        status: SessionStatus::Unreadable,
                        deadline: None,
                        ..readable
                    });
                }
            }
        }
        Ok(Summary::of(id.clone(), &state))
    }
}
