//! The error of reading a mode or a rule.

/// A mode or a rule that cannot be read. Its text says what is wrong with it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(pub(crate) String);
