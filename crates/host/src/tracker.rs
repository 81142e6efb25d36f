//! What has become of one command, worked out from the log alone.

use crate::HostError;
use crate::command::origin::Origin;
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
    /// That of the command which the log has under this id.
    origin: Option<Origin>,
    /// Whether the last record is a delivery that no call waited for.
    delivery_was_kept: bool,
}

enum Fate {
    Unseen,
    Refused(String),
    Queued,
    /// The open turn took it, or was what it acted on.
    InOpenTurn,
    /// The turn of this number ended so, or, with no number, it had to do with no turn.
    Ended(Option<u64>, InputStatus),
}

impl Tracker {
    /// `follower` is at the log's start.
    pub(crate) fn new(follower: Follower, command_id: &str) -> Self {
        let command_id = command_id.to_owned();
        Tracker {
            follower,
            command_id,
            state: State::default(),
            fate: Fate::Unseen,
            origin: None,
            delivery_was_kept: false,
        }
    }

    /// Takes in all that the log has for now.
    pub(crate) async fn catch_up(&mut self) -> Result<(), SessionError> {
        while let Some(record) = self.follower.next_record().await? {
            let delivery_is_kept = self.is_unawaited_delivery(&record.event);
            self.state.apply(&record).map_err(|error| SessionError::damaged(record.seq, error))?;
            self.note(&record);
            self.delivery_was_kept = delivery_is_kept;
        }
        self.state.check_known()
    }

    pub(crate) async fn news(&mut self) {
        self.follower.news().await;
    }

    /// None while the log has no command of this id.
    pub(crate) fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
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
        if let Some((command, origin)) = Origin::of(&record.event)
            && command == self.command_id
        {
            self.origin = Some(origin);
        }
        self.fate = match (&record.event, &self.fate) {
            (Event::InputQueued(input), _) if input.id == self.command_id => Fate::Queued,
            (Event::UserMessage(message), _) if message.input.as_deref() == id => Fate::InOpenTurn,
            (Event::InputCancel(cancel), _) if cancel.input == self.command_id => {
                let reason = EndReason::Interrupted;
                Fate::Ended(None, InputStatus::Stopped { reason, text: String::new() })
            }
            (Event::TurnEnd(_), Fate::InOpenTurn) => {
                let number = self.state.last_turn().map(|turn| turn.number);
                Fate::Ended(number, self.last_turns_status())
            }
            (Event::TurnStart(start), Fate::Ended(Some(turn), _))
                if start.resumes == Some(*turn) =>
            {
                Fate::InOpenTurn
            }
            (event, _) => match Receipt::from_event(event) {
                Some((command, _)) if command != self.command_id => return,
                Some((_, Receipt::Refused(why))) => Fate::Refused(why),
                // Any turn here is someone else's business.
                Some(_) if self.delivery_was_kept || self.state.turn().is_none() => {
                    Fate::Ended(None, InputStatus::Idle)
                }
                Some(_) => Fate::InOpenTurn,
                None => return,
            },
        };
    }

    fn is_unawaited_delivery(&self, event: &Event) -> bool {
        let Event::WaitDelivery(delivery) = event else { return false };
        !self.state.awaited().iter().any(|awaited| awaited.id() == delivery.key)
    }

    fn last_turns_status(&self) -> InputStatus {
        InputStatus::of_last_turn(&self.state).unwrap_or(InputStatus::Queued)
    }
}
