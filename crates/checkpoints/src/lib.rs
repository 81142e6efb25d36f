//! Saves files before an agent changes them, so that a session can go back to an earlier turn.
//!
//! A **checkpoint** is the bytes that a file had just before a change. The plugin [`Checkpoints`]
//! wraps the agent's file system. Before each write or removal it saves a checkpoint on the local
//! disk, and logs the change with the file's hash before and after. A **rewind** takes the
//! conversation and those files back to the end of a turn. It only appends to the log, so a later
//! [`rewind()`] can go forward again.
//!
//! `minidsh-coding` mounts the plugin for the shipped agent. Any other agent can mount it after
//! its file system. This one is put together with `minidsh`, on the `MemoryFs` of `minidsh-fs`:
//!
//! ```
//! use minidsh_checkpoints::{Checkpoints, fs_api::FsContext, rewind};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), minidsh::BoxError> {
//! # let temporary = tempfile::tempdir()?;
//! # let folder = temporary.path();
//! let agent = minidsh::Agent::builder()
//!     .model(minidsh::llm::EchoModel::new())
//!     .plugin(minidsh_fs::MemoryFs::new().with_file("notes.txt", "first"))
//!     .plugin(Checkpoints::new(folder))
//!     .build()
//!     .await?;
//! agent.run("This is turn 1.").await?;
//!
//! // A tool's write goes the same way.
//! let files = agent.context().fs()?;
//! files.write("notes.txt".as_ref(), b"second").await?;
//!
//! let rewound = rewind(&agent, 1).await?;
//! assert_eq!(rewound.files[0].to_string(), "restored notes.txt");
//! assert_eq!(files.read("notes.txt".as_ref()).await?, b"first");
//! # Ok(()) }
//! ```
//!
//! Call [`clean_up()`] and [`finish_rewind`] whenever you open a session, in case a crash cut a write
//! or a rewind short.
//!
//! # What the model sees
//!
//! Nothing of the checkpoints. After a rewind it sees the conversation as it was at the end of that
//! turn.
//!
//! # Limits
//!
//! - Changes through the agent's file system are known, its subagents' included. What a command or an
//!   MCP server did is known only with [`Snapshots`], in a git repository, and in files that git does
//!   not ignore.
//! - A rewind follows a workspace that was moved, but not one that was copied.
//! - A file that something else has changed since is left alone, and named.
//! - No checkpoint is saved of a file larger than 16 MiB, or once a session has 1 GiB of them. The
//!   change is still made, and a rewind names the file that it cannot restore.

mod change;
mod change_log;
mod clean_up;
mod commands;
mod file_system;
mod plugin;
mod report;
mod rewind;
mod saved;
mod snapshots;

pub use clean_up::clean_up;
pub use plugin::Checkpoints;
pub use report::{FileOutcome, Rewound, RewoundFile};
pub use rewind::{RewindError, finish_rewind, preview_rewind, rewind};
pub use snapshots::Snapshots;

pub use minidsh_agent_api as agent_api;
pub use minidsh_context as context;
pub use minidsh_fs_api as fs_api;
pub use minidsh_session_api as session_api;
