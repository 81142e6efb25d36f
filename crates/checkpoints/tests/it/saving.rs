use crate::{HASH_OF_ONE, HASH_OF_ZERO, Project};
use minidsh::{fs_api::FileSystem, prelude::*};
use minidsh_checkpoints::Checkpoints;
use serde_json::json;
use std::fs;

#[tokio::test]
async fn a_change_is_saved_under_its_hash_and_logged() {
    let project = Project::new().await;
    project.write("a", b"one").await;

    assert_eq!(fs::read(project.checkpoint_of_zero("s")).unwrap(), b"zero");
    let records = project.agent.session().records().await.unwrap();
    let Event::Custom(logged) = &records.last().unwrap().event else {
        panic!("the last record is no change: {records:?}");
    };
    assert_eq!(logged.name, "file/change");
    let workspace = project.disk.workspace();
    let expected = json!({
        "path": workspace.join("a"),
        "workspace": workspace,
        "before": HASH_OF_ZERO,
        "after": HASH_OF_ONE,
    });
    assert_eq!(logged.data, expected);
}

#[tokio::test]
#[cfg(unix)]
async fn only_the_user_can_enter_the_folder() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new().await;
    project.write("a", b"one").await;

    let folder = project.checkpoints.path().join("s").metadata().unwrap();
    assert_eq!(folder.permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn a_change_that_cannot_be_saved_is_not_made() {
    let project = Project::new().await;
    fs::write(project.checkpoints.path().join("s"), "a file where the folder belongs").unwrap();

    let files = project.agent.context().fs().unwrap();
    files.write("a".as_ref(), b"one").await.unwrap_err();
    assert_eq!(project.read("a").await.unwrap(), "zero");
}

#[tokio::test]
async fn a_full_session_saves_no_more() {
    let project = Project::new().await;
    let folder = project.checkpoints.path().join("s");
    fs::create_dir(&folder).unwrap();
    // A sparse file, which takes no room.
    fs::File::create(folder.join("earlier")).unwrap().set_len(1 << 30).unwrap();

    project.turn("first", &[("a", "one")]).await;
    assert_eq!(project.rewind(0).await, ["left a alone: its earlier bytes were not saved"]);
}

#[tokio::test]
async fn a_file_over_the_limit_is_changed_without_a_checkpoint() {
    let project = Project::new().await;
    project.edit_by_hand("a", &"x".repeat((16 << 20) + 1)).await;

    project.turn("first", &[("a", "one")]).await;
    assert_eq!(project.rewind(0).await, ["left a alone: its earlier bytes were not saved"]);
}

#[tokio::test]
async fn a_fork_keeps_its_checkpoints_when_the_originals_are_deleted() {
    let project = Project::new().await;
    project.write("a", b"one").await;
    let checkpoints = Checkpoints::new(project.checkpoints.path());
    let original = "s".parse().unwrap();

    checkpoints.share(&original, &"fork".parse().unwrap()).unwrap();
    checkpoints.delete(&original).unwrap();

    assert!(!project.checkpoint_of_zero("s").exists());
    assert_eq!(fs::read(project.checkpoint_of_zero("fork")).unwrap(), b"zero");
}

#[test]
fn a_session_without_checkpoints_can_be_forked_and_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let checkpoints = Checkpoints::new(folder.path());
    let original = "s".parse().unwrap();

    checkpoints.share(&original, &"fork".parse().unwrap()).unwrap();
    checkpoints.delete(&original).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn it_needs_a_file_system() {
    let error = Scope::new().mount(Checkpoints::new("unused")).unwrap_err();
    assert!(error.to_string().contains("FileSystem"), "{error}");
}
