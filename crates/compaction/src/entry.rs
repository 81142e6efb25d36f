//! A message of the surface, with what a compaction plans to do to it.

use crate::{clip, size};
use minidsh_message::{Block, Message, Role};
use minidsh_session_api::{Edit, State};

const IMAGE_NOTE: &str = "[An image was left out to save room.]";
const DOCUMENT_NOTE: &str = "[A document was left out to save room.]";

/// The fields in which adapters keep a signature that holds only after the very same conversation.
const SIGNED_FIELDS: [&str; 3] = ["signature", "reasoning_details", "data"];

pub(crate) struct Entry<'a> {
    /// The record by which an edit names this message.
    pub(crate) seq: u64,
    pub(crate) message: &'a Message,
    /// Whether the user said this in the current turn. It then stays word for word.
    pub(crate) pinned: bool,
    /// The estimate, for the shortened text if there is one.
    pub(crate) tokens: u64,
    shortened: Option<String>,
}

impl<'a> Entry<'a> {
    /// An entry for each message of the surface, oldest first.
    pub(crate) fn all_of(state: &'a State) -> Vec<Self> {
        let surface = state.surface();
        let in_current_turn = |seq| state.turn().is_some_and(|turn| seq > turn.began);
        let mut entries = Vec::with_capacity(surface.messages().len());
        for (message, place) in surface.messages().iter().zip(surface.places().iter()) {
            entries.push(Entry {
                seq: place.seq,
                message,
                pinned: place.from_user && in_current_turn(place.seq),
                tokens: size::of_message(message),
                shortened: None,
            });
        }
        entries
    }

    pub(crate) fn is_result(&self) -> bool {
        self.message.role == Role::Tool
    }

    /// Plans to cut a result to about `keep_bytes`, without its media. Other messages stay whole.
    pub(crate) fn shorten(&mut self, keep_bytes: usize) {
        if !self.is_result() {
            return;
        }
        let content = &self.message.content;
        let shortened = match clip::ends(content, keep_bytes) {
            Some(ends) => ends,
            None if self.message.has_images() => format!("{content}\n{IMAGE_NOTE}"),
            None if self.message.has_media() => format!("{content}\n{DOCUMENT_NOTE}"),
            None => return,
        };
        self.tokens = size::of_text(&shortened);
        self.shortened = Some(shortened);
    }

    /// The edit of this message, if it is kept in a compaction and must change.
    ///
    /// The provider would refuse signed reasoning once anything before it has changed.
    pub(crate) fn edit(&self) -> Option<Edit> {
        if let Some(shortened) = &self.shortened {
            return Some(Edit::rewrite(self.seq, shortened));
        }
        if self.message.blocks.iter().any(is_signed_reasoning) {
            return Some(Edit::strip(self.seq));
        }
        None
    }
}

fn is_signed_reasoning(block: &Block) -> bool {
    let Block::Reasoning { data, .. } = block else { return false };
    SIGNED_FIELDS.iter().any(|field| data.get(field).is_some())
}
