//! The lock that gives a log one writer. The system lets go of it when its process dies.

use crate::disk::{failed, is_at, open_log, private_file};
use minidsh_session_api::{SessionError, SessionId};
use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

/// The child of a killed process holds the lock between fork and exec, so it is worth a wait.
const PATIENCE: Duration = Duration::from_secs(1);

const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// What to do when the log does not exist.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

/// Opens a log for reading and writing, and locks it until the file is dropped.
pub(crate) async fn lock_log(
    id: &SessionId,
    path: &Path,
    if_missing: IfMissing,
) -> Result<File, SessionError> {
    let mut options = private_file();
    options.read(true).create(if_missing == IfMissing::Create);

    let deadline = Instant::now() + PATIENCE;
    loop {
        let file = open_log(id.as_str(), path, &options)?;
        match file.try_lock() {
            // The last holder deleted it after it was opened here. Writes to it would be lost.
            Ok(()) if !is_at(&file, path) => {}
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => {}
            Err(TryLockError::Error(error)) => return Err(failed("lock", path)(error)),
        }
        if Instant::now() > deadline {
            return Err(SessionError::InUse(id.to_string()));
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}
