//! A log as turns and steps: what both kinds of page are drawn from.

use crate::explain::Compaction;
use crate::note::Note;
use crate::step::Step;
use crate::views::Views;
use minidsh_session_api::{EndReason, Record, RequestHeader, State, TurnEnd, UserMessage};
use std::ops::RangeInclusive;

pub(crate) struct Outline<'a> {
    pub(crate) records: &'a [Record],
    /// The state after the last record.
    pub(crate) state: State,
    /// In the log's order, except that a step comes after all that led up to its request.
    pub(crate) items: Vec<Item<'a>>,
    pub(crate) views: Views,
    pub(crate) compactions: Vec<Compaction>,
    /// The records that rewinds have undone, in ascending order.
    pub(crate) undone: Vec<RangeInclusive<u64>>,
}

impl<'a> Outline<'a> {
    pub(crate) fn session_id(&self) -> &str {
        self.state.start().map_or("", |start| &start.id)
    }

    pub(crate) fn workspace(&self) -> Option<&str> {
        self.state.start()?.workspace.as_deref()
    }

    pub(crate) fn has_open_turn(&self) -> bool {
        self.state.turn().is_some()
    }

    pub(crate) fn turns(&self) -> impl Iterator<Item = &Turn<'a>> {
        self.items.iter().filter_map(|item| match item {
            Item::Turn(turn) => Some(turn),
            _ => None,
        })
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.items.iter().filter_map(|item| match item {
            Item::Step(step) => Some(step.as_ref()),
            _ => None,
        })
    }

    pub(crate) fn headers(&self) -> impl Iterator<Item = &'a RequestHeader> {
        self.items.iter().filter_map(|item| match item {
            Item::Header(header) => Some(*header),
            _ => None,
        })
    }

    /// Whether a rewind has taken the record `seq` out of the conversation.
    pub(crate) fn is_undone(&self, seq: u64) -> bool {
        let index = self.undone.partition_point(|range| *range.end() < seq);
        self.undone.get(index).is_some_and(|range| range.contains(&seq))
    }
}

pub(crate) enum Item<'a> {
    Turn(Turn<'a>),
    /// What a user or a plugin said to the model.
    Input {
        seq: u64,
        message: &'a UserMessage,
    },
    /// The model, system prompt and tools of the requests from here on.
    Header(&'a RequestHeader),
    Step(Box<Step<'a>>),
    Note(Note),
    Ending(Ending),
}

/// The start of a turn.
pub(crate) struct Turn<'a> {
    pub(crate) seq: u64,
    pub(crate) time: u64,
    pub(crate) number: u64,
    pub(crate) is_resumed: bool,
    /// The first thing that the user said in it.
    pub(crate) prompt: Option<&'a str>,
}

impl Turn<'_> {
    pub(crate) fn title(&self) -> String {
        let suffix = if self.is_resumed { ", resumed" } else { "" };
        format!("Turn {}{suffix}", self.number)
    }
}

/// The end of a turn.
pub(crate) struct Ending {
    pub(crate) reason: EndReason,
    /// The log's own words: the error, or else any detail.
    pub(crate) detail: Option<String>,
}

impl Ending {
    pub(crate) fn of(end: &TurnEnd) -> Self {
        let detail = match &end.error {
            Some(error) => Some(error.to_string()),
            None => end.detail.clone(),
        };
        Ending { reason: end.reason, detail }
    }

    pub(crate) fn title(&self) -> String {
        format!("Ended: {}", self.reason)
    }
}
