//! The surface: the messages that the model sees, kept up to date by each record.
//!
//! Four types of record change it:
//!
//! | Record | What it does |
//! |---|---|
//! | `user/message` | adds one entry |
//! | `step/end` | adds the step's reply, and then its results in the order of the calls |
//! | `surface/replace` | rewrites entries or takes them out |
//! | `session/rewind` | goes back to an earlier surface; see [`rewinds`] |

mod rewinds;
pub(crate) mod saved;

use crate::{AssistantMessage, Edit, Step, ToolCalled, ToolOutcome, ToolResult, USER, UserMessage};
use minidsh_message::{History, Message, Origin, Role, ToolCall};
use rewinds::Rewinds;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Where an entry of the [`Surface`] came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The `seq` of the record that made the entry, by which an [`Edit`] names it.
    ///
    /// A result has the `seq` of its call, so these ascend even when calls end out of order.
    pub seq: u64,
    /// Whether these are the user's own words, and not a plugin's or a summary.
    pub from_user: bool,
}

/// The messages that the model sees. Each is an *entry*, and has a [`Place`] in the log.
///
/// The log keeps everything, while the surface can be shortened by a
/// [`SurfaceReplace`](crate::SurfaceReplace) or taken back by a
/// [`SessionRewind`](crate::SessionRewind). It is always a history that a provider accepts: each
/// call in it is followed by exactly one result.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Surface {
    messages: History,
    places: History<Place>,
    measured: Option<Measurement>,
    rewinds: Rewinds,
}

/// The provider's count of tokens for the header and the first so many messages.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Measurement {
    messages: usize,
    tokens: u64,
}

impl Surface {
    /// The messages, oldest first.
    pub fn messages(&self) -> &History {
        &self.messages
    }

    /// The place of each message, at the same index.
    pub fn places(&self) -> &History<Place> {
        &self.places
    }

    /// How many of the messages the provider has counted, and as how many tokens, header included.
    ///
    /// Only the messages after those need to be estimated. It is `None` until a reply comes with
    /// its usage, and again after an edit.
    pub fn measured(&self) -> Option<(usize, u64)> {
        self.measured.map(|measured| (measured.messages, measured.tokens))
    }

    pub(crate) fn add_user_message(&mut self, seq: u64, logged: &UserMessage) {
        if !self.rewinds.keeps(seq) {
            return;
        }
        let mut message = Message::user(&logged.content);
        message.blocks.clone_from(&logged.blocks);
        self.push(message, Place { seq, from_user: logged.source == USER });
    }

    /// Adds a reply together with its results, so that no call is ever seen without one.
    pub(crate) fn add_step(&mut self, end_seq: u64, step: &Step, reply: &AssistantMessage) {
        // Judged by the step's end, so that a rewind into the middle of a step drops all of it.
        if !self.rewinds.keeps(end_seq) {
            return;
        }
        self.push(reply_message(reply, step), Place { seq: step.reply_seq, from_user: false });

        // The usage covers the request and the reply, but not the results. A provider that reports
        // no input has not counted at all.
        if reply.usage.input_tokens > 0 {
            let messages = self.messages.len();
            self.measured = Some(Measurement { messages, tokens: reply.usage.total() });
        }

        for (index, call) in step.calls.iter().enumerate() {
            if let Some(result) = &call.result {
                let place = Place { seq: step.seq_of_call(index), from_user: false };
                self.push(result_message(result), place);
            }
        }
    }

    /// Applies all of `edits`, or none of them and gives the rule that they break.
    pub(crate) fn edit(&mut self, seq: u64, edits: &[Edit]) -> Result<(), &'static str> {
        // Edits that were undone are not checked either: the entries that they name may be gone.
        if !self.rewinds.keeps(seq) {
            return Ok(());
        }
        let seqs: Vec<u64> = self.places.iter().map(|place| place.seq).collect();
        let index_of = |seq| seqs.binary_search(&seq).map_err(|_| "the surface has no such entry");

        // Built aside, in one pass. The entries before `next` have been dealt with.
        let mut edited = Surface::default();
        let mut next = 0;
        for edit in edits {
            let first = index_of(edit.first())?;
            let last = index_of(edit.last())?;
            if first < next || last < first {
                return Err("its edits overlap or are out of order");
            }
            edited.share(self, next..first);
            next = last + 1;

            match edit {
                Edit::Strip { .. } => edited.push(self.without_blocks(first), self.places[first]),
                Edit::Rewrite { content, .. } => {
                    let mut message = self.without_blocks(first);
                    message.content.clone_from(content);
                    edited.push(message, self.places[first]);
                }
                Edit::Collapse { content, .. } => {
                    // Results follow their reply, so a cut just before one separates the two.
                    if self.is_result(first) || self.is_result(next) {
                        return Err("it parts a call from its result");
                    }
                    if let Some(summary) = content {
                        let place = Place { seq: edit.first(), from_user: false };
                        edited.push(Message::user(summary), place);
                    }
                }
            }
        }
        edited.share(self, next..seqs.len());

        self.messages = edited.messages;
        self.places = edited.places;
        // The provider counted other messages than these.
        self.measured = None;
        Ok(())
    }

    /// Notes a rewind. The surface is out of date from then on, until it is folded again.
    pub(crate) fn rewind(&mut self, seq: u64, to: u64) {
        self.rewinds.note(seq, to);
    }

    /// If a rewind has put this surface out of date, the empty one to fold the log into again.
    pub(crate) fn refold(&self) -> Option<Surface> {
        let rewinds = self.rewinds.for_next_fold()?;
        Some(Surface { rewinds, ..Surface::default() })
    }

    fn is_result(&self, index: usize) -> bool {
        self.messages.get(index).is_some_and(|message| message.role == Role::Tool)
    }

    fn without_blocks(&self, index: usize) -> Message {
        let mut message = self.messages[index].clone();
        message.blocks = Vec::new();
        message
    }

    fn push(&mut self, message: Message, place: Place) {
        self.messages.push(message);
        self.places.push(place);
    }

    /// Adds a range of the entries of `other`, without copying their text.
    fn share(&mut self, other: &Surface, range: Range<usize>) {
        for index in range {
            if let (Some(message), Some(place)) =
                (other.messages.get(index), other.places.get(index))
            {
                self.messages.push(message.clone());
                self.places.push(place.clone());
            }
        }
    }
}

fn reply_message(reply: &AssistantMessage, step: &Step) -> Message {
    let mut message = Message::assistant(&reply.content);
    message.blocks.clone_from(&reply.blocks);
    message.origin = Some(Origin::new(&reply.provider, &reply.model));
    message.tool_calls = step.calls.iter().map(|call| tool_call(&call.called)).collect();
    message
}

fn tool_call(called: &ToolCalled) -> ToolCall {
    let mut call = ToolCall::new(&called.id, &called.name, called.args.clone());
    call.provider_id.clone_from(&called.provider_id);
    call.raw_arguments.clone_from(&called.raw_args);
    call
}

fn result_message(result: &ToolResult) -> Message {
    let mut message = Message::tool(&result.id, &result.result);
    message.blocks.clone_from(&result.blocks);
    message.is_error = result.outcome != ToolOutcome::Ok;
    message
}

#[cfg(test)]
mod tests;
