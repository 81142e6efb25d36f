use crate::failure;
use minidsh_fs::LocalFs;
use minidsh_fs::context::Scope;
use minidsh_fs::fs_api::{FileSystem, FsContext, MAX_FILE_BYTES};
use std::{fs, io::ErrorKind, path::Path};
use tempfile::tempdir;

#[tokio::test]
async fn it_passes_the_suite() {
    let folder = tempdir().unwrap();
    minidsh_testkit::suites::file_system(LocalFs::new(folder.path()).unwrap()).await;
}

#[test]
fn mounting_it_provides_it() {
    let folder = tempdir().unwrap();
    let ctx = Scope::new();
    ctx.mount(LocalFs::new(folder.path()).unwrap()).unwrap();
    assert_eq!(ctx.fs().unwrap().workspace(), folder.path().canonicalize().unwrap());
}

#[test]
fn a_workspace_that_is_no_folder_is_named() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    for name in ["missing", "file"] {
        let path = folder.path().join(name);
        let error = LocalFs::new(&path).unwrap_err().to_string();
        let beginning = format!("cannot use the folder {}: ", path.display());
        assert!(error.starts_with(&beginning), "{error}");
    }
}

#[tokio::test]
async fn a_read_only_root_may_come_later_and_is_never_changed() {
    let workspace = tempdir().unwrap();
    let other = tempdir().unwrap();
    let root = other.path().join("later");
    let file = root.join("a");
    let files = LocalFs::new(workspace.path()).unwrap().with_read_only_root(&root).unwrap();
    assert_eq!(failure(files.read(&file).await), Some(ErrorKind::NotFound));

    fs::create_dir(&root).unwrap();
    fs::write(&file, "kept").unwrap();
    assert_eq!(failure(files.write(&file, b"x").await), Some(ErrorKind::PermissionDenied));
    assert_eq!(failure(files.remove(&file).await), Some(ErrorKind::PermissionDenied));
    assert_eq!(files.read(&file).await.unwrap(), b"kept");
}

#[tokio::test]
async fn where_roots_overlap_the_writable_one_wins() {
    let folder = tempdir().unwrap();
    let files = LocalFs::new(folder.path()).unwrap();
    let files = files.with_read_only_root(folder.path().join("inner")).unwrap();
    files.write(Path::new("inner/a"), b"x").await.unwrap();
}

#[tokio::test]
async fn a_large_file_is_read_whole_and_a_huge_one_is_refused() {
    let folder = tempdir().unwrap();
    let files = LocalFs::new(folder.path()).unwrap();
    let large = vec![7; 1 << 20];
    fs::write(folder.path().join("large"), &large).unwrap();
    assert!(files.read(Path::new("large")).await.unwrap() == large, "the bytes differ");

    // It is all a hole, so it takes no room.
    let huge = fs::File::create(folder.path().join("huge")).unwrap();
    huge.set_len(MAX_FILE_BYTES as u64 + 1).unwrap();
    let error = files.read(Path::new("huge")).await.unwrap_err();
    assert_eq!(error.to_string(), "it is larger than 256 MiB");
}

#[tokio::test]
async fn a_read_only_file_is_not_replaced() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a");
    fs::write(&path, "kept").unwrap();
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();

    let error = LocalFs::new(folder.path()).unwrap().write(&path, b"x").await.unwrap_err();
    assert_eq!(error.to_string(), "it is read-only");
    assert_eq!(fs::read(&path).unwrap(), b"kept");
}

#[cfg(unix)]
#[tokio::test]
async fn a_replaced_file_keeps_its_mode_and_nothing_is_left_beside_it() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempdir().unwrap();
    let script = folder.path().join("run.sh");
    fs::write(&script, "old").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o750)).unwrap();

    LocalFs::new(folder.path()).unwrap().write(&script, b"new").await.unwrap();
    assert_eq!(fs::read(&script).unwrap(), b"new");
    assert_eq!(fs::metadata(&script).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[tokio::test]
async fn what_a_killed_write_left_is_removed_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let names = [".minidsh-00000000000000aa", ".minidsh-00000000000000bb", ".minidsh-notes"];
    let [_, in_use, _] = names.map(|name| std::fs::File::create(folder.path().join(name)).unwrap());
    in_use.lock().unwrap();

    LocalFs::new(folder.path()).unwrap().clean_up_write(Path::new("f")).await.unwrap();

    assert_eq!(names.map(|name| folder.path().join(name).exists()), [false, true, true]);
}
