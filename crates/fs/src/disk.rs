//! Reading, replacing and listing, through the handle on a root.

use cap_std::fs::{Dir, File, FileType, Metadata, OpenOptions};
use minidsh_fs_api::{Entry, EntryKind, MAX_FILE_BYTES};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use tokio::sync::Semaphore;

/// Reading this much takes less time than a trip to another thread.
const SMALL_FILE_BYTES: u64 = 256 << 10;

/// The name of a file that is being written is this and a random number.
const TEMPORARY_PREFIX: &str = ".minidsh-";
const TEMPORARY_DIGITS: usize = 16;

/// The bytes that may be under way at once, so that parallel reads of large files take turns.
static READ_BUDGET: Semaphore = Semaphore::const_new(MAX_FILE_BYTES);

pub(crate) async fn read(root: &Dir, path: &Path) -> io::Result<Vec<u8>> {
    let file = open_to_read(root, path)?;
    let metadata = file.metadata()?;
    require_regular_file(&metadata)?;
    let len = metadata.len();
    if len > MAX_FILE_BYTES as u64 {
        let why = format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, why));
    }
    if len <= SMALL_FILE_BYTES {
        return read_all(file, len);
    }
    let _permit = READ_BUDGET.acquire_many(len as u32).await;
    tokio::task::spawn_blocking(move || read_all(file, len)).await?
}

fn open_to_read(root: &Dir, path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true);
    // Opening a pipe would otherwise wait for a writer.
    #[cfg(unix)]
    {
        use cap_std::fs::OpenOptionsExt;
        options.custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32);
    }
    root.open_with(path, &options)
}

fn read_all(file: File, expected_len: u64) -> io::Result<Vec<u8>> {
    // One byte more, so that finding the end needs no larger buffer.
    let mut bytes = Vec::with_capacity(expected_len as usize + 1);
    // The file may have grown since it was measured.
    file.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn require_regular_file(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() {
        return Ok(());
    }
    if metadata.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    Err(io::Error::new(ErrorKind::InvalidInput, "it is a pipe, a socket or a device, not a file"))
}

/// Writes beside the file and renames, so that a crash leaves the old bytes or the new. It blocks.
pub(crate) fn replace(root: &Dir, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = match root.metadata(path) {
        Ok(metadata) => Some(metadata),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    if let Some(old) = &old {
        require_regular_file(old)?;
        // A rename does not ask for the permissions of the file that it replaces.
        if old.permissions().readonly() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
    }
    if let Some(folder) = path.parent() {
        root.create_dir_all(folder)?;
    }

    let random = RandomState::new().hash_one(path);
    let temporary = path.with_file_name(format!("{TEMPORARY_PREFIX}{random:0TEMPORARY_DIGITS$x}"));
    let file = root.open_with(&temporary, OpenOptions::new().write(true).create_new(true))?;
    let file = file.into_std();
    // The lock tells `remove_abandoned` that the writer lives. Without locks, that removes nothing.
    _ = file.try_lock();
    let mut file = File::from_std(file);
    let filled = fill(&mut file, old.as_ref(), bytes);
    let replaced = filled.and_then(|()| root.rename(&temporary, root, path));
    if replaced.is_err() {
        _ = root.remove_file(&temporary);
    }
    replaced
}

/// Removes the temporary files beside `path` whose writers have died. It blocks.
pub(crate) fn remove_abandoned(root: &Dir, path: &Path) -> io::Result<()> {
    let Some(folder) = path.parent() else { return Ok(()) };
    // The writer may have died before it made the folder.
    let Ok(entries) = list(root, folder) else { return Ok(()) };
    for entry in entries {
        if entry.kind != EntryKind::File || !entry.name.to_str().is_some_and(is_temporary) {
            continue;
        }
        let temporary = folder.join(entry.name);
        if open_to_read(root, &temporary).is_ok_and(|file| file.into_std().try_lock().is_ok()) {
            root.remove_file(temporary)?;
        }
    }
    Ok(())
}

fn is_temporary(name: &str) -> bool {
    let Some(digits) = name.strip_prefix(TEMPORARY_PREFIX) else { return false };
    digits.len() == TEMPORARY_DIGITS && digits.chars().all(|c| c.is_ascii_hexdigit())
}

/// Gives a new file the owner and permissions of the `old` one, and then its bytes.
fn fill(file: &mut File, old: Option<&Metadata>, bytes: &[u8]) -> io::Result<()> {
    if let Some(old) = old {
        // Only root may give a file away, and anyone else's new file is already theirs.
        #[cfg(unix)]
        {
            use cap_std::fs::MetadataExt;
            _ = std::os::unix::fs::fchown(&*file, Some(old.uid()), Some(old.gid()));
        }
        file.set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.sync_all()
}

pub(crate) fn list(root: &Dir, path: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in root.read_dir(path)? {
        let entry = entry?;
        let kind = entry_kind(entry.file_type()?);
        entries.push(Entry::new(entry.file_name(), kind));
    }
    entries.sort();
    Ok(entries)
}

fn entry_kind(file_type: FileType) -> EntryKind {
    if file_type.is_file() {
        EntryKind::File
    } else if file_type.is_dir() {
        EntryKind::Folder
    } else if file_type.is_symlink() {
        EntryKind::Link
    } else {
        EntryKind::Other
    }
}
