//! Two providers of [`FileSystem`](fs_api::FileSystem): [`LocalFs`] on the disk, and [`MemoryFs`]
//! for tests.
//!
//! Mount one, and the tools of `minidsh-tools-fs` work on it. Each is confined to its *roots*: the
//! workspace, where relative paths start, and any folders that are added. A path that leads outside
//! them, with `..` or through a link, is refused, and the model is told so.
//!
//! ```
//! use minidsh_fs::{LocalFs, MemoryFs, context::Scope, fs_api::FsContext};
//! use std::{io::ErrorKind, path::Path};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(LocalFs::new(".")?)?;
//! let outside = ctx.fs()?.read(Path::new("../secret")).await;
//! assert_eq!(outside.unwrap_err().kind(), ErrorKind::PermissionDenied);
//!
//! // A scope below can have other files, and its tools do not notice.
//! let test = ctx.child();
//! test.mount(MemoryFs::new().with_file("a.txt", "alpha"))?;
//! assert_eq!(test.fs()?.read(Path::new("a.txt")).await?, b"alpha");
//! # Ok(()) }
//! ```
//!
//! # Limits
//!
//! Files are read whole, and [`LocalFs`] refuses one above [`fs_api::MAX_FILE_BYTES`]. It replaces
//! a file by renaming a new one over it, so other hard links keep the old bytes. Neither provider
//! confines commands; the sandbox of `minidsh-shell` does that.

mod disk;
mod local;
mod memory;
mod resolve;
mod root;

pub use local::LocalFs;
pub use memory::MemoryFs;

pub use minidsh_context as context;
pub use minidsh_fs_api as fs_api;
