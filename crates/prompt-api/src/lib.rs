//! The seam for system prompts: anyone contributes a named [`Section`], and a [`Prompt`] renders them.
//!
//! Keep sections steady. A change of prompt is logged, and costs the provider's whole cache; a fact
//! that changes, such as the time, belongs in a message.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_prompt_api::{PromptContext, Section};
//!
//! let root = Scope::new();
//! root.add_section("role", Section::new("You review code."));
//!
//! let child = root.child();
//! child.mask::<Section>("role");
//! assert!(child.all_named::<Section>().is_empty());
//! ```

use minidsh_context::{Context, MissingService};
use std::sync::Arc;

/// One part of the system prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The text.
    pub text: String,
    /// Lower comes first; 0 unless set. Equals keep the order in which they were added.
    pub order: i32,
}

impl Section {
    /// A section of order 0.
    pub fn new(text: impl Into<String>) -> Self {
        Section { text: text.into(), order: 0 }
    }

    /// Moves the section.
    #[must_use]
    pub fn with_order(self, order: i32) -> Self {
        Section { order, ..self }
    }
}

/// The service that makes the system prompt.
pub trait Prompt: Send + Sync + 'static {
    /// The prompt for the agent whose context is `ctx`.
    fn render(&self, ctx: &Context) -> String;
}

/// The prompt, as methods of [`Context`].
pub trait PromptContext: AsRef<Context> {
    /// The [`Prompt`] in reach.
    fn prompt(&self) -> Result<Arc<dyn Prompt>, MissingService> {
        self.as_ref().get()
    }

    /// Adds a section, or replaces the one of that name.
    fn add_section(&self, name: &str, section: Section) {
        self.as_ref().add_named(name, Arc::new(section));
    }
}

impl PromptContext for Context {}
