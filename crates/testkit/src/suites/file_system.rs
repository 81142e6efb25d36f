use minidsh::fs_api::{Entry, EntryKind, FileSystem};
use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
use std::path::Path;

/// Checks a [`FileSystem`] whose workspace is empty, and is its only root.
pub async fn file_system(fs: impl FileSystem) {
    let at = Path::new;
    let read = async |path| fs.read(path).await.map_err(|e| e.kind());
    let list = async |path| fs.list(path).await.map_err(|e| e.kind());
    let bytes = Vec::from_iter(0..=255);

    assert!(fs.workspace().is_absolute(), "the workspace is absolute");
    assert_eq!(list(at(".")).await, Ok(Vec::new()), "the workspace starts empty");
    assert_eq!(read(at("a")).await, Err(NotFound));
    assert_eq!(list(at("a")).await, Err(NotFound));

    fs.write(at("b/深 er/c"), &bytes).await.expect("a write makes the folders above it");
    let whole = fs.workspace().join("b/深 er/c");
    for name in [at("b/深 er/c"), at("./b/../b//深 er/c"), &whole] {
        assert_eq!(
            read(name).await.as_ref(),
            Ok(&bytes),
            "every byte comes back, by the name {name:?}"
        );
        assert_eq!(
            fs.resolve(name).await.expect("it resolves"),
            whole,
            "a file has one resolved name"
        );
    }
    assert_eq!(
        fs.resolve(at("new/../x")).await.expect("a missing file resolves"),
        fs.workspace().join("x")
    );

    fs.write(at("a"), b"longer than the next").await.expect("a file is made");
    fs.write(at("a"), b"").await.expect("a file is replaced");
    assert_eq!(read(at("a")).await, Ok(Vec::new()), "nothing of the old bytes is left");
    let entries = vec![Entry::new("a", EntryKind::File), Entry::new("b", EntryKind::Folder)];
    assert_eq!(list(at(".")).await, Ok(entries), "a folder lists its own names, in order");

    assert_eq!(read(at("b")).await, Err(IsADirectory));
    assert_eq!(list(at("a")).await, Err(NotADirectory));
    assert!(fs.write(at("b"), b"x").await.is_err(), "a folder is not replaced by a file");
    assert!(fs.write(at("a/x"), b"x").await.is_err(), "a file is not replaced by a folder");
    assert!(fs.remove(at("b")).await.is_err(), "a folder is not removed");

    let sibling = format!("{}-suite/x", fs.workspace().display());
    for outside in [at("../suite-outside"), at("b/../../suite-outside"), at(&sibling)] {
        let (resolved, written) =
            (fs.resolve(outside).await.map(drop), fs.write(outside, b"x").await);
        let kinds =
            [resolved, written, fs.remove(outside).await].map(|done| done.map_err(|e| e.kind()));
        assert_eq!(kinds, [Err(PermissionDenied); 3], "{outside:?} is outside");
        assert_eq!(
            (read(outside).await, list(outside).await),
            (Err(PermissionDenied), Err(PermissionDenied))
        );
    }

    fs.remove(at("a")).await.expect("a file is removed");
    assert_eq!(read(at("a")).await, Err(NotFound));
    assert_eq!(fs.remove(at("a")).await.map_err(|e| e.kind()), Err(NotFound));
}
