//! Both file systems, through the trait.

#[cfg(unix)]
mod links;
mod local;
mod memory;

use std::io::{self, ErrorKind};

/// The kind of the error, if there is one.
fn failure<T>(result: io::Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}
