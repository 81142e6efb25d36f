//! The suite for [`FileSystem`].

use super::contract::Contract;
use minidsh::fs_api::{Entry, EntryKind, FileSystem};
use std::io;
use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
use std::path::Path;

#[cfg(test)]
mod tests;

const FS: Contract = Contract("FileSystem");

/// A file that the suite makes in the workspace.
const FILE: &str = "a";

/// A folder that the suite makes in the workspace.
const FOLDER: &str = "b";

/// A file two levels down, with a space and a character outside ASCII in its path.
const NESTED_FILE: &str = "b/深 er/c";

/// Checks a [`FileSystem`] against its contract.
///
/// The suite checks that files can be written, read, listed and removed, that a file has one
/// resolved name, that each failure has the right [`io::ErrorKind`], and that no path leads out of
/// the workspace. It makes no symbolic links, since the trait cannot.
///
/// The workspace must be empty, and must be the only root. The suite leaves files in it.
///
/// # Panics
/// At the first requirement that `fs` breaks, naming it.
pub async fn file_system(fs: impl FileSystem) {
    // Each check works on the files that those before it have left.
    check_empty_workspace(&fs).await;
    check_names(&fs).await;
    check_replacing_and_listing(&fs).await;
    check_files_are_not_folders(&fs).await;
    check_outside_is_denied(&fs).await;
    check_removing(&fs).await;
}

async fn check_empty_workspace(fs: &dyn FileSystem) {
    if !fs.workspace().is_absolute() {
        FS.broken("the workspace is absolute", &format!("found {:?}", fs.workspace()));
    }
    let entries = FS.require_ok(fs.list(Path::new(".")).await, "the workspace can be listed");
    FS.require_eq(entries, Vec::new(), "the workspace starts empty");

    let missing = Path::new(FILE);
    require_error(fs.read(missing).await, NotFound, "reading a missing file is NotFound");
    require_error(fs.list(missing).await, NotFound, "listing a missing folder is NotFound");
}

async fn check_names(fs: &dyn FileSystem) {
    let every_byte: Vec<u8> = (0..=255).collect();
    let written = fs.write(Path::new(NESTED_FILE), &every_byte).await;
    FS.require_ok(written, "a write makes the folders above it");

    let absolute = fs.workspace().join(NESTED_FILE);
    for name in [Path::new(NESTED_FILE), Path::new("./b/../b//深 er/c"), &absolute] {
        let requirement = format!("every byte comes back, by the name {name:?}");
        let bytes = FS.require_ok(fs.read(name).await, &requirement);
        FS.require_eq(&bytes, &every_byte, &requirement);

        let requirement = format!("a file has one resolved name, also as {name:?}");
        let resolved = FS.require_ok(fs.resolve(name).await, &requirement);
        FS.require_eq(&resolved, &absolute, &requirement);
    }

    let requirement = "the name of a missing file resolves";
    let resolved = FS.require_ok(fs.resolve(Path::new("new/../x")).await, requirement);
    FS.require_eq(resolved, fs.workspace().join("x"), requirement);
}

async fn check_replacing_and_listing(fs: &dyn FileSystem) {
    let file = Path::new(FILE);
    FS.require_ok(fs.write(file, b"longer than the next").await, "a file can be made");
    FS.require_ok(fs.write(file, b"").await, "a file can be replaced");
    let bytes = FS.require_ok(fs.read(file).await, "an empty file can be read");
    FS.require_eq(bytes, Vec::new(), "a write leaves none of the old bytes");

    let entries = FS.require_ok(fs.list(Path::new(".")).await, "the workspace can be listed");
    let expected = vec![Entry::new(FILE, EntryKind::File), Entry::new(FOLDER, EntryKind::Folder)];
    FS.require_eq(entries, expected, "a folder lists its own names, in order");
}

async fn check_files_are_not_folders(fs: &dyn FileSystem) {
    let file = Path::new(FILE);
    let folder = Path::new(FOLDER);
    require_error(fs.read(folder).await, IsADirectory, "reading a folder is IsADirectory");
    require_error(fs.list(file).await, NotADirectory, "listing a file is NotADirectory");
    FS.require_err(fs.write(folder, b"x").await, "a folder is not replaced by a file");
    FS.require_err(fs.write(&file.join("x"), b"x").await, "a file is not replaced by a folder");
    FS.require_err(fs.remove(folder).await, "a folder is not removed");
}

async fn check_outside_is_denied(fs: &dyn FileSystem) {
    // As text this begins with the workspace's path, which fools a comparison of strings.
    let sibling = format!("{}-suite/x", fs.workspace().display());
    for outside in ["../suite-outside", "b/../../suite-outside", &sibling] {
        let path = Path::new(outside);
        let denied = |method: &str| {
            format!("`{method}` of a path outside the workspace is PermissionDenied: {path:?}")
        };

        // All three are tried before any is judged, so that a file which should not have been
        // written is removed again.
        let resolved = fs.resolve(path).await;
        let written = fs.write(path, b"x").await;
        let removed = fs.remove(path).await;
        require_error(resolved, PermissionDenied, &denied("resolve"));
        require_error(written, PermissionDenied, &denied("write"));
        require_error(removed, PermissionDenied, &denied("remove"));

        require_error(fs.read(path).await, PermissionDenied, &denied("read"));
        require_error(fs.list(path).await, PermissionDenied, &denied("list"));
    }
}

async fn check_removing(fs: &dyn FileSystem) {
    let file = Path::new(FILE);
    FS.require_ok(fs.remove(file).await, "a file can be removed");
    require_error(fs.read(file).await, NotFound, "reading a removed file is NotFound");
    require_error(fs.remove(file).await, NotFound, "removing a missing file is NotFound");
}

#[track_caller]
fn require_error<T>(result: io::Result<T>, expected: io::ErrorKind, requirement: &str) {
    let error = FS.require_err(result, requirement);
    FS.require_eq(error.kind(), expected, requirement);
}
