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
