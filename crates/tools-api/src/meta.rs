//! The keys of a result's [`meta`](crate::ToolOutput::meta) that front ends show.
//!
//! Any tool may set them, each to a string. They are in the log, so they never change.
//!
//! ```
//! use minidsh_tools_api::{ToolOutput, meta};
//!
//! let output = ToolOutput::ok("Sent.").with_meta(meta::NOTICE, "The mail server is slow today.");
//! assert_eq!(output.meta["notice"], "The mail server is slow today.");
//! ```

/// The resolved path of the file that the call read or changed.
pub const PATH: &str = "path";

/// A unified diff of what the call changed in the file at [`PATH`].
pub const DIFF: &str = "diff";

/// A remark for the person who watches, such as that a sandbox may have stopped a command.
pub const NOTICE: &str = "notice";
