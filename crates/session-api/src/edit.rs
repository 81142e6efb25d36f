//! The edits that a `surface/replace` can make.

use serde::{Deserialize, Serialize};

/// One change of the surface. Entries are named by [`Place::seq`](crate::Place::seq).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Edit {
    /// Gives one entry a new text, and drops its blocks.
    #[non_exhaustive]
    Rewrite {
        /// The entry.
        seq: u64,
        /// Its new text.
        content: String,
    },
    /// Drops one entry's blocks, such as its reasoning, and keeps its text and calls.
    #[non_exhaustive]
    Strip {
        /// The entry.
        seq: u64,
    },
    /// Takes out a run of entries, which must not part a call from its result.
    #[non_exhaustive]
    Collapse {
        /// The first entry to go.
        first: u64,
        /// The last entry to go.
        last: u64,
        /// A user message to stand in their place, under the first one's `seq`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<String>,
    },
}

/// Logs hold it, and it marks the edit, so it stays as it is.
const WITHHELD: &str = "[A message was withheld here.]";

impl Edit {
    /// An [`Edit::Rewrite`].
    pub fn rewrite(seq: u64, content: impl Into<String>) -> Self {
        Edit::Rewrite { seq, content: content.into() }
    }

    /// An [`Edit::Strip`].
    pub fn strip(seq: u64) -> Self {
        Edit::Strip { seq }
    }

    /// An [`Edit::Collapse`].
    pub fn collapse(first: u64, last: u64, content: Option<String>) -> Self {
        Edit::Collapse { first, last, content }
    }

    /// Puts a remark in place of the entry at `seq`, which the model must never see.
    pub fn withhold(seq: u64) -> Self {
        Edit::collapse(seq, seq, Some(WITHHELD.into()))
    }

    /// The `seq` of the entry that it [withholds](Self::withhold), if it is such an edit and no compaction.
    pub fn withheld(&self) -> Option<u64> {
        match self {
            Edit::Collapse { first, content: Some(text), .. } if text == WITHHELD => Some(*first),
            _ => None,
        }
    }

    /// The `seq` of the first entry that it changes.
    pub(crate) fn first(&self) -> u64 {
        match *self {
            Edit::Rewrite { seq, .. } | Edit::Strip { seq } => seq,
            Edit::Collapse { first, .. } => first,
        }
    }

    /// The `seq` of the last entry that it changes.
    pub(crate) fn last(&self) -> u64 {
        match *self {
            Edit::Rewrite { seq, .. } | Edit::Strip { seq } => seq,
            Edit::Collapse { last, .. } => last,
        }
    }
}
