//! Reads a log, record by record, into an outline.

use crate::note::Note;
use crate::outline::{Ending, Item, Outline, Turn};
use crate::step::{Request, Step};
use crate::views::Views;
use minidsh_session_api::{Event, Record, SessionError, State, TurnStart, USER, UserMessage};
use std::ops::RangeInclusive;

pub(crate) fn read(records: &[Record]) -> Result<Outline<'_>, SessionError> {
    let mut reader = Reader::default();
    // The reader needs the state after each record, and `fold` shows the state before each. So the
    // reader stays one record behind, and gets the last one when the fold is done.
    let mut follow_last = |state: &State| {
        let applied = state.seq() as usize;
        if let Some(record) = records[..applied].last() {
            reader.follow(record, state);
        }
    };
    let state = State::fold(records, |state, _| follow_last(state))?;
    follow_last(&state);

    reader.end_step();
    for input in state.queue() {
        reader.items.push(Item::Note(Note::unclaimed(input)));
    }
    let Reader { items, views, .. } = reader;
    Ok(Outline { records, state, items, views, undone: undone_ranges(records) })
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
        match &record.event {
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
            Event::SurfaceReplace(_) => self.has_new_compaction = true,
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
            if self.has_new_compaction {
                step.follows_compaction = true;
                self.has_new_compaction = false;
            }
        }
        step.follow(record);
    }

    fn end_step(&mut self) {
        if let Some(step) = self.open_step.take() {
            self.items.push(Item::Step(step));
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
