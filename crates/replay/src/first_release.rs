//! What the first release wrote into a prompt. Its logs do not say, so it is kept here for good.

use minidsh_message::Release;
use minidsh_session_api::{BuiltIn, RequestHeader};

/// The name of that release's only built-in section, with which its command began every prompt.
const ROLE_SECTION: &str = "role";

pub(crate) const ROLE: &str = "You are a careful software engineer. Use the tools to look before you answer \
    or change anything, check your work, and say plainly what you did and what you could not do. \
    Keep answers short. Paths are relative to the workspace.";

/// What `header` says of minidsh's own parts, or would say if its release had marked them.
pub(crate) fn built_in_of(header: &RequestHeader) -> BuiltIn {
    let mut built_in = header.built_in.clone();
    if built_in.release == Release::FIRST && header.system.contains(ROLE) {
        built_in.sections.insert(ROLE_SECTION.into(), ROLE.into());
    }
    built_in
}
