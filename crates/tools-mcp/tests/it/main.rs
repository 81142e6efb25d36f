//! Stand-in servers, local and remote, reached through the real pipeline of tools.

#![cfg(unix)]

mod host;
mod local;
mod login;
mod options;
mod remote;
mod stand_in;
