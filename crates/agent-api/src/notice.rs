//! A plugin's word to the person who watches.

use std::fmt;

/// A live event: a plugin has done something that the user should know of, such as leaving out an
/// image. It is not logged, and the model does not see it.
///
/// Its text may quote a provider, so escape its control characters before it reaches a terminal.
///
/// ```
/// use minidsh_agent_api::{Notice, context::Scope, eventbus::EventBus};
///
/// let ctx = Scope::new();
/// ctx.on(|notice: &Notice, _| eprintln!("{notice}"));
/// ctx.emit(&Notice::new("the cache was cold"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice(String);

impl Notice {
    /// A notice of one line.
    pub fn new(text: impl Into<String>) -> Self {
        Notice(text.into())
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The live event that follows a compaction. Its figures are estimates, and leave out the prompt and
/// the tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoomMade {
    /// How many tokens the conversation had.
    pub tokens_before: u64,
    /// How many it has now.
    pub tokens_after: u64,
}

impl RoomMade {
    /// The conversation went from the one size to the other.
    pub fn new(tokens_before: u64, tokens_after: u64) -> Self {
        RoomMade { tokens_before, tokens_after }
    }
}

impl fmt::Display for RoomMade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RoomMade { tokens_before, tokens_after } = self;
        write!(f, "shortened the conversation from about {tokens_before} tokens to {tokens_after}")
    }
}
