//! How this crate touches the disk: private files, the blocking pool, and errors that name a path.

use minidsh_session_api::SessionError;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Options for writing a file that only its owner can read, since a log holds all that tools return.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Creates `folder`, and any that are missing above it, for their owner alone.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Makes the names in `folder` survive a power cut, where that is possible.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    // Only Unix can open a folder as a file.
    if !cfg!(unix) {
        return Ok(());
    }
    let Err(error) = File::open(folder).and_then(|file| file.sync_all()) else { return Ok(()) };
    match error.kind() {
        // Some file systems cannot sync a folder, and one above ours may not be readable.
        ErrorKind::InvalidInput | ErrorKind::PermissionDenied => Ok(()),
        _ => Err(error),
    }
}

/// Opens the log at `path`. If there is none, the error calls the session `name`.
pub(crate) fn open_log(
    name: &str,
    path: &Path,
    options: &OpenOptions,
) -> Result<File, SessionError> {
    options.open(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => SessionError::NotFound(name.into()),
        _ => failed("open", path)(error),
    })
}

/// Whether `path` still names the open `file`.
#[cfg(unix)]
pub(crate) fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
    match (file.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => identity(open) == identity(named),
        _ => false,
    }
}

#[cfg(not(unix))]
pub(crate) fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}

/// Runs `work` where waiting for the disk holds up no other task.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, SessionError> + Send + 'static,
) -> Result<T, SessionError> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) => Err(SessionError::store("finish its work", error)),
    }
}

/// For `map_err`: says that the store failed to `verb` the file or folder at `path`.
pub(crate) fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> SessionError {
    move |error| SessionError::store(format!("{verb} {}", path.display()), with_advice(error))
}

fn with_advice(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            io::Error::new(error.kind(), format!("{error}; make room, then resume"))
        }
        _ => error,
    }
}
