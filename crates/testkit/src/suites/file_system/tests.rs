use crate::suites;
use crate::suites::contract::assert_breaks;
use async_trait::async_trait;
use minidsh::fs::MemoryFs;
use minidsh::fs_api::{Entry, FileSystem};
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    HidesErrorKinds,
    ReadsAsText,
    KeepsDots,
    IgnoresEmptyWrites,
    ListsBackwards,
    WritesOutside,
    KeepsRemoved,
}

/// Files in memory, with one fault.
struct Faulty {
    inner: MemoryFs,
    fault: Fault,
}

#[async_trait]
impl FileSystem for Faulty {
    fn workspace(&self) -> &Path {
        self.inner.workspace()
    }

    async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match self.fault {
            Fault::KeepsDots => Ok(self.workspace().join(path)),
            _ => self.inner.resolve(path).await,
        }
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let read = self.inner.read(path).await;
        match self.fault {
            Fault::HidesErrorKinds => read.map_err(io::Error::other),
            Fault::ReadsAsText => {
                read.map(|bytes| String::from_utf8_lossy(&bytes).as_bytes().into())
            }
            _ => read,
        }
    }

    async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        match self.fault {
            Fault::IgnoresEmptyWrites if bytes.is_empty() => Ok(()),
            Fault::WritesOutside if path.starts_with("..") => Ok(()),
            _ => self.inner.write(path, bytes).await,
        }
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        match self.fault {
            Fault::KeepsRemoved => self.inner.read(path).await.map(drop),
            _ => self.inner.remove(path).await,
        }
    }

    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = self.inner.list(path).await?;
        if self.fault == Fault::ListsBackwards {
            entries.reverse();
        }
        Ok(entries)
    }
}

#[tokio::test]
async fn a_sound_file_system_passes() {
    tokio::spawn(suites::file_system(MemoryFs::new())).await.unwrap();
}

#[tokio::test]
async fn each_fault_is_reported_as_the_requirement_that_it_breaks() {
    for (fault, requirement) in [
        (Fault::HidesErrorKinds, "reading a missing file is NotFound"),
        (Fault::ReadsAsText, "every byte comes back"),
        (Fault::KeepsDots, "a file has one resolved name"),
        (Fault::IgnoresEmptyWrites, "a write leaves none of the old bytes"),
        (Fault::ListsBackwards, "a folder lists its own names, in order"),
        (Fault::WritesOutside, "`write` of a path outside the workspace is PermissionDenied"),
        (Fault::KeepsRemoved, "reading a removed file is NotFound"),
    ] {
        let fs = Faulty { inner: MemoryFs::new(), fault };
        assert_breaks(suites::file_system(fs), requirement).await;
    }
}
