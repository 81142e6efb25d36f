//! Where a request to Claude says how much of it is to be cached.

use std::ops::Range;

/// Goes before a block's closing brace, and has all up to that block cached.
const MARK: &str = r#","cache_control":{"type":"ephemeral"}"#;

/// The places of a request's marks, as offsets into the bytes that a [`Renderer`](crate::Renderer)
/// has written. Marks move on with every request, so they are edits and never among those bytes.
#[derive(Debug, Default)]
pub struct CacheMarks {
    /// A mark that stays, after the part that all of an agent's conversations share.
    fixed: Option<usize>,
    /// Where the last request ended. A mark here finds what that request wrote, since Anthropic
    /// looks back only 20 blocks from each.
    previous: Option<usize>,
    /// The user's last block. A mark here writes the cache.
    latest: Option<usize>,
    is_latest_answered: bool,
}

impl CacheMarks {
    /// Notes a block that is not the model's, whose closing brace is at `offset`.
    pub fn note_part_closing_at(&mut self, offset: usize) {
        if std::mem::take(&mut self.is_latest_answered) {
            self.previous = self.latest;
        }
        self.latest = Some(offset);
    }

    /// Notes that a reply of the model follows.
    pub fn note_reply(&mut self) {
        self.is_latest_answered = true;
    }

    /// Has the block that was noted last marked in every request.
    pub fn keep_latest_for_good(&mut self) {
        self.fixed = self.latest.take();
    }

    /// The edits that put the marks in, for [`Renderer::close`](crate::Renderer::close).
    pub fn edits(&self) -> Vec<(Range<usize>, Vec<u8>)> {
        let offsets = [self.fixed, self.previous, self.latest].into_iter().flatten();
        offsets.map(|offset| (offset..offset, MARK.into())).collect()
    }
}
