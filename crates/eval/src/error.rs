//! Why there are no results.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

/// Why an eval could not be run. What goes wrong in one trial is none of these, but that trial's status.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// A case or the file of cases is wrong. For a file, the text names the line.
    #[error("{0}")]
    Cases(String),
    /// A file or folder cannot be read or written.
    #[error("cannot use {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// Which.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
}

impl EvalError {
    /// For `map_err`.
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> EvalError {
        move |cause| EvalError::Io { path: path.to_owned(), cause }
    }
}

/// As [`Display`](fmt::Display), since this is what `unwrap` and a `?` in `main` print.
impl fmt::Debug for EvalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
