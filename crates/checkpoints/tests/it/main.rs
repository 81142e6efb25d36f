//! Checkpoints and rewind, in a whole agent whose files are in memory.

mod on_disk;
mod rewind;
mod saving;
mod snapshots;

use minidsh::prelude::*;
use minidsh::{fs_api::FileSystem, llm::EchoModel};
use minidsh_checkpoints::Checkpoints;
use minidsh_fs::MemoryFs;
use std::path::PathBuf;
use tempfile::TempDir;

/// An agent with the session `s`, whose file `a` begins as "zero".
struct Project {
    agent: Agent,
    /// The files under the plugin. A change made here is one that the agent knows nothing of.
    disk: MemoryFs,
    checkpoints: TempDir,
}

impl Project {
    async fn new() -> Project {
        Project::with(Agent::builder().model(EchoModel::new())).await
    }

    async fn with(builder: Builder) -> Project {
        let disk = MemoryFs::new().with_file("a", "zero");
        let checkpoints = tempfile::tempdir().unwrap();
        let builder = builder.plugin(disk.clone()).plugin(Checkpoints::new(checkpoints.path()));
        let agent = builder.session("s").build().await.unwrap();
        Project { agent, disk, checkpoints }
    }

    /// Writes these files as a tool would, and then runs a turn to its end.
    async fn turn(&self, prompt: &str, writes: &[(&str, &str)]) {
        for (path, content) in writes {
            self.write(path, content.as_bytes()).await;
        }
        self.agent.run(prompt).await.unwrap();
    }

    async fn write(&self, path: &str, bytes: &[u8]) {
        self.agent.context().fs().unwrap().write(path.as_ref(), bytes).await.unwrap();
    }

    async fn edit_by_hand(&self, path: &str, content: &str) {
        self.disk.write(path.as_ref(), content.as_bytes()).await.unwrap();
    }

    async fn read(&self, path: &str) -> Option<String> {
        let bytes = self.disk.read(path.as_ref()).await.ok()?;
        Some(String::from_utf8(bytes).unwrap())
    }

    /// Rewinds, and gives the line about each file.
    async fn rewind(&self, turn: u64) -> Vec<String> {
        let rewound = minidsh_checkpoints::rewind(&self.agent, turn).await.unwrap();
        rewound.files.iter().map(ToString::to_string).collect()
    }

    /// Where the checkpoint of "zero" is kept for `session`.
    fn checkpoint_of_zero(&self, session: &str) -> PathBuf {
        self.checkpoints.path().join(session).join(HASH_OF_ZERO)
    }
}

const HASH_OF_ZERO: &str = "f9194e73f9e9459e3450ea10a179cdf77aafa695beecd3b9344a98d111622243";
const HASH_OF_ONE: &str = "7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed";
