//! The one name of a path.

use std::io;
use std::path::{Component, Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;
/// Linux's `PATH_MAX`.
const MAX_PATH_BYTES: usize = 4096;

/// Walks `path` from the resolved folder `from`. Unlike `canonicalize` it takes paths that do not
/// exist yet, and links to them.
pub(crate) fn resolve(
    from: &Path,
    path: &Path,
    link: impl Fn(&Path) -> Option<PathBuf>,
) -> io::Result<PathBuf> {
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(io::Error::other(format!("it is longer than {MAX_PATH_BYTES} bytes")));
    }
    let (mut at, mut rest, mut links) = (from.to_owned(), path.to_owned(), 0);
    'again: loop {
        let mut components = rest.components();
        while let Some(component) = components.next() {
            match component {
                Component::CurDir => continue,
                Component::ParentDir => _ = at.pop(),
                other => at.push(other),
            }
            if matches!(component, Component::Normal(_))
                && let Some(target) = link(&at)
            {
                links += 1;
                if links > MAX_LINKS {
                    return Err(io::Error::other("it leads through too many symbolic links"));
                }
                at.pop();
                rest = target.join(components.as_path());
                continue 'again;
            }
        }
        return Ok(at);
    }
}

pub(crate) fn outside() -> io::Error {
    io::Error::new(
        io::ErrorKind::PermissionDenied,
        "it is outside the workspace and the roots that the user added",
    )
}
