//! What the model's window holds, by kind, and what a compaction took out of it.
//!
//! Providers count only whole requests. So each kind is measured in bytes, and the bytes are turned
//! into tokens at the rate of the last request that was counted.

use super::{Finding, sum};
use crate::words::{self, count, money, number};
use minidsh_message::{Block, Message, Role};
use minidsh_session_api::State;
use serde::Serialize;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

/// The rate if no request has been counted.
const USUAL_TOKENS_PER_BYTE: f64 = 0.25;

/// An image or a document counts as this much text, since its own bytes say little.
const MEDIA_BYTES: u64 = 6400;

#[derive(Clone, Copy, Default)]
struct Size {
    items: usize,
    bytes: u64,
}

pub(crate) struct Window {
    kinds: BTreeMap<String, Size>,
    tokens_per_byte: f64,
}

/// One kind of content, such as the results of one tool.
#[derive(Debug, Clone, Serialize)]
pub(super) struct Share {
    kind: String,
    items: usize,
    pub(super) tokens: u64,
}

impl Window {
    pub(crate) fn of(state: &State) -> Window {
        let mut window = Window { kinds: BTreeMap::new(), tokens_per_byte: USUAL_TOKENS_PER_BYTE };
        let header = state.header();
        let mut bytes = window.add("the system prompt", header.system.len() as u64);
        for tool in &header.tools {
            bytes += window.add("the tools' definitions", json!(tool).to_string().len() as u64);
        }

        let surface = state.surface();
        let mut tool_of_call = HashMap::new();
        let entries = surface.messages().iter().zip(surface.places().iter());
        for (index, (message, place)) in entries.enumerate() {
            for call in &message.tool_calls {
                tool_of_call.insert(call.id.as_str(), call.name.as_str());
            }
            let tool = message.tool_call_id.as_deref().and_then(|id| tool_of_call.get(id));
            let kind = match (message.role, tool) {
                (_, Some(tool)) => format!("results of {}", words::excerpt(tool)),
                (Role::Assistant, _) => "the model's replies and calls".to_owned(),
                _ if place.from_user => "the user's messages".to_owned(),
                _ => "summaries and plugins' messages".to_owned(),
            };
            bytes += window.add(&kind, size_of(message));

            if let Some((counted_messages, tokens)) = surface.measured()
                && counted_messages == index + 1
            {
                window.tokens_per_byte = tokens as f64 / bytes.max(1) as f64;
            }
        }
        window
    }

    /// Counts one item, and returns its `bytes`.
    fn add(&mut self, kind: &str, bytes: u64) -> u64 {
        let size = self.kinds.entry(kind.to_owned()).or_default();
        size.items += 1;
        size.bytes += bytes;
        bytes
    }

    /// The largest first.
    pub(super) fn shares(&self) -> Vec<Share> {
        let mut shares = Vec::new();
        for (kind, size) in self.kinds.iter().filter(|(_, size)| size.bytes > 0) {
            let tokens = (size.bytes as f64 * self.tokens_per_byte).round() as u64;
            shares.push(Share { kind: kind.clone(), items: size.items, tokens });
        }
        shares.sort_by_key(|share| Reverse(share.tokens));
        shares
    }

    /// What this has more of than `other`.
    fn beyond(&self, other: &Window) -> Vec<Share> {
        let mut kinds = self.kinds.clone();
        for (kind, size) in &mut kinds {
            let others = other.kinds.get(kind).copied().unwrap_or_default();
            size.items = size.items.saturating_sub(others.items);
            size.bytes = size.bytes.saturating_sub(others.bytes);
        }
        Window { kinds, tokens_per_byte: self.tokens_per_byte }.shares()
    }
}

fn size_of(message: &Message) -> u64 {
    let mut bytes = message.content.len() as u64;
    for call in &message.tool_calls {
        bytes += (call.name.len() + call.arguments.to_string().len()) as u64;
    }
    for block in &message.blocks {
        bytes += match block {
            Block::Reasoning { text, .. } => text.len() as u64,
            Block::Image { .. } | Block::Document { .. } => MEDIA_BYTES,
            // Text and calls are counted above.
            _ => 0,
        };
    }
    bytes
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} tokens", self.kind, number(self.tokens))?;
        if self.items > 1 {
            write!(f, " in {}", count(self.items, "item"))?;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Compaction {
    pub(crate) seq: u64,
    /// How many steps had begun by then.
    pub(crate) step: u64,
    dropped: Vec<Share>,
    added_tokens: u64,
    /// The price of its summary.
    cost: f64,
}

impl Compaction {
    /// The compaction that turned the window `before` into that of `state`.
    pub(crate) fn new(seq: u64, before: &Window, state: &State, cost: f64) -> Compaction {
        let after = Window { tokens_per_byte: before.tokens_per_byte, ..Window::of(state) };
        let added_tokens = sum(after.beyond(before).iter().map(|share| share.tokens));
        let dropped = before.beyond(&after);
        Compaction { seq, step: state.spent().steps, dropped, added_tokens, cost }
    }

    pub(super) fn finding(&self) -> Finding {
        let total = sum(self.dropped.iter().map(|share| share.tokens));
        let mut text = format!("At step {}: dropped about {} tokens", self.step, number(total));
        if !self.dropped.is_empty() {
            let shares: Vec<String> = self.dropped.iter().map(Share::to_string).collect();
            text += &format!(" ({})", shares.join("; "));
        }
        if self.added_tokens > 0 {
            text += &format!(", and added {}", number(self.added_tokens));
        }
        if self.cost > 0.0 {
            text += &format!(". Its summary cost {}", money(self.cost));
        }
        Finding { anchor: Some(format!("compaction-{}", self.seq)), ..Finding::new(text) }
    }
}
