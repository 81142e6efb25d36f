//! The usual [`Prompt`]: the sections in reach, in order, with a blank line between them.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_prompt::SectionPrompt;
//! use minidsh_prompt_api::{PromptContext, Section};
//!
//! let ctx = Scope::new();
//! ctx.mount(SectionPrompt)?;
//! ctx.add_section("style", Section::new("Be brief.").with_order(1));
//! ctx.add_section("role", Section::new("You review code."));
//! ctx.add_section("notes", Section::new(" "));
//!
//! assert_eq!(ctx.prompt()?.render(&ctx), "You review code.\n\nBe brief.");
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```

use minidsh_context::{Context, Plugin};
use minidsh_prompt_api::{Prompt, Section};
use std::sync::Arc;

/// Joins the sections that are not blank. Mounting it provides it.
#[derive(Debug, Clone, Copy)]
pub struct SectionPrompt;

impl Prompt for SectionPrompt {
    fn render(&self, ctx: &Context) -> String {
        let mut sections = ctx.all_named::<Section>();
        sections.sort_by_key(|(_, section)| section.order);
        let texts = sections.iter().map(|(_, section)| section.text.trim());
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}

impl Plugin for SectionPrompt {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Prompt>(Arc::new(self));
    }
}
