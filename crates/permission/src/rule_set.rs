//! What [`Permissions`](crate::Permissions) is made of.

use crate::mode::Mode;
use crate::rule::Rule;
use std::path::PathBuf;

#[derive(Debug, Clone, Default)]
pub(crate) struct RuleSet {
    pub(crate) mode: Mode,
    pub(crate) allow: Vec<Rule>,
    pub(crate) deny: Vec<Rule>,
    /// Absolute paths, and names that count in any folder.
    pub(crate) protected: Vec<PathBuf>,
}
