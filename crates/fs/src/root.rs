//! A folder that files may be used in, and the handle on it.

use cap_std::fs::Dir;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Debug, Clone)]
pub(crate) struct Root {
    /// Resolved.
    pub(crate) path: PathBuf,
    pub(crate) is_writable: bool,
    opened: Arc<Mutex<Option<Opened>>>,
}

#[derive(Debug)]
struct Opened {
    handle: Arc<Dir>,
    identity: Identity,
}

/// What tells a folder from another that has taken its place.
type Identity = (u64, u64);

impl Root {
    pub(crate) fn writable(path: &Path) -> io::Result<Root> {
        let root = Root { path: path.canonicalize()?, is_writable: true, opened: Arc::default() };
        root.open()?;
        Ok(root)
    }

    /// The folder need not exist yet.
    pub(crate) fn read_only(resolved: PathBuf) -> Root {
        Root { path: resolved, is_writable: false, opened: Arc::default() }
    }

    /// A handle on the folder that is at the root's path now.
    pub(crate) fn handle(&self) -> io::Result<Arc<Dir>> {
        match self.open() {
            // Of another kind, or a caller would take it for a missing file in the folder.
            Err(error) if error.kind() == ErrorKind::NotFound && self.is_writable => {
                Err(self.gone())
            }
            opened => opened,
        }
    }

    fn open(&self) -> io::Result<Arc<Dir>> {
        let identity = identity_of(&self.path)?;
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = &*opened
            && opened.identity == identity
        {
            return Ok(opened.handle.clone());
        }
        // A link in the folder's place would make a root of whatever it leads to.
        if self.path.canonicalize()? != self.path {
            return Err(self.gone());
        }
        let handle = Arc::new(Dir::open_ambient_dir(&self.path, cap_std::ambient_authority())?);
        *opened = Some(Opened { handle: handle.clone(), identity });
        Ok(handle)
    }

    /// A root that was added counts as part of the workspace.
    fn gone(&self) -> io::Error {
        let folder = self.path.display();
        io::Error::other(format!("the workspace {folder} is gone; it was moved or deleted"))
    }
}

/// While a handle on a deleted folder is held, no other folder gets its number.
#[cfg(unix)]
fn identity_of(path: &Path) -> io::Result<Identity> {
    use std::os::unix::fs::MetadataExt;
    let metadata = path.symlink_metadata()?;
    Ok((metadata.dev(), metadata.ino()))
}

/// Elsewhere a folder cannot be moved or deleted while a handle on it is held.
#[cfg(not(unix))]
fn identity_of(_: &Path) -> io::Result<Identity> {
    Ok((0, 0))
}
