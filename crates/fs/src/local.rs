//! Files on the disk. Every access goes through a handle on its root, so a link that is swapped in
//! after a path was resolved still cannot lead outside.

use crate::resolve::{outside, resolve};
use async_trait::async_trait;
use cap_std::fs::{Dir, OpenOptions};
use minidsh_context::{Context, Plugin};
use minidsh_fs_api::{Entry, EntryKind, FileSystem};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use tokio::sync::Semaphore;

/// The largest file that is read.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// Reading this much takes less time than a trip to another thread.
const SMALL_FILE_BYTES: u64 = 256 << 10;
/// The bytes that may be under way at once, so that parallel reads of large files take turns.
static READING: Semaphore = Semaphore::const_new(MAX_FILE_BYTES as usize);

#[derive(Debug, Clone)]
struct Root {
    path: PathBuf,
    writable: bool,
    /// Opened on first use.
    handle: OnceLock<Arc<Dir>>,
}

/// The disk, confined to a workspace and the roots that are added. Mounting it provides it.
#[derive(Debug, Clone)]
pub struct LocalFs {
    /// The workspace is the first.
    roots: Vec<Root>,
}

impl LocalFs {
    /// The files under the folder `workspace`.
    pub fn new(workspace: impl AsRef<Path>) -> io::Result<Self> {
        LocalFs { roots: Vec::new() }.with_root(workspace)
    }

    /// Also reads and writes under the folder `root`.
    pub fn with_root(mut self, root: impl AsRef<Path>) -> io::Result<Self> {
        let named = |e: io::Error| {
            io::Error::new(
                e.kind(),
                format!("cannot use the folder {}: {e}", root.as_ref().display()),
            )
        };
        let path = root.as_ref().canonicalize().map_err(named)?;
        let handle = Dir::open_ambient_dir(&path, cap_std::ambient_authority()).map_err(named)?;
        self.roots.push(Root { path, writable: true, handle: Arc::new(handle).into() });
        Ok(self)
    }

    /// Also reads under `root`, which need not exist yet.
    pub fn with_read_only_root(mut self, root: impl AsRef<Path>) -> io::Result<Self> {
        let path = resolve(Path::new(""), &std::path::absolute(root)?, |at| at.read_link().ok())?;
        self.roots.push(Root { path, writable: false, handle: OnceLock::new() });
        Ok(self)
    }

    fn root_of(&self, path: &Path) -> io::Result<(&Root, PathBuf)> {
        // Roots are resolved already, so a path that begins with one need not be walked from the top.
        let known = self
            .roots
            .iter()
            .find_map(|root| Some((&*root.path, path.strip_prefix(&root.path).ok()?)));
        let (from, rest) = known.unwrap_or((self.workspace(), path));
        let path = resolve(from, rest, |at| at.read_link().ok())?;
        let holders = self.roots.iter().filter(|root| path.starts_with(&root.path));
        Ok((holders.max_by_key(|root| root.writable).ok_or_else(outside)?, path))
    }

    /// The handle on a path's root, and the path from there.
    fn locate(&self, path: &Path, to_write: bool) -> io::Result<(Arc<Dir>, PathBuf)> {
        let (root, path) = self.root_of(path)?;
        if to_write && !root.writable {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is in a read-only root"));
        }
        let handle = match root.handle.get() {
            Some(handle) => handle,
            None => {
                let opened = Dir::open_ambient_dir(&root.path, cap_std::ambient_authority())?;
                root.handle.get_or_init(|| opened.into())
            }
        };
        Ok((
            handle.clone(),
            Path::new(".").join(path.strip_prefix(&root.path).map_err(|_| outside())?),
        ))
    }
}

impl Plugin for LocalFs {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn FileSystem>(Arc::new(self));
    }
}

#[async_trait]
impl FileSystem for LocalFs {
    fn workspace(&self) -> &Path {
        &self.roots[0].path
    }

    async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.root_of(path)?.1)
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (root, path) = self.locate(path, false)?;
        let mut options = OpenOptions::new();
        // Opening a pipe would otherwise wait for a writer.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(
            &mut options,
            rustix::fs::OFlags::NONBLOCK.bits() as i32,
        );
        let file = root.open_with(path, options.read(true))?;
        let len = regular(&file.metadata()?)?.len();
        if len > MAX_FILE_BYTES {
            return Err(io::Error::new(
                ErrorKind::FileTooLarge,
                format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20),
            ));
        }
        let read = move || {
            let mut bytes = Vec::with_capacity(len as usize + 1);
            file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
        };
        if len <= SMALL_FILE_BYTES {
            return read();
        }
        let _room = READING.acquire_many(len as u32).await;
        tokio::task::spawn_blocking(read).await?
    }

    async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let ((root, path), bytes) = (self.locate(path, true)?, bytes.to_vec());
        tokio::task::spawn_blocking(move || replace(&root, &path, &bytes)).await?
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        let (root, path) = self.locate(path, true)?;
        root.remove_file(path)
    }

    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let (root, path) = self.locate(path, false)?;
        let entry = |entry: io::Result<cap_std::fs::DirEntry>| {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => EntryKind::File,
                kind if kind.is_dir() => EntryKind::Folder,
                kind if kind.is_symlink() => EntryKind::Link,
                _ => EntryKind::Other,
            };
            Ok(Entry::new(entry.file_name(), kind))
        };
        let mut entries = root.read_dir(path)?.map(entry).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        Ok(entries)
    }
}

fn regular(about: &cap_std::fs::Metadata) -> io::Result<&cap_std::fs::Metadata> {
    match about {
        _ if about.is_file() => Ok(about),
        _ if about.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::new(
            ErrorKind::InvalidInput,
            "it is a pipe, a socket or a device, not a file",
        )),
    }
}

/// Writes beside the file and renames, so that a crash leaves the old bytes or the new.
fn replace(root: &Dir, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = match root.metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        old => Some(regular(&old?)?.clone()),
    };
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
    }
    path.parent().map_or(Ok(()), |folder| root.create_dir_all(folder))?;
    let temporary =
        path.with_file_name(format!(".minidsh-{:016x}", RandomState::new().hash_one(path)));
    let mut file = root.open_with(&temporary, OpenOptions::new().write(true).create_new(true))?;
    let mut fill = || {
        if let Some(old) = &old {
            // Only root may give a file away, and anyone else's new file is already theirs.
            #[cfg(unix)]
            {
                use cap_std::fs::MetadataExt;
                _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
            }
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        root.rename(&temporary, root, path)
    };
    fill().inspect_err(|_| _ = root.remove_file(&temporary))
}
