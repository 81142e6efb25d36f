//! The tools on a disk, with links and pipes.

use crate::{tools_over, use_tool};
use minidsh_fs::LocalFs;
use minidsh_tools_fs::context::Scope;
use minidsh_tools_fs::tools_api::ToolOutcome;
use serde_json::json;
use std::{fs, path::Path};
use tempfile::tempdir;

/// Fills `root` with a workspace of awkward entries, two more roots and a file outside them all.
fn awkward_workspace(root: &Path) -> Scope {
    for folder in ["work", "added", "shown"] {
        fs::create_dir(root.join(folder)).unwrap();
    }
    fs::write(root.join("secret"), "private").unwrap();
    let work = root.join("work");
    for (link, target) in [
        ("up", ".."),
        ("dangling", "../new"),
        ("loop", "loop"),
        ("file", "../secret"),
        ("extra", "../added"),
    ] {
        std::os::unix::fs::symlink(target, work.join(link)).unwrap();
    }
    let made = std::process::Command::new("mkfifo").arg(work.join("pipe")).status().unwrap();
    assert!(made.success());

    let files = LocalFs::new(work).unwrap();
    let files = files.with_root(root.join("added")).unwrap();
    tools_over(files.with_read_only_root(root.join("shown")).unwrap())
}

#[tokio::test]
async fn no_link_leads_outside_and_a_pipe_does_not_hang() {
    let root = tempdir().unwrap();
    let ctx = awkward_workspace(root.path());
    for path in [
        "up/secret",
        "dangling",
        "loop",
        "file",
        "missing/../up/secret",
        "extra/../secret",
        "pipe",
        "../shown/x",
    ] {
        for tool in ["read_file", "write_file"] {
            let output = use_tool(&ctx, tool, json!({"path": path, "content": "x"})).await;
            assert_eq!(output.outcome, ToolOutcome::Error, "{tool} {path}");
        }
    }
    assert!(!root.path().join("new").exists());
    assert_eq!(fs::read(root.path().join("secret")).unwrap(), b"private");
}

#[tokio::test]
async fn a_link_to_an_added_root_can_be_written_through() {
    let root = tempdir().unwrap();
    let ctx = awkward_workspace(root.path());
    use_tool(&ctx, "write_file", json!({"path": "extra/x", "content": "x"})).await;
    assert_eq!(fs::read(root.path().join("added/x")).unwrap(), b"x");
}

#[tokio::test]
async fn a_search_follows_only_links_to_files_in_the_roots_and_names_what_it_cannot_read() {
    let root = tempdir().unwrap();
    let ctx = awkward_workspace(root.path());
    fs::write(root.path().join("added/shared"), "privy").unwrap();
    std::os::unix::fs::symlink("../added/shared", root.path().join("work/linked")).unwrap();
    std::os::unix::fs::symlink("nowhere", root.path().join("work/broken")).unwrap();

    let text = use_tool(&ctx, "grep", json!({"pattern": "priv"})).await.text;
    assert!(text.starts_with("linked:1:privy\n[broken was not searched: "), "{text}");
    assert_eq!(text.lines().count(), 2, "{text}");
}
