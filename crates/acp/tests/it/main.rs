//! The server, as an editor meets it on the wire.

mod cancelling;
mod editor;
mod permissions;
mod prompts;
mod script;
mod sessions;
mod typescript;
mod updates;
