//! Which release of minidsh made something.

use serde::{Deserialize, Serialize};

/// A release of minidsh, counted from 1.
///
/// minidsh's own prompt, tools and plugins improve from release to release. A log says which release
/// made it, so that a replay can tell those changes from the user's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Release(u32);

impl Release {
    /// The first release. Its logs have no mark.
    pub const FIRST: Release = Release(1);
    /// The second release.
    pub const SECOND: Release = Release(2);
    /// This release.
    pub const CURRENT: Release = Release::SECOND;
}

impl Default for Release {
    /// What has no mark is of the first release.
    fn default() -> Self {
        Release::FIRST
    }
}
