//! The seam for files. A tool that knows only [`FileSystem`] works on a disk, in memory, or on
//! anything else that implements it.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_fs_api::FsContext;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(minidsh_fs::MemoryFs::new())?;
//!
//! ctx.fs()?.write("notes/a.txt".as_ref(), b"hello").await?;
//! assert_eq!(ctx.fs()?.read("notes/../notes/a.txt".as_ref()).await?, b"hello");
//! assert!(ctx.fs()?.read("../secret".as_ref()).await.is_err());
//! # Ok(()) }
//! ```

pub use async_trait::async_trait;

use minidsh_context::{Context, MissingService};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{io, sync::Arc};

/// What a name in a folder stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, which was not followed.
    Link,
    /// A pipe, a socket or a device.
    Other,
}

/// One name in a folder.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Entry {
    /// The name alone.
    pub name: OsString,
    /// What it stands for.
    pub kind: EntryKind,
}

impl Entry {
    /// Puts an entry together.
    pub fn new(name: impl Into<OsString>, kind: EntryKind) -> Self {
        Entry { name: name.into(), kind }
    }
}

/// Files under a workspace, and perhaps under other roots.
///
/// A relative path starts at the workspace. Every method refuses a path that leads outside the
/// roots with [`io::ErrorKind::PermissionDenied`]. `minidsh-testkit` has a suite that checks this.
#[async_trait]
pub trait FileSystem: Send + Sync + 'static {
    /// The workspace, resolved.
    fn workspace(&self) -> &Path;

    /// The one absolute name of `path`, without `.`, `..` or links. The file need not exist.
    async fn resolve(&self, path: &Path) -> io::Result<PathBuf>;

    /// The bytes of a regular file.
    async fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// Replaces or makes a file in one step, with any folders above it.
    async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;

    /// Removes a file.
    async fn remove(&self, path: &Path) -> io::Result<()>;

    /// What is in a folder, by name. A file gives [`io::ErrorKind::NotADirectory`].
    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>>;
}

/// Files, as a method of [`Context`].
pub trait FsContext: AsRef<Context> {
    /// The [`FileSystem`] in reach.
    fn fs(&self) -> Result<Arc<dyn FileSystem>, MissingService> {
        self.as_ref().get()
    }
}

impl FsContext for Context {}
