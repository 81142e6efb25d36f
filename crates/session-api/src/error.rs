//! What can go wrong with a log.

use crate::Record;
use minidsh_context::MissingService;

/// A session could not be opened, read or appended to.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// The text cannot name a session.
    #[error(
        "{0:?} is not a session id; use 1 to 128 letters, digits, `_`, `-` and `.`, starting with a letter or digit"
    )]
    InvalidId(String),
    /// The store has no session of this id.
    #[error("there is no session {0:?}")]
    NotFound(String),
    /// The store already has a session of this id.
    #[error("session {0:?} already exists; choose another id, or delete it first")]
    Exists(String),
    /// Another writer holds the session of this id.
    #[error("session {0:?} is in use by another writer; wait for it, or fork the session")]
    InUse(String),
    /// Another writer has taken over the session of this id, and this one may append no more.
    #[error("session {0:?} was taken over by another writer; open it again to go on")]
    Fenced(String),
    /// A stored record is not as it was written.
    #[error(
        "the log is damaged at line {line}: {cause}; nothing was changed, and a fork rescues the part before it"
    )]
    #[non_exhaustive]
    Damaged {
        /// The line of the file, or else the record's `seq`.
        line: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// The log ends in an unfinished batch. Only [`Store::read`](crate::Store::read) reports this.
    #[error(
        "the log ends in an unfinished write, from line {line}; unless a writer is at work, resuming sets it aside"
    )]
    #[non_exhaustive]
    TornTail {
        /// The line at which that batch begins.
        line: u64,
    },
    /// A later release wrote the log.
    #[error(
        "the log has format {format}, and this release reads only up to {}; upgrade minidsh",
        crate::FORMAT
    )]
    #[non_exhaustive]
    NewerFormat {
        /// The log's format.
        format: u64,
    },
    /// The log holds an event of this type, which a later release wrote.
    #[error(
        "the log holds a {0:?} record that this release does not know; upgrade minidsh to go on with it"
    )]
    UnknownEvent(String),
    /// An event breaks the log's grammar or its limits.
    #[error("{kind} cannot be record {seq}: {rule}")]
    #[non_exhaustive]
    Rejected {
        /// The place that it would have had.
        seq: u64,
        /// Its type.
        kind: String,
        /// The rule that it breaks.
        rule: String,
    },
    /// The session has no finished turn of this number.
    #[error("the session has no finished turn {0}")]
    NoSuchTurn(u64),
    /// The disk or the database failed.
    #[error("the session store failed to {doing}: {cause}")]
    #[non_exhaustive]
    Store {
        /// What it was doing, and to what.
        doing: String,
        /// Why.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A service is missing.
    #[error(transparent)]
    Missing(#[from] MissingService),
    /// The text is no [`Cursor`](crate::Cursor).
    #[error("that is no place in a list; pass on the `next` of the page before")]
    InvalidCursor,
}

impl SessionError {
    /// A [`Damaged`](Self::Damaged): the record at `line` is not as it was written.
    pub fn damaged(line: u64, cause: impl ToString) -> Self {
        SessionError::Damaged { line, cause: cause.to_string() }
    }

    /// A [`TornTail`](Self::TornTail): the log ends in an unfinished batch, which begins at `line`.
    pub fn torn_tail(line: u64) -> Self {
        SessionError::TornTail { line }
    }

    /// A [`Rejected`](Self::Rejected): `record` breaks `rule`.
    pub fn rejected(record: &Record, rule: impl Into<String>) -> Self {
        let kind = record.event.kind().to_owned();
        SessionError::Rejected { seq: record.seq, kind, rule: rule.into() }
    }

    /// A [`Store`](Self::Store): the disk or the database failed. `doing` completes the sentence
    /// "the session store failed to …".
    pub fn store(
        doing: impl Into<String>,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        SessionError::Store { doing: doing.into(), cause: cause.into() }
    }
}
