//! Plugins that make the best of what small models send.
//!
//! A small model, or a server with the wrong chat template, gets the form of a reply wrong in a few
//! well-known ways. Each plugin deals with one of them, and can be mounted alone.
//!
//! | Plugin | What it does |
//! |---|---|
//! | [`MendArguments`] | takes arguments that have one plain meaning, such as `"2"` for a number |
//! | [`ThinkTags`] | makes reasoning of the text between `<think>` and `</think>` |
//! | [`SendBack`] | sends an empty reply, or a call written as text, back once, and then stops the turn |
//!
//! ```
//! use minidsh::prelude::*;
//! use minidsh_mending::{SendBack, ThinkTags};
//! use minidsh_testkit::{ScriptedModel, say};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let model = ScriptedModel::new([say("<think>Hmm.</think>"), say("<think>Oh.</think>Seven.")]);
//! let agent = Agent::builder().model(model).plugin(ThinkTags).plugin(SendBack).build().await?;
//!
//! assert_eq!(agent.run("How many?").await?.text(), "Seven.");
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! Its own calls in their mended form, which shows it the right one, and its replies without their
//! thoughts. A reply that is sent back is followed by one user message that says what was wrong.
//!
//! # What it cannot do
//!
//! It never guesses. A call written as text is not run, and arguments that could mean two things get
//! the tool's usual error.

mod arguments;
mod call_as_text;
mod loose_json;
mod schema;
mod send_back;
#[cfg(test)]
mod tests;
mod think;

pub use arguments::MendArguments;
pub use send_back::SendBack;
pub use think::ThinkTags;

pub use minidsh_context as context;
