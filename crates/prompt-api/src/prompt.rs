//! The service that renders the prompt, and how a context reaches it.

use crate::Section;
use minidsh_context::{Context, MissingService};
use std::sync::Arc;

/// The service that makes the system prompt.
///
/// # Contract
///
/// It is called before every request, so it must be quick. It must give the same text as long as
/// the sections are the same, or each step would miss the provider's cache and fail a replay. It
/// reads the sections from the context that it is given, which may be a subagent's.
///
/// ```
/// use minidsh_prompt_api::context::{Context, Scope};
/// use minidsh_prompt_api::{Prompt, PromptContext, Section};
/// use std::sync::Arc;
///
/// /// Puts each section between tags of its name.
/// struct Tagged;
///
/// impl Prompt for Tagged {
///     fn render(&self, ctx: &Context) -> String {
///         let mut prompt = String::new();
///         for (name, section) in ctx.all_named::<Section>() {
///             prompt.push_str(&format!("<{name}>{}</{name}>", section.text));
///         }
///         prompt
///     }
/// }
///
/// let ctx = Scope::new();
/// ctx.provide::<dyn Prompt>(Arc::new(Tagged));
/// ctx.add_section("role", Section::new("You review code."));
/// assert_eq!(ctx.prompt()?.render(&ctx), "<role>You review code.</role>");
/// # Ok::<(), minidsh_prompt_api::context::MissingService>(())
/// ```
pub trait Prompt: Send + Sync + 'static {
    /// The prompt for the agent whose context is `ctx`.
    fn render(&self, ctx: &Context) -> String;
}

/// The prompt, as methods of [`Context`].
pub trait PromptContext: AsRef<Context> {
    /// The [`Prompt`] in reach.
    ///
    /// # Errors
    ///
    /// If no scope in reach provides one.
    fn prompt(&self) -> Result<Arc<dyn Prompt>, MissingService> {
        self.as_ref().get()
    }

    /// Adds a section, or replaces the one of that name.
    fn add_section(&self, name: &str, section: Section) {
        self.as_ref().add_named(name, Arc::new(section));
    }
}

impl PromptContext for Context {}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_context::Scope;

    #[test]
    fn a_section_replaces_the_one_of_its_name() {
        let ctx = Scope::new();
        ctx.add_section("role", Section::new("old"));
        ctx.add_section("role", Section::new("new"));
        assert_eq!(ctx.all_named::<Section>(), [("role".into(), Arc::new(Section::new("new")))]);
    }

    #[test]
    fn a_missing_prompt_is_named() {
        let missing = Scope::new().prompt().err().expect("nothing provides it");
        assert!(missing.service.ends_with("Prompt"), "{missing}");
    }
}
