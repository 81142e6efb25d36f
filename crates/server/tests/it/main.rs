//! The routes, nested in an application and called without a socket.

mod ag_ui;
mod commands;
mod events;
mod safety;
mod service;
