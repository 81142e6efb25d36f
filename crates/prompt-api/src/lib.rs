//! The seam for the system prompt.
//!
//! Anyone can contribute a named [`Section`] to an agent's context. Before each request the loop
//! has the [`Prompt`] service render the sections that are in reach. The usual one, in
//! `minidsh-prompt`, joins them in order.
//!
//! Keep sections steady. A change of the prompt is logged, and costs the provider's whole cache. A
//! fact that changes, such as the time, belongs in a message.
//!
//! ```
//! use minidsh_prompt_api::context::Scope;
//! use minidsh_prompt_api::{PromptContext, Section};
//!
//! let parent = Scope::new();
//! parent.add_section("role", Section::new("You review code."));
//!
//! // A child scope, such as a subagent's, can replace a section for itself alone.
//! let child = parent.child();
//! child.add_section("role", Section::new("You run the tests."));
//!
//! assert_eq!(child.named::<Section>("role").unwrap().text, "You run the tests.");
//! assert_eq!(parent.named::<Section>("role").unwrap().text, "You review code.");
//! ```

mod prompt;
mod section;

pub use prompt::{Prompt, PromptContext};
pub use section::Section;

pub use minidsh_context as context;
pub use minidsh_message as message;
