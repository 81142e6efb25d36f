//! A plugin that notices a model going round in circles.
//!
//! A *step* is one reply of the model, with the results of the calls in it. Two steps are *alike* if
//! they make the same calls and get the same results. [`RepeatWatch`] counts the steps in a row that
//! are alike. After the third it warns the model, and after the sixth it ends the turn as
//! [stuck](minidsh_session_api::EndReason::Stuck), from where the turn can be resumed.
//!
//! ```
//! use minidsh_repeats::RepeatWatch;
//! use minidsh_repeats::context::Scope;
//!
//! let ctx = Scope::new();
//! ctx.mount(RepeatWatch::default())?;
//! # Ok::<(), minidsh_repeats::context::MissingService>(())
//! ```
//!
//! It then watches every agent in that scope. The builder of the crate `minidsh` mounts it by
//! default. Here it is mounted by hand, with less patience:
//!
//! ```
//! use minidsh::prelude::*;
//! use minidsh_repeats::RepeatWatch;
//! use minidsh_testkit::{Map, ScriptedModel, call, json};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let model = ScriptedModel::new(vec![call("build", json!({})); 10]);
//! let agent = Agent::builder()
//!     .without_defaults()
//!     .plugin(RepeatWatch::new(2, 3))
//!     .model(model.clone())
//!     .tool(tool("build", "Builds the project", async |_: Map| Ok("1 error")))
//!     .build()
//!     .await?;
//!
//! let outcome = agent.run("Fix the build.").await?;
//! assert!(matches!(outcome, Outcome::Stopped { reason: EndReason::Stuck, .. }));
//! assert_eq!(model.calls().len(), 3);
//! # Ok(()) }
//! ```
//!
//! The plugin keeps no state. Before each request it reads the end of the conversation, and it acts
//! only by appending to the log, so a restart changes nothing. The count begins again when the user
//! speaks or the turn is resumed.
//!
//! # What the model sees
//!
//! One user message: "You keep making the same call and getting the same result. Try something else,
//! or say what is in the way."
//!
//! # What it cannot do
//!
//! It notices a circle of different steps only [if asked to](RepeatWatch::with_circles_of), and never
//! steps whose results differ by as little as a timestamp. It also takes a model that rightly polls for a change to be stuck.

mod alike;
#[cfg(test)]
mod tests;
mod watch;

pub use watch::RepeatWatch;

pub use minidsh_context as context;
