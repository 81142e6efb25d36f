//! The command, driven from outside against a stand-in provider on loopback.
#![cfg(unix)]

mod chat;
mod config;
mod desk;
mod mcp;
mod models;
#[cfg(target_os = "linux")]
mod released_home;
mod run;
#[cfg(target_os = "linux")]
mod sandbox;
mod scripts;
mod sessions;
mod stopping;
