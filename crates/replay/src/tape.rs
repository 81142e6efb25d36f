//! One recorded log, and how far the replay has come in it.

use crate::landmark::{is_boundary, is_landmark};
use crate::recorded::{Recorded, RecordedCall, RecordedRequest};
use crate::seq_map::SeqMap;
use minidsh_llm_api::ErrorKind;
use minidsh_message::Release;
use minidsh_session_api::serde_json::Value;
use minidsh_session_api::{
    BuiltIn, Event, ModelCall, Record, SessionError, SessionStart, ToolCalled,
};
use std::collections::HashMap;
use std::sync::Arc;

/// A log's `seq`s count from 1, so a record's `seq` is also the index of the record after it.
pub(crate) struct Tape {
    records: Arc<[Record]>,
    recorded: Recorded,
    /// The `seq` of the last landmark that was reached.
    reached: usize,
    /// The `seq` up to which what came from outside has been played.
    outside_played: usize,
    /// The `seq` up to which model calls outside the steps have been played.
    side_calls_played: u64,
    seqs: SeqMap,
    /// From a call's id today to its recorded one.
    recorded_ids: HashMap<String, String>,
    in_turn: bool,
    /// Whether this is the log of a subagent whose call raced a change of its parent's policy.
    raced_policy: bool,
}

impl Tape {
    pub(crate) fn new(records: Arc<[Record]>, raced_policy: bool) -> Result<Self, SessionError> {
        Ok(Tape {
            recorded: Recorded::of(&records)?,
            records,
            reached: 1,
            outside_played: 1,
            side_calls_played: 0,
            seqs: SeqMap::new(),
            recorded_ids: HashMap::new(),
            in_turn: false,
            raced_policy,
        })
    }

    pub(crate) fn start(&self) -> Option<&SessionStart> {
        match &self.records.first()?.event {
            Event::SessionStart(start) => Some(start),
            _ => None,
        }
    }

    /// The `seq` of the last landmark that was reached.
    pub(crate) fn reached(&self) -> usize {
        self.reached
    }

    pub(crate) fn next_landmark(&self) -> Option<&Record> {
        self.ahead().iter().find(|record| is_landmark(&record.event))
    }

    /// Moves past the next landmark, which is at `today` in the replay's own log.
    pub(crate) fn reach(&mut self, today: u64) {
        let Some(next) = self.next_landmark() else { return };
        let recorded = next.seq;
        match &next.event {
            Event::TurnEnd(_) => self.in_turn = false,
            event if is_boundary(event) => self.in_turn = true,
            Event::ToolCalled(_) => {
                self.recorded_ids.insert(ToolCalled::id_at(today), ToolCalled::id_at(recorded));
            }
            _ => {}
        }
        self.seqs.insert(recorded, today);
        self.reached = recorded as usize;
    }

    /// The recording of the call that has this id today.
    pub(crate) fn call(&self, id: &str) -> RecordedCall {
        let recorded = self.recorded_ids.get(id).and_then(|id| self.recorded.calls.get(id));
        let mut call = recorded.cloned().unwrap_or_default();
        call.raced_policy |= self.raced_policy;
        call
    }

    /// The open step's recorded request, and the records from its reply or error on.
    pub(crate) fn request(&self) -> Option<(&RecordedRequest, &[Record])> {
        let from_answer = &self.ahead()[self.until_boundary().len()..];
        let request = self.recorded.requests.get(&from_answer.first()?.seq)?;
        Some((request, from_answer))
    }

    /// Whether the settings changed while the open step's request was on its way.
    pub(crate) fn settings_raced(&self) -> bool {
        self.until_boundary().iter().any(|record| matches!(record.event, Event::SessionConfig(_)))
    }

    /// What the open step's header says of minidsh's own parts.
    pub(crate) fn built_in(&self) -> Option<&BuiltIn> {
        let last_seq = (self.reached + self.until_boundary().len()) as u64;
        let headers = &self.recorded.built_in;
        let so_far = &headers[..headers.partition_point(|(seq, _)| *seq <= last_seq)];
        so_far.last().map(|(_, built_in)| built_in)
    }

    /// The release that recorded the open step. A log that does not say is of the first.
    pub(crate) fn release(&self) -> Release {
        self.built_in().map_or(Release::FIRST, |built_in| built_in.release)
    }

    /// The data of the custom records of this name, from the step's start up to the next boundary.
    pub(crate) fn notes(&self, name: &str) -> Vec<Value> {
        let data_of = |record: &Record| match &record.event {
            Event::Custom(note) if note.name == name => Some(note.data.clone()),
            _ => None,
        };
        let played = &self.records[..self.reached];
        let step_start =
            played.iter().rposition(|record| matches!(record.event, Event::StepStart(_)));
        let in_step =
            played[step_start.unwrap_or(self.reached)..].iter().chain(self.until_boundary());
        in_step.filter_map(data_of).collect()
    }

    /// Takes the next model call outside the steps, such as for a summary.
    pub(crate) fn take_side_call(&mut self) -> Option<ModelCall> {
        let mut unplayed = Vec::new();
        for record in self.until_boundary() {
            if let Event::ModelCall(call) = &record.event
                && record.seq > self.side_calls_played
            {
                unplayed.push((record.seq, call));
            }
        }
        // A crash made the recorded run ask again, and it went on with the later answer.
        let is_repeated_later = |index: usize| {
            let (_, call) = unplayed[index];
            unplayed[index + 1..].iter().any(|(_, later)| asks_the_same(call, later))
        };
        let index = (0..unplayed.len()).find(|index| !is_repeated_later(*index))?;
        let (seq, call) = unplayed[index];
        let call = call.clone();
        self.side_calls_played = seq;
        Some(call)
    }

    /// Takes the messages, edits and model calls that a plugin appended at this point.
    ///
    /// `is_own` picks the plugin's events. Someone else's landmark ends the search, since what
    /// follows it has to come after it today too.
    pub(crate) fn take_plugins_events(&mut self, is_own: fn(&Event) -> bool) -> Vec<Event> {
        let mut events = Vec::new();
        let mut side_calls_played = self.side_calls_played;
        for record in self.until_boundary() {
            match &record.event {
                event if is_landmark(event) && !is_own(event) => break,
                event if is_landmark(event) => events.push(self.seqs.translate(event.clone())),
                event @ Event::ModelCall(_) if is_own(event) && record.seq > side_calls_played => {
                    side_calls_played = record.seq;
                    events.push(event.clone());
                }
                _ => {}
            }
        }
        self.side_calls_played = side_calls_played;
        events
    }

    /// Takes what came from outside before the next boundary, for a log that ends at `last_seq`.
    ///
    /// That is input and settings. But all that lies between turns is copied as it is, and so is the
    /// rest of a turn that is about to be cancelled, since where a cancel struck was a matter of
    /// timing. So is an imported turn, which this agent never ran.
    pub(crate) fn take_outside(&mut self, last_seq: u64) -> Vec<Event> {
        let records = self.records.clone();
        let mut events = Vec::new();
        let mut copies_all = self.is_between_turns_or_cancelled();
        self.outside_played = self.outside_played.max(self.reached);

        for record in &records[self.outside_played..] {
            let event = &record.event;
            if is_boundary(event) && !copies_all {
                break;
            }
            if copies_all && is_landmark(event) {
                self.reach(last_seq + events.len() as u64 + 1);
            }
            // A call that waits today is given its recorded deliveries then.
            let is_delivery = matches!(event, Event::WaitDelivery(_));
            if (copies_all && !is_delivery) || comes_from_outside(event) {
                events.push(self.seqs.translate(event.clone()));
            }
            if let Event::TurnStart(start) = event {
                copies_all = start.imported || self.is_between_turns_or_cancelled();
            }
            self.outside_played += 1;
        }
        events
    }

    fn is_between_turns_or_cancelled(&self) -> bool {
        let mut upcoming = self.until_boundary().iter();
        !self.in_turn || upcoming.any(|record| matches!(record.event, Event::TurnCancel(_)))
    }

    /// The records after the last landmark that was reached.
    fn ahead(&self) -> &[Record] {
        &self.records[self.reached..]
    }

    /// Those of them that come before the next boundary.
    fn until_boundary(&self) -> &[Record] {
        let ahead = self.ahead();
        let boundary = ahead.iter().position(|record| is_boundary(&record.event));
        &ahead[..boundary.unwrap_or(ahead.len())]
    }
}

/// Whether a replay takes this event from the recording, even where a plugin or a parent sent it.
pub(crate) fn comes_from_outside(event: &Event) -> bool {
    matches!(event, Event::InputQueued(_) | Event::InputCancel(_) | Event::SessionConfig(_))
}

fn asks_the_same(a: &ModelCall, b: &ModelCall) -> bool {
    // After an overflow the same may be asked again with no crash, on the way to asking less.
    let has_overflowed =
        a.error.as_ref().is_some_and(|error| error.kind == ErrorKind::ContextOverflow);
    !has_overflowed && !a.shown.is_empty() && a.purpose == b.purpose && a.shown == b.shown
}
