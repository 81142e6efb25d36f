//! A plugin that keeps a conversation within the model's window.
//!
//! A session's log is never rewritten. What the model sees of it is a list of messages called the
//! *surface*, and [`Compaction`] makes room by appending a record that edits the surface. The log
//! keeps every word, and a restart or a replay arrives at the same surface. The loop knows nothing of
//! this: the plugin wraps its hooks [`BeforeRequest`] and [`RequestFailed`].
//!
//! ```
//! use minidsh_compaction::Compaction;
//! use minidsh_compaction::context::Scope;
//!
//! let ctx = Scope::new();
//! ctx.mount(Compaction::default())?;
//! # Ok::<(), minidsh_compaction::context::MissingService>(())
//! ```
//!
//! It then acts for every agent in that scope. The builder of the crate `minidsh` mounts it by
//! default. Here it is mounted by hand, and a long answer gives way to a summary:
//!
//! ```
//! use minidsh::{Agent, llm::ScriptedModel, message::Message};
//! use minidsh_compaction::Compaction;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), minidsh::BoxError> {
//! let model = ScriptedModel::new([
//!     Message::assistant("Once upon a time. ".repeat(200)),
//!     // The summary takes two requests, since each of them must fit the window too.
//!     Message::assistant("A story was asked for."),
//!     Message::assistant("A story was told."),
//!     Message::assistant("They all lived happily."),
//! ]);
//! let agent = Agent::builder()
//!     .without_defaults()
//!     .plugin(Compaction::default())
//!     .model(model)
//!     .configure(|config| config.context_window = Some(1000))
//!     .build()
//!     .await?;
//! agent.run("Tell me a story.").await?;
//! agent.run("How does it end?").await?;
//!
//! let surface = agent.session().derive_messages();
//! assert!(surface[0].content.ends_with("A story was told."));
//! assert_eq!(surface[1].content, "How does it end?");
//! # Ok(()) }
//! ```
//!
//! # When it acts
//!
//! | When | What it does |
//! |---|---|
//! | a request would fill over nine tenths of the window, less the room for the reply | aims at half of that size |
//! | the provider reports an overflow | aims at half of what was sent, and the step is tried again |
//! | the provider refuses an image | takes images out, and the step is tried again |
//! | the provider refuses its earlier reasoning | takes the reasoning out, and the step is tried again |
//! | [`Compaction::compact_now`] is called | summarises the whole conversation |
//!
//! # What the model sees
//!
//! First, old tool results are cut to their two ends, with a note of how much is left out. If that is
//! not enough, the older steps are replaced by one user message with a summary, which the same model
//! writes in requests of its own. What the user has said in the current turn stays word for word, and
//! a call is never parted from its result.
//!
//! # What it cannot do
//!
//! - It has no tokenizer. It takes the provider's last count, and estimates what came after that at
//!   four bytes a token.
//! - It cannot shorten the system prompt, the tools or the user's current request. If these alone do
//!   not fit, the turn ends in an error that says so.
//! - An edit changes the start of the request, so the provider's prompt cache misses once.
//!
//! [`BeforeRequest`]: agent_api::BeforeRequest
//! [`RequestFailed`]: agent_api::RequestFailed

mod check;
mod clip;
mod entry;
mod history;
mod in_vain;
mod plan;
mod plugin;
mod refused;
mod size;
mod summary;
#[cfg(test)]
mod tests;
mod this_step;

pub use check::SummaryCheck;
pub use history::HistorySearch;
pub use plugin::Compaction;

pub use minidsh_agent_api as agent_api;
pub use minidsh_context as context;
