use minidsh_fs::MemoryFs;
use minidsh_fs::context::Scope;
use minidsh_fs::fs_api::{FileSystem, FsContext};
use std::path::Path;

#[tokio::test]
async fn it_passes_the_suite() {
    minidsh_testkit::suites::file_system(MemoryFs::new()).await;
}

#[tokio::test]
async fn a_clone_sees_what_is_written_to_the_mounted_one() {
    let files = MemoryFs::default();
    let ctx = Scope::new();
    ctx.mount(files.clone()).unwrap();
    ctx.fs().unwrap().write(Path::new("a"), b"alpha").await.unwrap();
    assert_eq!(files.read(Path::new("/workspace/a")).await.unwrap(), b"alpha");
}

#[tokio::test]
async fn a_path_may_have_4096_bytes_and_no_more() {
    let files = MemoryFs::new();
    files.resolve(Path::new(&"a".repeat(4096))).await.unwrap();
    let error = files.resolve(Path::new(&"a".repeat(4097))).await.unwrap_err();
    assert_eq!(error.to_string(), "it is longer than 4096 bytes");
}

#[test]
#[should_panic = "cannot add a/b"]
fn a_file_cannot_be_added_below_another() {
    _ = MemoryFs::new().with_file("a", "").with_file("a/b", "");
}
