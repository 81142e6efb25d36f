//! A fresh folder for a trial.

use std::path::Path;
use std::{fs, io};

/// Makes `to` a copy of `from`, or else empty. What a killed run left there is removed first.
pub(crate) fn prepare(from: Option<&Path>, to: &Path) -> io::Result<()> {
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::create_dir_all(to)?;
    let Some(from) = from else { return Ok(()) };
    if to.canonicalize()?.starts_with(from.canonicalize()?) {
        return Err(io::Error::other("the results would lie in the workspace that is copied"));
    }
    copy_into(from, to)
}

fn copy_into(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        let kind = entry.file_type()?;
        if kind.is_dir() {
            fs::create_dir(&copy)?;
            copy_into(&entry.path(), &copy)?;
        } else if kind.is_symlink() {
            copy_link(&entry.path(), &copy)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), copy)?;
        } else {
            return Err(io::Error::other(format!("{} is no plain file", entry.path().display())));
        }
    }
    Ok(())
}

#[cfg(unix)]
fn copy_link(link: &Path, copy: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(fs::read_link(link)?, copy)
}

#[cfg(not(unix))]
fn copy_link(link: &Path, copy: &Path) -> io::Result<()> {
    fs::copy(link, copy).map(drop)
}
