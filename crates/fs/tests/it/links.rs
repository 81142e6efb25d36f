//! Links and pipes, which only the disk has.

use crate::failure;
use minidsh_fs::LocalFs;
use minidsh_fs::fs_api::{Entry, EntryKind, FileSystem};
use std::path::{Path, PathBuf};
use std::{fs, io::ErrorKind};

/// A folder with the workspace `work`, the root `added`, and the file `secret` outside both.
struct Disk {
    folder: tempfile::TempDir,
    files: LocalFs,
}

impl Disk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let work = folder.path().join("work");
        let added = folder.path().join("added");
        fs::create_dir(&work).unwrap();
        fs::create_dir(&added).unwrap();
        fs::write(folder.path().join("secret"), "private").unwrap();
        let files = LocalFs::new(work).unwrap().with_root(added).unwrap();
        Disk { folder, files }
    }

    fn at(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Makes a link in the workspace.
    fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.at("work").join(name)).unwrap();
    }
}

#[tokio::test]
async fn no_link_leads_outside() {
    let disk = Disk::new();
    disk.link("up", "..");
    disk.link("dangling", "../new");
    disk.link("file", "../secret");
    disk.link("absolute", disk.at("secret"));
    disk.link("extra", "../added");

    let refused = Some(ErrorKind::PermissionDenied);
    for name in
        ["up/secret", "dangling", "file", "absolute", "missing/../up/secret", "extra/../secret"]
    {
        let path = Path::new(name);
        assert_eq!(failure(disk.files.resolve(path).await), refused, "resolve {name}");
        assert_eq!(failure(disk.files.read(path).await), refused, "read {name}");
        assert_eq!(failure(disk.files.write(path, b"x").await), refused, "write {name}");
        assert_eq!(failure(disk.files.remove(path).await), refused, "remove {name}");
    }
    assert!(!disk.at("new").exists());
    assert_eq!(fs::read(disk.at("secret")).unwrap(), b"private");
}

#[tokio::test]
async fn a_link_to_another_root_is_followed_and_stays_a_link() {
    let disk = Disk::new();
    disk.link("shared", "../added/x");
    disk.files.write(Path::new("shared"), b"x").await.unwrap();

    assert_eq!(fs::read(disk.at("added/x")).unwrap(), b"x");
    let entries = disk.files.list(Path::new(".")).await.unwrap();
    assert_eq!(entries, [Entry::new("shared", EntryKind::Link)]);
}

#[tokio::test]
async fn forty_links_are_followed_and_no_more() {
    let disk = Disk::new();
    disk.link("loop", "loop");
    for length in 1..=41 {
        disk.link(&length.to_string(), (length - 1).to_string());
    }
    let end = disk.files.resolve(Path::new("40")).await.unwrap();
    assert_eq!(end, disk.files.workspace().join("0"));

    for name in ["41", "loop"] {
        let error = disk.files.resolve(Path::new(name)).await.unwrap_err();
        assert_eq!(error.to_string(), "it leads through too many symbolic links", "{name}");
    }
}

#[tokio::test]
async fn a_pipe_is_refused_and_not_waited_for() {
    let disk = Disk::new();
    let made = std::process::Command::new("mkfifo").arg(disk.at("work/pipe")).status().unwrap();
    assert!(made.success());

    let pipe = Path::new("pipe");
    assert_eq!(failure(disk.files.read(pipe).await), Some(ErrorKind::InvalidInput));
    assert_eq!(failure(disk.files.write(pipe, b"x").await), Some(ErrorKind::InvalidInput));
    let entries = disk.files.list(Path::new(".")).await.unwrap();
    assert_eq!(entries, [Entry::new("pipe", EntryKind::Other)]);
}

#[tokio::test]
async fn a_workspace_is_followed_by_its_path_but_not_through_a_link() {
    let parent = tempfile::tempdir().unwrap();
    let workspace = parent.path().join("workspace");
    std::fs::create_dir(&workspace).unwrap();
    let files = LocalFs::new(&workspace).unwrap();
    let write = async || files.write(Path::new("f"), b"new").await;

    std::fs::rename(&workspace, parent.path().join("old")).unwrap();
    assert!(write().await.unwrap_err().to_string().contains("is gone"));

    std::os::unix::fs::symlink("old", &workspace).unwrap();
    assert!(write().await.unwrap_err().to_string().contains("is gone"));

    std::fs::remove_file(&workspace).unwrap();
    std::fs::create_dir(&workspace).unwrap();
    write().await.unwrap();
    assert!(workspace.join("f").exists());
    assert!(!parent.path().join("old/f").exists());
}
