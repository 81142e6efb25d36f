//! The usual [`Prompt`]: the sections in reach, in order, with a blank line between them.
//!
//! The facade's builder mounts it for you. The model sees each section's text, trimmed, and nothing
//! of its name. Blank sections are left out. There are no templates or variables.
//!
//! ```
//! use minidsh_prompt::SectionPrompt;
//! use minidsh_prompt::context::Scope;
//! use minidsh_prompt::prompt_api::{PromptContext, Section};
//!
//! let ctx = Scope::new();
//! ctx.mount(SectionPrompt)?;
//! ctx.add_section("style", Section::new("Be brief.").with_order(1));
//! ctx.add_section("role", Section::new("You review code."));
//!
//! assert_eq!(ctx.prompt()?.render(&ctx), "You review code.\n\nBe brief.");
//! # Ok::<(), minidsh_prompt::context::MissingService>(())
//! ```

pub use minidsh_context as context;
pub use minidsh_prompt_api as prompt_api;

use minidsh_context::{Context, Plugin};
use minidsh_prompt_api::{Prompt, Section};
use std::sync::Arc;

/// Joins the sections that are not blank. Mounting it provides it.
#[derive(Debug, Clone, Copy)]
pub struct SectionPrompt;

impl Prompt for SectionPrompt {
    fn render(&self, ctx: &Context) -> String {
        let mut sections = ctx.all_named::<Section>();
        // The sort is stable, so sections of one order stay as they were added.
        sections.sort_by_key(|(_, section)| section.order);
        let texts: Vec<&str> = sections
            .iter()
            .map(|(_, section)| section.text.trim())
            .filter(|text| !text.is_empty())
            .collect();
        texts.join("\n\n")
    }
}

impl Plugin for SectionPrompt {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Prompt>(Arc::new(self));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_context::Scope;
    use minidsh_prompt_api::PromptContext;

    /// Each section is its name, its order and its text.
    #[track_caller]
    fn check(sections: &[(&str, i32, &str)], expected: &str) {
        let ctx = Scope::new();
        ctx.mount(SectionPrompt).unwrap();
        for (name, order, text) in sections {
            ctx.add_section(name, Section::new(*text).with_order(*order));
        }
        assert_eq!(ctx.prompt().unwrap().render(&ctx), expected);
    }

    #[test]
    fn sections_go_by_order_and_then_as_they_were_added() {
        check(
            &[("z", 0, "second"), ("a", 0, "third"), ("m", -1, "first")],
            "first\n\nsecond\n\nthird",
        );
    }

    #[test]
    fn a_replaced_section_keeps_its_place() {
        check(&[("a", 0, "old"), ("b", 0, "last"), ("a", 0, "new")], "new\n\nlast");
    }

    #[test]
    fn blanks_leave_no_trace() {
        check(&[("a", 0, " one\n"), ("b", 0, " \n"), ("c", 0, "two")], "one\n\ntwo");
        check(&[], "");
    }

    #[test]
    fn a_child_scope_renders_its_own_sections() {
        let parent = Scope::new();
        parent.mount(SectionPrompt).unwrap();
        parent.add_section("role", Section::new("parent"));
        let child = parent.child();
        child.mask::<Section>("role");
        child.add_section("task", Section::new("child"));

        assert_eq!(child.prompt().unwrap().render(&child), "child");
        assert_eq!(parent.prompt().unwrap().render(&parent), "parent");
    }
}
