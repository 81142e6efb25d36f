//! The coding agent of the `minidsh` command, as a library.
//!
//! [`Settings`] go in, and a [`Builder`](minidsh::Builder) comes out that has the command's prompt,
//! tools, permissions, sandbox and checkpoints. The command's `run`, chat, editor server, replay
//! and worker all get their agent here. So can you, and add to it:
//!
//! ```
//! use minidsh_coding::{Coding, Settings, prelude::*};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Ticket { id: u32 }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! # use minidsh_testkit::{ScriptedModel, call, json, say};
//! # let folder = tempfile::tempdir()?;
//! # let model = ScriptedModel::new([call("ticket", json!({"id": 7})), say("It is about a typo.")]);
//! let ticket = tool("ticket", "Reads a ticket", async |Ticket { id }| Ok(format!("{id}: a typo")));
//! let mut settings = Settings::default();
//! settings.allow.push("ticket".parse()?);
//! let coding = Coding::new(settings)?;
//! # let home = minidsh_coding::Home::at(folder.path())?;
//! # let coding = Coding::in_home(home, coding.given_settings().clone())?;
//! # let coding = coding.with_workspace(folder.path()).with_model(model);
//! let agent = coding.builder().await?.tool(ticket).build().await?;
//! let outcome = agent.run("What is ticket 7 about?").await?;
//! assert_eq!(outcome.text(), "It is about a typo.");
//! # Ok(()) }
//! ```
//!
//! That agent works in the current folder, with the model that the user's `config.toml` names. A
//! test gives it a [home](Coding::in_home), a [workspace](Coding::with_workspace) and a
//! [scripted model](Coding::with_model) of its own. A typed tool needs `serde` and `schemars` 1
//! among your dependencies.
//!
//! # The parts
//!
//! | To do this | Use |
//! |---|---|
//! | choose the model, limits and permissions | [`Settings`] |
//! | keep logs and checkpoints somewhere else | [`Home`] |
//! | go on with a session | [`Opening`] and [`Coding::builder_for`] |
//! | add a provider, a store or a slash command | [`Coding::with_provider`], [`Coding::with_store`], [`Coding::with_command`] |
//! | hear of what was ignored or is missing | [`Coding::on_warning`] |
//! | list, fork, copy, rewind or delete sessions | [`sessions`], and the methods of [`Coding`] |
//! | check a recording against today's agent | [`Coding::replay`] |
//!
//! # What the model sees
//!
//! A short role, then the project's `AGENTS.md` files. Its tools are `read_file`, `write_file`,
//! `edit_file`, `glob`, `grep`, `shell` and `task`, then yours, then those of MCP servers. An
//! answer that does not follow its input's output schema is sent back twice, and then stops the turn.
//!
//! # Limits
//!
//! - It prints nothing. A warning that no [handler](Coding::on_warning) takes is lost.
//! - It asks no one. A call that needs an approval suspends the turn, and you answer it.
//! - The `MINIDSH_` variables of the process and the project's `.minidsh.toml` always count, below
//!   the settings that you give.

mod assembly;
mod check_up;
mod coding;
mod confinement;
mod connection;
mod endpoints;
mod error;
mod first_run;
mod front_end;
mod guards;
mod home;
mod hosting;
mod import;
mod key_command;
mod kinds;
mod model;
mod modes;
mod offer;
mod opening;
mod output_schema;
mod outputs;
mod parts;
mod plan;
mod protected;
mod providers;
mod prune;
mod recorded_places;
mod replay;
mod repository;
mod saved_files;
mod saved_rules;
pub mod sessions;
mod set_up;
mod settings;
mod stores;
mod trusted_file;
mod upkeep;
mod warning;
mod window;

pub use check_up::{Finding, Health};
pub use coding::Coding;
pub use error::CodingError;
pub use home::Home;
pub use import::Import;
pub use offer::{ModelOffer, OfferedModel};
pub use opening::Opening;
pub use providers::Providers;
pub use prune::OldSession;
pub use replay::ReplayTools;
pub use settings::{Setting, SettingReport, Settings, TrustedProject};
pub use upkeep::{CopiedSession, RecentSession};
pub use warning::Warning;

pub use minidsh;
pub use minidsh::prelude;
pub use minidsh_checkpoints as checkpoints;
pub use minidsh_images as images;
pub use minidsh_instructions as instructions;
pub use minidsh_secrets as secrets;
