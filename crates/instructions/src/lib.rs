//! Gives an agent the instructions that a project keeps in `AGENTS.md` files.
//!
//! [`Instructions::read`] collects each `AGENTS.md` from the root of the repository down to the
//! workspace, which is the folder that the agent works in. The result is a plugin that adds one
//! section to the system prompt. `minidsh-coding` mounts it for the shipped agent, and any other
//! agent can mount it alone.
//!
//! ```
//! use minidsh_instructions::{Instructions, context::Scope, prompt_api::Section};
//!
//! # let folder = tempfile::tempdir()?;
//! # let workspace = folder.path();
//! std::fs::write(workspace.join("AGENTS.md"), "Run `make check` before you finish.\n")?;
//!
//! let ctx = Scope::new();
//! ctx.mount(Instructions::read(workspace)?)?;
//!
//! let section = ctx.named::<Section>(Instructions::SECTION).unwrap();
//! assert_eq!(
//!     section.text,
//!     "The project's instructions in AGENTS.md:\n\nRun `make check` before you finish."
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # What the model sees
//!
//! Each file's text under a line that names the file, the outermost file first. The section has
//! order 1, so it follows the sections that set no order. Names are relative to the root of the
//! repository, so the prompt is the same in every checkout and a recording replays in any of them.
//!
//! [`CLAUDE.md`](Instructions::with_claude_md) and [the user's own file](Instructions::with_users_file_in)
//! are options. The files below the workspace come as messages, from [`NestedInstructions`].
//!
//! # Limits
//!
//! - The files are read once. A later edit reaches only an agent that is put together later.
//! - The files come from the local disk, and not from the agent's file system.
//! - A file may be 1 MiB at most.
//!
//! The module [`text`] and the function [`project_folders`] are public so that a project's other
//! files, such as its settings, are found and decoded by the same rules.

mod file;
mod instructions;
mod nested;
mod project;
pub mod text;

pub use instructions::Instructions;
pub use nested::NestedInstructions;
pub use project::project_folders;

pub use minidsh_context as context;
pub use minidsh_prompt_api as prompt_api;
