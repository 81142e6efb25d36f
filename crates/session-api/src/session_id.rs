//! The name of a session.

use crate::SessionError;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

const MAX_LENGTH: usize = 128;

/// A session's name. It is never a path and never looks like a flag, so a store can use it as the
/// name of a file.
///
/// It is made by parsing 1 to 128 ASCII letters, digits, `_`, `-` and `.`, of which the first is a
/// letter or a digit. Other text fails with [`SessionError::InvalidId`].
///
/// ```
/// use minidsh_session_api::SessionId;
///
/// assert!("order-17".parse::<SessionId>().is_ok());
/// assert!("../order-17".parse::<SessionId>().is_err());
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SessionId(Arc<str>);

impl SessionId {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SessionId {
    type Err = SessionError;

    fn from_str(id: &str) -> Result<Self, SessionError> {
        let starts_well = id.starts_with(|c: char| c.is_ascii_alphanumeric());
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
        if id.len() > MAX_LENGTH || !starts_well || !id.chars().all(is_allowed) {
            return Err(SessionError::InvalidId(id.into()));
        }
        Ok(SessionId(id.into()))
    }
}

impl Serialize for SessionId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for SessionId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_never_a_path_or_a_flag() {
        let too_long = "x".repeat(129);
        for text in ["", "..", "../x", "a/b", "a\\b", "-x", ".x", "a b", "a\0", "aé", &too_long] {
            let parsed = text.parse::<SessionId>();
            assert!(matches!(parsed, Err(SessionError::InvalidId(_))), "{text:?}: {parsed:?}");
        }
    }

    #[test]
    fn a_valid_id_is_kept_as_it_is() {
        let longest = "x".repeat(128);
        for text in ["s", "7", "Order_17-b.2", &longest] {
            assert_eq!(text.parse::<SessionId>().unwrap().as_str(), text);
        }
    }

    #[test]
    fn an_id_can_be_aligned_in_a_table() {
        assert_eq!(format!("{:4}|", "s".parse::<SessionId>().unwrap()), "s   |");
    }
}
