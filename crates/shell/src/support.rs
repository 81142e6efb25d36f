//! What a system can enforce, and what is left out where it cannot.

use std::fmt;
use std::path::PathBuf;

/// What this system has to enforce a [`Sandbox`](crate::Sandbox) with.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Support {
    /// Whether the kernel's Landlock can confine writes.
    pub landlock: bool,
    /// Whether it can also refuse TCP, UDP and Unix sockets.
    pub landlock_network: bool,
    /// The program `bwrap`, or why it cannot be used.
    pub bubblewrap: Result<PathBuf, String>,
}

/// Something that a [`Sandbox`](crate::Sandbox) was asked for, and cannot do here. Commands run all
/// the same, with their writes confined.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gap {
    /// These protected paths can be written.
    Writable(Vec<PathBuf>),
    /// These hidden paths can be read and written.
    Readable(Vec<PathBuf>),
    /// The network is off for TCP, but not for every other kind of socket.
    Network,
    /// There are more paths to hide and protect than this limit, and the later ones are left out.
    TooManyPaths(usize),
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Gap::Writable(paths) => write!(f, "commands can write {}", some_of(paths)),
            Gap::Readable(paths) => write!(f, "commands can read {}", some_of(paths)),
            Gap::Network => f.write_str("commands can still use UDP or Unix sockets"),
            Gap::TooManyPaths(limit) => {
                write!(
                    f,
                    "only the first {limit} hidden and protected paths are kept from commands"
                )
            }
        }
    }
}

fn some_of(paths: &[PathBuf]) -> String {
    const NAMED: usize = 3;
    let named: Vec<_> = paths.iter().take(NAMED).map(|path| path.to_string_lossy()).collect();
    match paths.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
