//! Masks secrets in the results of tools, before the log and the model see them.
//!
//! Scripts need tokens and passwords from the environment, so commands get those. But what a command
//! prints goes to the model's provider and stays in the log. The plugin [`Secrets`] replaces each
//! value that it knows with a *mask*, such as `[masked $GITHUB_TOKEN]`.
//!
//! ```
//! use minidsh::prelude::*;
//! use minidsh_secrets::Secrets;
//! use minidsh_testkit::{ScriptedModel, call, json, say, transcript};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let agent = Agent::builder()
//!     .model(ScriptedModel::new([call("settings", json!({})), say("Done.")]))
//!     .tool(tool("settings", "Shows the settings", async |()| Ok("password = correct-horse")))
//!     .plugin(Secrets::from_environment().with("DB_PASSWORD", "correct-horse"))
//!     .build()
//!     .await?;
//! agent.run("Show the settings.").await?;
//!
//! assert!(transcript(agent.session()).contains("password = [masked $DB_PASSWORD]"));
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! The mask, in place of the value. A call that would write a mask into a file is refused, since the
//! model has most likely copied it from that file, where it would replace the real value.
//!
//! # Limits
//!
//! This guards against accidents, and not against a model that wants a secret: a value that is
//! encoded, split or changed in any way passes. A value of fewer than eight characters is not
//! masked. Nor are a tool's live output, the preview for an approval, images, or the user's prompt.

mod masker;
mod plugin;
mod variables;

pub use plugin::Secrets;

pub use minidsh_context as context;
