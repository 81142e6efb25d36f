//! What a log says of minidsh's own parts.

use minidsh_message::Release;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What minidsh itself put into a request. The default is what the first release's logs imply.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BuiltIn {
    /// The release that made the request.
    pub release: Release,
    /// The text of each built-in section of the system prompt, by the section's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sections: BTreeMap<String, String>,
}

impl BuiltIn {
    /// The mark of this release, with the text of its sections.
    pub fn current(sections: BTreeMap<String, String>) -> Self {
        BuiltIn { release: Release::CURRENT, sections }
    }
}
