//! The server, as an editor meets it.

mod editor;
mod protocol;
mod typescript;
