//! A log as turns and steps: what both kinds of page are drawn from.

use crate::call::{Call, Moment};
use crate::{note::Note, views::Views, words};
use minidsh_llm_api::ModelError;
use minidsh_session_api::{
    AssistantMessage, Event, Record, RequestHeader, SessionError, State, TurnEnd, USER, UserMessage,
};
use std::ops::RangeInclusive;

pub(crate) enum Item<'a> {
    Turn(Turn<'a>),
    Step(Box<Step<'a>>),
    End(&'a TurnEnd),
    Said(u64, &'a UserMessage),
    Header(&'a RequestHeader),
    Note(Note),
}

pub(crate) struct Turn<'a> {
    pub(crate) began: Moment,
    number: u64,
    resumed: bool,
    /// The first thing that the user said in it.
    pub(crate) prompt: Option<&'a str>,
}

impl Turn<'_> {
    pub(crate) fn name(&self) -> String {
        format!("Turn {}{}", self.number, if self.resumed { ", resumed" } else { "" })
    }
}

/// What a step's request was made of.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sent {
    /// How many headers had been logged. The last of them is in force.
    pub(crate) header: usize,
    pub(crate) view: usize,
    pub(crate) messages: usize,
    pub(crate) window: Option<u64>,
}

pub(crate) struct Step<'a> {
    /// Counts from 1, through the whole session.
    pub(crate) number: u64,
    pub(crate) began: Moment,
    /// The time of its last record.
    pub(crate) until: u64,
    /// Whether the surface was edited since the request before it.
    pub(crate) compacted: bool,
    pub(crate) sent: Sent,
    pub(crate) reply: Option<(Moment, &'a AssistantMessage)>,
    pub(crate) error: Option<&'a ModelError>,
    pub(crate) calls: Vec<Call<'a>>,
    /// What else was logged after its reply.
    pub(crate) notes: Vec<Note>,
}

impl Step<'_> {
    fn answered(&self) -> bool {
        self.reply.is_some() || self.error.is_some()
    }
}

pub(crate) struct Outline<'a> {
    /// In the log's order. A step comes after all that led up to its request.
    pub(crate) items: Vec<Item<'a>>,
    pub(crate) views: Views,
    pub(crate) state: State,
    records: &'a [Record],
    /// What rewinds have undone, in order.
    undone: Vec<RangeInclusive<u64>>,
    headers: usize,
    compacted: bool,
    open: Option<Box<Step<'a>>>,
    /// The latest turn's place in `items`.
    turn: usize,
}

impl<'a> Outline<'a> {
    pub(crate) fn of(records: &'a [Record]) -> Result<Self, SessionError> {
        let (items, state, headers, compacted, open, turn) = Default::default();
        let (views, undone) = (Views::new(), undone(records));
        let mut outline =
            Outline { items, views, state, records, undone, headers, compacted, open, turn };
        // The state before one record is the state after the one before it.
        let mut follow = |state: &State| {
            if let Some(record) = state.seq().checked_sub(1).and_then(|at| records.get(at as usize))
            {
                outline.follow(record, state);
            }
        };
        let state = State::fold(records, |state, _| follow(state))?;
        follow(&state);
        outline.items.extend(outline.open.take().map(Item::Step));
        outline.items.extend(state.queue().map(|input| Item::Note(Note::unclaimed(input))));
        Ok(Outline { state, ..outline })
    }

    pub(crate) fn id(&self) -> &str {
        self.state.start().map_or("", |start| &start.id)
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Step(step) = item { Some(&**step) } else { None })
    }

    pub(crate) fn turns(&self) -> impl Iterator<Item = &Turn<'a>> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Turn(turn) = item { Some(turn) } else { None })
    }

    /// Whether a rewind has taken this record out of the conversation.
    pub(crate) fn is_undone(&self, seq: u64) -> bool {
        let after = self.undone.partition_point(|range| *range.end() < seq);
        self.undone.get(after).is_some_and(|range| range.contains(&seq))
    }

    /// Where the session comes from: each a label of ours, and a text of the log's.
    pub(crate) fn facts(&self) -> Vec<(&'static str, String)> {
        let start = self.state.start();
        let model = &self.state.header().model.name;
        let facts = [
            ("Model", (!model.is_empty()).then(|| model.clone())),
            ("Workspace", start.and_then(|start| start.workspace.clone())),
            ("Subagent of", start.and_then(|start| start.parent.clone())),
            ("Forked from", start.and_then(|start| start.forked_from.clone())),
            ("Started", self.records.first().map(|first| words::date(first.time))),
        ];
        facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    /// What it has spent, each figure with its label.
    pub(crate) fn totals(&self) -> Vec<(&'static str, String)> {
        let (spent, number) = (self.state.spent(), words::number);
        let time = |record: Option<&Record>| record.map_or(0, |record| record.time);
        let mut totals = vec![
            ("Turns", number(self.state.last_turn().map_or(0, |turn| turn.number))),
            ("Steps", number(spent.steps)),
            ("Tool calls", number(self.steps().map(|step| step.calls.len() as u64).sum())),
            ("Tokens in", number(spent.usage.input_tokens)),
            ("From cache", words::cached(spent.usage)),
            ("Tokens out", number(spent.usage.output_tokens)),
            ("Elapsed", words::lapse(time(self.records.first()), time(self.records.last()))),
        ];
        totals.extend((spent.cost > 0.0).then(|| ("Cost", format!("{:.4}", spent.cost))));
        totals
    }

    /// Takes in a record, with the state that it led to.
    fn follow(&mut self, record: &'a Record, state: &State) {
        if state.check_known().is_err() && !matches!(record.event, Event::Unknown(_)) {
            return self.note(Note::unread(record));
        }
        self.views.follow(record, state.surface());
        match &record.event {
            Event::TurnStart(start) => {
                let (number, resumed) =
                    (state.turn().map_or(0, |turn| turn.number), start.resumes.is_some());
                self.turn = self.items.len();
                self.items.push(Item::Turn(Turn {
                    began: record.into(),
                    number,
                    resumed,
                    prompt: None,
                }));
            }
            Event::TurnEnd(end) => self.items.push(Item::End(end)),
            Event::StepStart(_) => {
                let (until, compacted, sent, reply, error, calls, notes) = Default::default();
                let (number, began) = (state.spent().steps, record.into());
                self.open = Some(Box::new(Step {
                    number,
                    began,
                    until,
                    compacted,
                    sent,
                    reply,
                    error,
                    calls,
                    notes,
                }));
            }
            Event::StepEnd(_) => self.items.extend(self.open.take().map(Item::Step)),
            Event::UserMessage(said) => {
                if let (Some(Item::Turn(turn)), USER) =
                    (self.items.get_mut(self.turn), &*said.source)
                {
                    turn.prompt.get_or_insert(&said.content);
                }
                self.items.push(Item::Said(record.seq, said));
            }
            Event::RequestHeader(header) => {
                self.headers += 1;
                self.items.push(Item::Header(header));
            }
            Event::SurfaceReplace(_) => self.compacted = true,
            _ => {}
        }
        if let Some(note) = Note::of(record) {
            self.note(note);
        }
        self.follow_step(record, state);
    }

    fn follow_step(&mut self, record: &'a Record, state: &State) {
        let Some(step) = &mut self.open else { return };
        step.until = record.time;
        if !step.answered() {
            let (view, messages) = (self.views.current(), self.views.len);
            step.sent = Sent {
                header: self.headers,
                view,
                messages,
                window: state.config().context_window,
            };
            step.compacted |= std::mem::take(&mut self.compacted);
        }
        match &record.event {
            Event::AssistantMessage(reply) => step.reply = Some((record.into(), reply)),
            Event::RequestError(failed) => step.error = Some(&failed.error),
            Event::ToolCalled(called) => step.calls.push(Call::new(record.seq, called)),
            event => {
                let id = Call::id_in(event);
                if let Some(call) = step.calls.iter_mut().find(|call| Some(&*call.called.id) == id)
                {
                    call.follow(record);
                }
            }
        }
    }

    fn note(&mut self, note: Note) {
        match &mut self.open {
            Some(step) if step.answered() => step.notes.push(note),
            _ => self.items.push(Item::Note(note)),
        }
    }
}

/// Walks back from the end, as a rewind into what an earlier one undid brings that back.
fn undone(records: &[Record]) -> Vec<RangeInclusive<u64>> {
    let (mut ranges, mut kept) = (Vec::new(), u64::MAX);
    for record in records.iter().rev() {
        if let (Event::SessionRewind(rewind), true) = (&record.event, record.seq <= kept) {
            ranges.push(rewind.to.saturating_add(1)..=record.seq);
            kept = rewind.to;
        }
    }
    ranges.reverse();
    ranges
}

/// How a turn ended, in our words and then in the log's.
pub(crate) fn ending(end: &TurnEnd) -> (String, Option<String>) {
    (
        format!("Ended: {}", end.reason),
        end.error.as_ref().map(ToString::to_string).or(end.detail.clone()),
    )
}

/// What was unusual about the way in which a step's reply ended.
pub(crate) fn cut_short(step: &Step) -> Option<&'static str> {
    use minidsh_llm_api::StopReason::*;
    match step.reply.map(|(_, reply)| reply.stop_reason) {
        None if step.error.is_some() => Some("the request failed"),
        None => Some("no reply"),
        Some(MaxTokens) => Some("cut off by the output limit"),
        Some(Refusal) => Some("declined"),
        Some(Paused) => Some("paused"),
        Some(Cancelled) => Some("cancelled"),
        Some(_) => None,
    }
}
