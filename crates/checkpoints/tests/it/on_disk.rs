//! What happens to real folders: a move, a killed write, and no room for a checkpoint.

use minidsh::llm::EchoModel;
use minidsh::prelude::*;
use minidsh::session::MemoryStore;
use minidsh::session_api::TurnStart;
use minidsh_checkpoints::{Checkpoints, clean_up, rewind};
use minidsh_fs::LocalFs;
use std::{fs, io};
use tempfile::TempDir;

/// A folder with the workspace `first`, whose file `a` holds "old".
struct Disk {
    folder: TempDir,
    store: MemoryStore,
}

impl Disk {
    fn new() -> Disk {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("first")).unwrap();
        fs::write(folder.path().join("first/a"), "old").unwrap();
        Disk { folder, store: MemoryStore::new() }
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    async fn open(&self, workspace: &str) -> Agent {
        let builder = Agent::builder()
            .model(EchoModel::new())
            .plugin(self.store.clone())
            .plugin(LocalFs::new(self.path(workspace)).unwrap())
            .plugin(Checkpoints::new(self.path("checkpoints")));
        builder.session("s").build().await.unwrap()
    }
}

async fn change_a(agent: &Agent) -> io::Result<()> {
    agent.context().fs().unwrap().write("a".as_ref(), b"new").await
}

#[tokio::test]
async fn a_rewind_follows_a_workspace_that_was_moved() {
    let disk = Disk::new();
    let agent = disk.open("first").await;
    change_a(&agent).await.unwrap();
    agent.run("Done.").await.unwrap();
    agent.close().await;
    fs::rename(disk.path("first"), disk.path("moved")).unwrap();

    let rewound = rewind(&disk.open("moved").await.into(), 0).await.unwrap();

    assert!(!rewound.has_failed(), "{rewound}");
    assert_eq!(fs::read(disk.path("moved/a")).unwrap(), b"old");
}

#[tokio::test]
async fn what_a_killed_write_left_goes_when_the_session_is_opened() {
    let disk = Disk::new();
    let agent = disk.open("first").await;
    agent.session().append(TurnStart::new()).await.unwrap();
    change_a(&agent).await.unwrap();
    agent.close().await;
    let litter = ["first/.minidsh-0123456789abcdef", "checkpoints/s/unfinished.new"]
        .map(|name| disk.path(name));
    for file in &litter {
        fs::write(file, "half").unwrap();
    }

    clean_up(&disk.open("first").await.into()).await.unwrap();

    assert_eq!(litter.map(|file| file.exists()), [false, false]);
}

#[tokio::test]
async fn a_checkpoint_that_cannot_be_saved_is_named_and_the_file_is_kept() {
    let disk = Disk::new();
    fs::write(disk.path("checkpoints"), "in the way").unwrap();

    let error = change_a(&disk.open("first").await).await.unwrap_err().to_string();

    assert!(error.starts_with("no checkpoint for a rewind can be saved in"), "{error}");
    assert_eq!(fs::read(disk.path("first/a")).unwrap(), b"old");
}
