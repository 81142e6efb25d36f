//! What a folder lists.

use std::ffi::OsString;

/// What a name in a folder stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, which was not followed.
    Link,
    /// A pipe, a socket or a device.
    Other,
}

/// One name in a folder. Entries are ordered by name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Entry {
    /// The name alone.
    pub name: OsString,
    /// What it stands for.
    pub kind: EntryKind,
}

impl Entry {
    /// Puts an entry together.
    pub fn new(name: impl Into<OsString>, kind: EntryKind) -> Self {
        Entry { name: name.into(), kind }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_ordered_by_name_whatever_their_kind() {
        assert!(Entry::new("a", EntryKind::Link) < Entry::new("b", EntryKind::File));
        assert!(Entry::new("a", EntryKind::File) < Entry::new("b", EntryKind::Link));
    }
}
