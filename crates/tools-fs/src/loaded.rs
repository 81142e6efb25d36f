//! A file's bytes in memory, and work on them that neither holds up the runtime nor fills the memory.

use minidsh_fs_api::FileSystem;
use minidsh_message::media;
use std::io;
use std::path::Path;
use std::sync::Arc;
use tokio::sync::{Semaphore, SemaphorePermit};

/// Work on fewer bytes is quicker than a trip to another thread.
const SMALL_BYTES: usize = 16 << 10;
/// Work on a file takes a few times its size. So only one file larger than this is held at a time.
const LARGE_BYTES: usize = 8 << 20;

static TURN: Semaphore = Semaphore::const_new(1);

/// The bytes of a file. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Loaded {
    bytes: Arc<Vec<u8>>,
    _turn: Option<Arc<SemaphorePermit<'static>>>,
}

impl Loaded {
    pub(crate) async fn read(fs: &dyn FileSystem, path: &Path) -> io::Result<Loaded> {
        let mut bytes = fs.read(path).await?;
        if bytes.len() <= LARGE_BYTES {
            return Ok(Loaded { bytes: bytes.into(), _turn: None });
        }
        let turn = match TURN.try_acquire() {
            Ok(turn) => turn,
            Err(_) => {
                // Its size was not known before it was read, and it must not be held while it waits.
                drop(bytes);
                let turn = TURN.acquire().await.map_err(io::Error::other)?;
                bytes = fs.read(path).await?;
                turn
            }
        };
        Ok(Loaded { bytes: bytes.into(), _turn: Some(turn.into()) })
    }

    /// Whether it begins as an image or a PDF does.
    pub(crate) fn is_media(&self) -> bool {
        media::type_of(&self.bytes).is_some()
    }

    /// Does `work` on the bytes, and on `other_bytes` of its own. Unless those are few, it runs on
    /// another thread, where a cancel does not wait for it.
    pub(crate) async fn work<T: Send + 'static>(
        &self,
        other_bytes: usize,
        work: impl FnOnce(&[u8]) -> T + Send + 'static,
    ) -> io::Result<T> {
        if self.bytes.len() + other_bytes <= SMALL_BYTES {
            return Ok(work(&self.bytes));
        }
        let loaded = self.clone();
        let working = tokio::task::spawn_blocking(move || {
            let done = work(&loaded.bytes);
            // The turn ends with the work, even if the call was dropped long before.
            drop(loaded);
            done
        });
        Ok(working.await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_fs::MemoryFs;
    use std::thread;
    use std::time::Duration;

    #[tokio::test]
    async fn only_small_work_runs_on_the_runtimes_thread() {
        let runtime = thread::current().id();
        for (bytes, is_inline) in [(SMALL_BYTES, true), (SMALL_BYTES + 1, false)] {
            let worker = Loaded::default().work(bytes, |_| thread::current().id()).await.unwrap();
            assert_eq!(worker == runtime, is_inline, "{bytes} bytes");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn large_files_take_turns_and_small_ones_do_not_wait() {
        let fs =
            MemoryFs::new().with_file("large", vec![0; LARGE_BYTES + 1]).with_file("small", "");
        let load = async |name: &str| {
            tokio::time::timeout(Duration::from_secs(1), Loaded::read(&fs, name.as_ref())).await
        };
        let first = load("large").await.unwrap();
        assert!(load("small").await.is_ok(), "a small file waits");
        assert!(load("large").await.is_err(), "two large files are held at once");
        drop(first);
        assert!(load("large").await.is_ok(), "the turn is not passed on");
    }
}
