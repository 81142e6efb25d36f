//! What the model sees: the projection that each append keeps up to date.

use crate::{AssistantMessage, Edit, Step, ToolOutcome, USER, UserMessage};
use minidsh_message::{History, Message, Origin, Role, ToolCall};
use std::{ops::RangeInclusive, sync::Arc};

/// Where an entry of the surface came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The record that names it. A result goes by its call's, so that these always ascend.
    pub seq: u64,
    /// Whether these are the user's own words.
    pub from_user: bool,
}

/// The messages that the model sees, each with its [`Place`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Surface {
    messages: History,
    places: History<Place>,
    measured: Option<(usize, u64)>,
    /// Every rewind: its target, and its own `seq`.
    rewinds: Arc<Vec<(u64, u64)>>,
    /// What this fold leaves out, the latest first. It is worked out from the rewinds beforehand.
    undone: Arc<Vec<RangeInclusive<u64>>>,
}

impl Surface {
    /// The messages.
    pub fn messages(&self) -> &History {
        &self.messages
    }

    /// The place of each message, at the same index.
    pub fn places(&self) -> &History<Place> {
        &self.places
    }

    /// How many of the messages the provider has counted, and as how many tokens, header included.
    pub fn measured(&self) -> Option<(usize, u64)> {
        self.measured
    }

    pub(crate) fn add_user(&mut self, seq: u64, said: &UserMessage) {
        if self.shows(seq) {
            let mut message = Message::user(&said.content);
            message.blocks.clone_from(&said.blocks);
            self.push(message, Place { seq, from_user: said.source == USER });
        }
    }

    pub(crate) fn add_step(&mut self, end_seq: u64, step: &Step, reply: &AssistantMessage) {
        if !self.shows(end_seq) {
            return;
        }
        let mut message = Message::assistant(&reply.content);
        message.blocks.clone_from(&reply.blocks);
        message.origin = Some(Origin::new(&reply.provider, &reply.model));
        for called in step.calls.iter().map(|call| &call.called) {
            let mut call = ToolCall::new(&called.id, &called.name, called.args.clone());
            (call.provider_id, call.raw_arguments) =
                (called.provider_id.clone(), called.raw_args.clone());
            message.tool_calls.push(call);
        }
        self.push(message, Place { seq: step.reply_seq, from_user: false });
        if reply.usage.input_tokens > 0 {
            self.measured = Some((self.messages.len(), reply.usage.total()));
        }
        for (seq, result) in
            (step.reply_seq + 1..).zip(step.calls.iter().flat_map(|call| &call.result))
        {
            let mut message = Message::tool(&result.id, &result.result);
            message.blocks.clone_from(&result.blocks);
            message.is_error = result.outcome != ToolOutcome::Ok;
            self.push(message, Place { seq, from_user: false });
        }
    }

    pub(crate) fn edit(&mut self, seq: u64, edits: &[Edit]) -> Result<(), &'static str> {
        if !self.shows(seq) {
            return Ok(());
        }
        let seqs: Vec<u64> = self.places.iter().map(|place| place.seq).collect();
        let index =
            |seq: &u64| seqs.binary_search(seq).map_err(|_| "the surface has no such entry");
        let is_result = |at: usize| self.messages.get(at).is_some_and(|m| m.role == Role::Tool);
        let (mut new, mut done) = (Surface::default(), 0);
        for edit in edits {
            let (Edit::Rewrite { seq: first @ last, .. }
            | Edit::Strip { seq: first @ last }
            | Edit::Collapse { first, last, .. }) = edit;
            let (from, to) = (index(first)?, index(last)?);
            if from < done || to < from {
                return Err("its edits overlap or are out of order");
            }
            new.copy(self, done..from);
            done = to + 1;
            match edit {
                Edit::Rewrite { .. } | Edit::Strip { .. } => {
                    let mut message = self.messages[from].clone();
                    message.blocks = Vec::new();
                    if let Edit::Rewrite { content, .. } = edit {
                        message.content.clone_from(content);
                    }
                    new.push(message, self.places[from]);
                }
                _ if is_result(from) || is_result(done) => {
                    return Err("it parts a call from its result");
                }
                Edit::Collapse { content: Some(content), .. } => {
                    new.push(Message::user(content), Place { seq: *first, from_user: false });
                }
                Edit::Collapse { .. } => {}
            }
        }
        new.copy(self, done..seqs.len());
        (self.messages, self.places, self.measured) = (new.messages, new.places, None);
        Ok(())
    }

    pub(crate) fn rewind(&mut self, seq: u64, to: u64) {
        if self.rewinds.last().is_none_or(|(_, last)| *last < seq) {
            Arc::make_mut(&mut self.rewinds).push((to, seq));
        }
    }

    pub(crate) fn refold(&self) -> Option<Surface> {
        // Walked from the end, since a rewind that a later one undid does not count.
        let (mut until, mut undone) = (self.is_stale().then_some(u64::MAX)?, Vec::new());
        for &(to, seq) in self.rewinds.iter().rev() {
            if seq <= until {
                undone.push(to + 1..=seq);
                until = to;
            }
        }
        Some(Surface { rewinds: self.rewinds.clone(), undone: undone.into(), ..Surface::default() })
    }

    fn is_stale(&self) -> bool {
        self.rewinds.last().map(|(_, seq)| seq) != self.undone.first().map(RangeInclusive::end)
    }

    fn shows(&self, seq: u64) -> bool {
        !self.is_stale() && !self.undone.iter().any(|range| range.contains(&seq))
    }

    fn push(&mut self, message: Message, place: Place) {
        self.messages.push(message);
        self.places.push(place);
    }

    fn copy(&mut self, from: &Surface, range: std::ops::Range<usize>) {
        for (message, place) in
            range.filter_map(|at| from.messages.get(at).zip(from.places.get(at)))
        {
            self.messages.push(message.clone());
            self.places.push(place.clone());
        }
    }
}
