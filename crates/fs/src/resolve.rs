//! The one name of a path.

use std::io;
use std::path::{Component, Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;
/// Linux's `PATH_MAX`.
const MAX_PATH_BYTES: usize = 4096;

/// Walks `path` from the resolved folder `from`. Unlike `canonicalize` it takes paths that do not
/// exist yet, and links to them. `link_target` says where a path points, if it is a link.
pub(crate) fn resolve(
    from: &Path,
    path: &Path,
    link_target: impl Fn(&Path) -> Option<PathBuf>,
) -> io::Result<PathBuf> {
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(io::Error::other(format!("it is longer than {MAX_PATH_BYTES} bytes")));
    }
    let mut resolved = from.to_owned();
    let mut remaining = path.to_owned();
    for _ in 0..=MAX_LINKS {
        match walk_to_link(&mut resolved, &remaining, &link_target) {
            Some(redirected) => remaining = redirected,
            None => return Ok(resolved),
        }
    }
    Err(io::Error::other("it leads through too many symbolic links"))
}

/// Moves `resolved` along `path`. At a link it stops in the link's folder, and returns the path
/// that remains from there: the link's target, and then the rest of `path`.
fn walk_to_link(
    resolved: &mut PathBuf,
    path: &Path,
    link_target: impl Fn(&Path) -> Option<PathBuf>,
) -> Option<PathBuf> {
    let mut components = path.components();
    while let Some(component) = components.next() {
        match component {
            Component::CurDir => {}
            // `resolved` holds no link, so its parent in name is its parent on the disk.
            Component::ParentDir => _ = resolved.pop(),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if let Some(target) = link_target(resolved) {
                    resolved.pop();
                    return Some(target.join(components.as_path()));
                }
            }
        }
    }
    None
}

pub(crate) fn outside_the_roots() -> io::Error {
    io::Error::new(
        io::ErrorKind::PermissionDenied,
        "it is outside the workspace and the roots that the user added",
    )
}
