//! Reads a log, record by record, into an outline.

use crate::bill::Bill;
use crate::explain::{Compaction, Window};
use crate::note::Note;
use crate::outline::{Ending, Item, Outline, Turn};
use crate::step::{Request, Step};
use crate::views::Views;
use minidsh_session_api::{
    Event, Record, SessionConfig, SessionError, State, TurnStart, USER, UserMessage,
};
use std::collections::HashMap;
use std::mem;
use std::ops::RangeInclusive;

/// Reads a log, and puts the outline of each subagent under the call that started it.
///
/// A log is taken out of `subagents` when it is used, so links that lead in a circle end.
pub(crate) fn read_family<'a>(
    records: &'a [Record],
    subagents: &mut HashMap<&'a str, &'a [Record]>,
) -> Result<Outline<'a>, SessionError> {
    let mut outline = read(records)?;
    for item in &mut outline.items {
        let Item::Step(step) = item else { continue };
        for call in &mut step.calls {
            if let Some(log) = call.child_session().and_then(|id| subagents.remove(id)) {
                call.subagent = Some(Box::new(read_family(log, subagents)?));
            }
        }
    }
    Ok(outline)
}

fn read(records: &[Record]) -> Result<Outline<'_>, SessionError> {
    let mut reader = Reader::default();
    // The reader needs the state after each record, and `fold` shows the state before each. So the
    // reader stays one record behind, and gets the last one when the fold is done.
    let mut follow_last = |state: &State| {
        let applied = state.seq() as usize;
        if let Some(record) = records[..applied].last() {
            reader.follow(record, state);
        }
        if let Some(Event::SurfaceReplace(_)) = records.get(applied).map(|next| &next.event) {
            reader.before_compaction = Some(Window::of(state));
        }
    };
    let state = State::fold(records, |state, _| follow_last(state))?;
    follow_last(&state);

    reader.end_step();
    reader.bill_the_rest();
    for input in state.queue() {
        reader.items.push(Item::Note(Note::unclaimed(input)));
    }
    let Reader { items, views, compactions, .. } = reader;
    Ok(Outline { records, state, items, views, compactions, undone: undone_ranges(records) })
}

#[derive(Default)]
struct Reader<'a> {
    items: Vec<Item<'a>>,
    views: Views,
    /// It joins `items` when it ends, behind the messages and notes that led up to its request.
    open_step: Option<Box<Step<'a>>>,
    /// The latest turn's place in `items`.
    turn_index: usize,
    header_count: usize,
    /// Whether there has been a compaction that no step is marked with yet.
    has_new_compaction: bool,
    /// Likewise for a rewind.
    has_new_rewind: bool,
    config: Option<&'a SessionConfig>,
    /// What has been spent since the last step ended.
    bill: Bill,
    /// The session's cost before the next record.
    cost: f64,
    /// What was in the window, if the next record is a compaction.
    before_compaction: Option<Window>,
    /// What requests that were no step have cost since the last reply or compaction.
    summary_cost: f64,
    compactions: Vec<Compaction>,
}

impl<'a> Reader<'a> {
    /// Takes in a record, with the state that it led to.
    fn follow(&mut self, record: &'a Record, state: &State) {
        let is_unknown = matches!(record.event, Event::Unknown(_));
        let follows_an_unknown = !is_unknown && state.check_known().is_err();
        if follows_an_unknown {
            self.add_note(Note::uninterpreted(record));
            return;
        }

        self.views.follow(record, state.surface());
        let cost = state.spent().cost - self.cost;
        self.cost = state.spent().cost;
        self.bill.follow(&record.event, cost);
        match &record.event {
            Event::SessionConfig(config) => self.config = Some(config),
            Event::SessionRewind(_) => self.has_new_rewind = true,
            Event::ModelCall(_) => self.summary_cost += cost,
            Event::AssistantMessage(_) => self.summary_cost = 0.0,
            Event::TurnStart(start) => self.start_turn(record, start, state),
            Event::TurnEnd(end) => self.items.push(Item::Ending(Ending::of(end))),
            Event::StepStart(_) => {
                let number = state.spent().steps;
                self.open_step = Some(Box::new(Step::new(number, record)));
            }
            Event::StepEnd(_) => self.end_step(),
            Event::UserMessage(message) => self.add_input(record.seq, message),
            Event::RequestHeader(header) => {
                self.header_count += 1;
                self.items.push(Item::Header(header));
            }
            Event::SurfaceReplace(_) => self.add_compaction(record.seq, state),
            _ => {}
        }
        if let Some(note) = Note::of(record) {
            self.add_note(note);
        }
        self.update_step(record, state);
    }

    fn start_turn(&mut self, record: &Record, start: &TurnStart, state: &State) {
        self.turn_index = self.items.len();
        self.items.push(Item::Turn(Turn {
            seq: record.seq,
            time: record.time,
            number: state.turn().map_or(0, |turn| turn.number),
            is_resumed: start.resumes.is_some(),
            prompt: None,
        }));
    }

    fn add_input(&mut self, seq: u64, message: &'a UserMessage) {
        if message.source == USER
            && let Some(Item::Turn(turn)) = self.items.get_mut(self.turn_index)
            && turn.prompt.is_none()
        {
            turn.prompt = Some(&message.content);
        }
        self.items.push(Item::Input { seq, message });
    }

    fn add_compaction(&mut self, seq: u64, state: &State) {
        self.has_new_compaction = true;
        if let Some(before) = self.before_compaction.take() {
            let cost = mem::take(&mut self.summary_cost);
            self.compactions.push(Compaction::new(seq, &before, state, cost));
        }
    }

    /// A note that follows a step's reply is shown inside that step. Any other stands by itself.
    fn add_note(&mut self, note: Note) {
        match &mut self.open_step {
            Some(step) if step.is_answered() => step.notes.push(note),
            _ => self.items.push(Item::Note(note)),
        }
    }

    fn update_step(&mut self, record: &'a Record, state: &State) {
        let Some(step) = &mut self.open_step else { return };
        // Until the step is answered, any record may still change its request.
        if !step.is_answered() {
            step.request = Request {
                header: self.header_count,
                view: self.views.current(),
                message_count: self.views.message_count(),
                context_window: state.config().context_window,
            };
            step.config = self.config;
            step.follows_compaction |= mem::take(&mut self.has_new_compaction);
            step.follows_rewind |= mem::take(&mut self.has_new_rewind);
        }
        step.follow(record);
    }

    fn end_step(&mut self) {
        if let Some(mut step) = self.open_step.take() {
            step.bill = mem::take(&mut self.bill);
            self.items.push(Item::Step(step));
        }
    }

    /// Puts what was spent after the last step, as on a last summary, on that step's bill.
    fn bill_the_rest(&mut self) {
        let last_step = self.items.iter_mut().rfind(|item| matches!(item, Item::Step(_)));
        if let Some(Item::Step(step)) = last_step {
            step.bill.add(self.bill);
        }
    }
}

/// The records that rewinds have undone, in ascending order.
///
/// It walks back from the end, since a rewind that a later one undid no longer counts.
fn undone_ranges(records: &[Record]) -> Vec<RangeInclusive<u64>> {
    let mut ranges = Vec::new();
    let mut last_kept = u64::MAX;
    for record in records.iter().rev() {
        if record.seq > last_kept {
            continue;
        }
        if let Event::SessionRewind(rewind) = &record.event {
            ranges.push(rewind.to.saturating_add(1)..=record.seq);
            last_kept = rewind.to;
        }
    }
    ranges.reverse();
    ranges
}
