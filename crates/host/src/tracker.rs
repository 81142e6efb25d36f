//! What has become of one command, worked out from the log alone.

use crate::HostError;
use crate::command::receipt::Receipt;
use crate::follow::Follower;
use minidsh_agent_api::InputStatus;
use minidsh_session_api::{EndReason, Event, Record, SessionError, SessionStatus, State};

/// Follows a log for one command's sake. All its methods are cancel-safe.
pub(crate) struct Tracker {
    follower: Follower,
    command_id: String,
    state: State,
    fate: Fate,
}

enum Fate {
    Unseen,
    Refused(String),
    Queued,
    /// The open turn took it, or was what it acted on.
    InOpenTurn,
    /// The turn of this number ended so, or, with no number, it was cancelled in the queue.
    Ended(Option<u64>, InputStatus),
}

impl Tracker {
    /// `follower` is at the log's start.
    pub(crate) fn new(follower: Follower, command_id: &str) -> Self {
        let command_id = command_id.to_owned();
        Tracker { follower, command_id, state: State::default(), fate: Fate::Unseen }
    }

    /// Takes in all that the log has for now.
    pub(crate) async fn catch_up(&mut self) -> Result<(), SessionError> {
        while let Some(record) = self.follower.next_record().await? {
            self.state.apply(&record).map_err(|error| SessionError::damaged(record.seq, error))?;
            self.note(&record);
        }
        self.state.check_known()
    }

    pub(crate) async fn news(&mut self) {
        self.follower.news().await;
    }

    pub(crate) fn is_logged(&self) -> bool {
        !matches!(self.fate, Fate::Unseen)
    }

    /// Whether its status will stay as it is until something comes from outside, or a deadline that
    /// is later than `now`.
    pub(crate) fn is_settled(&self, now: u64) -> bool {
        let is_overdue = self.state.deadline().is_some_and(|deadline| deadline <= now);
        match self.fate {
            Fate::Unseen | Fate::Refused(_) | Fate::Ended(..) => true,
            Fate::Queued | Fate::InOpenTurn => {
                // The log looks suspended while an approver is asked, but the agent stays open.
                let is_at_work = self.follower.was_open_here()
                    || SessionStatus::of(&self.state) == SessionStatus::Running;
                !is_at_work && !is_overdue
            }
        }
    }

    pub(crate) fn status(&self) -> Result<InputStatus, HostError> {
        match &self.fate {
            Fate::Unseen => Err(HostError::UnknownCommand(self.command_id.clone())),
            Fate::Refused(why) => Err(HostError::Refused(why.clone())),
            Fate::Queued => Ok(InputStatus::Queued),
            Fate::InOpenTurn => Ok(self.last_turns_status()),
            Fate::Ended(_, status) => Ok(status.clone()),
        }
    }

    /// The state has taken in `record` already.
    fn note(&mut self, record: &Record) {
        let id = Some(self.command_id.as_str());
        self.fate = match (&record.event, &self.fate) {
            (Event::InputQueued(input), _) if input.id == self.command_id => Fate::Queued,
            (Event::UserMessage(message), _) if message.input.as_deref() == id => Fate::InOpenTurn,
            (Event::InputCancel(cancel), _) if cancel.input == self.command_id => {
                let reason = EndReason::Interrupted;
                Fate::Ended(None, InputStatus::Stopped { reason, text: String::new() })
            }
            (Event::TurnEnd(_), Fate::InOpenTurn) => self.fate_of_last_turn(),
            (Event::TurnStart(start), Fate::Ended(Some(turn), _))
                if start.resumes == Some(*turn) =>
            {
                Fate::InOpenTurn
            }
            (event, _) => match Receipt::from_event(event) {
                Some((command, _)) if command != self.command_id => return,
                Some((_, Receipt::Refused(why))) => Fate::Refused(why),
                Some((_, Receipt::Accepted)) => self.fate_of_last_turn(),
                None => return,
            },
        };
    }

    fn fate_of_last_turn(&self) -> Fate {
        match self.state.last_turn() {
            None => Fate::Queued,
            Some(turn) if turn.end.is_none() => Fate::InOpenTurn,
            Some(turn) => Fate::Ended(Some(turn.number), self.last_turns_status()),
        }
    }

    fn last_turns_status(&self) -> InputStatus {
        InputStatus::of_last_turn(&self.state).unwrap_or(InputStatus::Queued)
    }
}
