//! The seam for files. A tool that knows only [`FileSystem`] works on a disk, in memory, or on
//! anything else that implements it.
//!
//! A file system has *roots*, the folders outside of which it refuses every path. One of them is
//! the *workspace*, where relative paths start. `minidsh-fs` has the usual providers, and
//! `minidsh-tools-fs` the tools through which a model uses them. Commands do not go through this
//! seam: they see the real disk.
//!
//! This is a provider with one file that never changes, and a consumer that knows only the trait:
//!
//! ```
//! use minidsh_fs_api::{Entry, EntryKind, FileSystem, FsContext, async_trait, context::Scope};
//! use std::io::{self, ErrorKind};
//! use std::path::{Path, PathBuf};
//! use std::sync::Arc;
//!
//! struct Manual;
//!
//! #[async_trait]
//! impl FileSystem for Manual {
//!     fn workspace(&self) -> &Path {
//!         Path::new("/manual")
//!     }
//!
//!     async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
//!         let path: PathBuf = self.workspace().join(path).components().collect();
//!         if !path.starts_with(self.workspace()) || path.iter().any(|part| part == "..") {
//!             return Err(ErrorKind::PermissionDenied.into());
//!         }
//!         Ok(path)
//!     }
//!
//!     async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
//!         match self.resolve(path).await?.to_str() {
//!             Some("/manual/intro.txt") => Ok(b"Welcome.".into()),
//!             Some("/manual") => Err(ErrorKind::IsADirectory.into()),
//!             _ => Err(ErrorKind::NotFound.into()),
//!         }
//!     }
//!
//!     async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
//!         match self.resolve(path).await?.to_str() {
//!             Some("/manual") => Ok(vec![Entry::new("intro.txt", EntryKind::File)]),
//!             Some("/manual/intro.txt") => Err(ErrorKind::NotADirectory.into()),
//!             _ => Err(ErrorKind::NotFound.into()),
//!         }
//!     }
//!
//!     async fn write(&self, _: &Path, _: &[u8]) -> io::Result<()> {
//!         Err(ErrorKind::PermissionDenied.into())
//!     }
//!
//!     async fn remove(&self, _: &Path) -> io::Result<()> {
//!         Err(ErrorKind::PermissionDenied.into())
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.provide::<dyn FileSystem>(Arc::new(Manual));
//!
//! let fs = ctx.fs()?;
//! assert_eq!(fs.read(Path::new("./intro.txt")).await?, b"Welcome.");
//! assert!(fs.read(Path::new("../secret")).await.is_err());
//! # Ok(()) }
//! ```

mod entry;

pub use entry::{Entry, EntryKind};

pub use async_trait::async_trait;
pub use minidsh_context as context;

use minidsh_context::{Context, MissingService};
use std::path::{Path, PathBuf};
use std::{io, sync::Arc};

/// The size of the largest file that a [`FileSystem`] has to read: 256 MiB.
///
/// Files are read whole, so a provider may refuse a larger one, and a consumer should make none.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// Files under a workspace, and perhaps under other roots.
///
/// A relative path starts at the workspace. Every method refuses a path that leads outside the
/// roots, also through a link, with [`io::ErrorKind::PermissionDenied`]. Methods may be called at
/// the same time. `minidsh-testkit` has a suite that checks a provider against this contract.
///
/// The text of an error may reach the model after words such as `Cannot read a.txt: `, so it is
/// best written as a reason, such as `it is read-only`.
///
/// The [front page](crate) has a whole implementation. This one wraps another:
///
/// ```
/// use minidsh_fs_api::{Entry, FileSystem, async_trait};
/// use std::io::{self, ErrorKind};
/// use std::path::{Path, PathBuf};
///
/// struct NoRemoving<T>(T);
///
/// #[async_trait]
/// impl<T: FileSystem> FileSystem for NoRemoving<T> {
///     async fn remove(&self, _: &Path) -> io::Result<()> {
///         Err(io::Error::new(ErrorKind::PermissionDenied, "files are never removed here"))
///     }
///
///     fn workspace(&self) -> &Path {
///         self.0.workspace()
///     }
///
///     async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
///         self.0.resolve(path).await
///     }
///
///     async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
///         self.0.read(path).await
///     }
///
///     async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
///         self.0.write(path, bytes).await
///     }
///
///     async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
///         self.0.list(path).await
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> io::Result<()> {
/// let fs = NoRemoving(minidsh_fs::MemoryFs::new());
/// fs.write(Path::new("a.txt"), b"kept").await?;
/// assert!(fs.remove(Path::new("a.txt")).await.is_err());
/// assert_eq!(fs.read(Path::new("a.txt")).await?, b"kept");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait FileSystem: Send + Sync + 'static {
    /// The workspace, [resolved](Self::resolve).
    fn workspace(&self) -> &Path;

    /// The one absolute name of `path`, without `.`, `..` or links. The file need not exist.
    /// Guards and the scheduler compare paths in this form.
    ///
    /// # Errors
    /// If the path leads outside the roots, or cannot be followed, as through a circle of links.
    async fn resolve(&self, path: &Path) -> io::Result<PathBuf>;

    /// The bytes of a regular file.
    ///
    /// # Errors
    /// [`NotFound`](io::ErrorKind::NotFound) if there is nothing at `path`, and
    /// [`IsADirectory`](io::ErrorKind::IsADirectory) for a folder. A pipe, a device or a file
    /// larger than [`MAX_FILE_BYTES`] may be refused too.
    async fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// Replaces or makes a file in one step, with any folders above it. A reader, or a crash,
    /// finds the old bytes or the new.
    ///
    /// # Errors
    /// If `path` is a folder, is below a file, or may not be written.
    async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;

    /// Removes a file.
    ///
    /// # Errors
    /// If there is nothing at `path`, if it is a folder, or if it may not be removed.
    async fn remove(&self, path: &Path) -> io::Result<()>;

    /// What is in a folder, in order of name.
    ///
    /// # Errors
    /// [`NotFound`](io::ErrorKind::NotFound) if there is nothing at `path`, and
    /// [`NotADirectory`](io::ErrorKind::NotADirectory) for a file.
    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>>;

    /// Removes what a [`write`](Self::write) to `path` has left behind if its process was killed,
    /// such as a temporary file. By default there is nothing to remove.
    ///
    /// # Errors
    /// If something is left and cannot be removed.
    async fn clean_up_write(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }
}

/// Files, as a method of [`Context`].
pub trait FsContext: AsRef<Context> {
    /// The [`FileSystem`] in reach.
    ///
    /// # Errors
    /// If none is provided in this scope or above it.
    fn fs(&self) -> Result<Arc<dyn FileSystem>, MissingService> {
        self.as_ref().get()
    }
}

impl FsContext for Context {}

#[cfg(test)]
mod tests {
    use super::FsContext;
    use minidsh_context::Scope;

    #[test]
    fn a_missing_file_system_is_named() {
        let error = Scope::new().fs().err().expect("none is provided");
        assert_eq!(error.service, "dyn minidsh_fs_api::FileSystem");
    }
}
