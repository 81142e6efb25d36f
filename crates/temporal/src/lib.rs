//! Runs sessions on a fleet of [Temporal](https://temporal.io) workers.
//!
//! A `Client` sends a [`Command`] to a session's workflow. Some `Worker` opens the session, logs the
//! command and does what the log says is owed. If that worker dies, another opens the log and goes
//! on. The workers must share a store that fences, such as `minidsh-session-postgres`.
//!
//! Temporal sees commands, and where a session came to rest. Replies and tool results are only in
//! the store. The client and the worker need the feature `sdk`.
//!
//! ```no_run
//! # #[cfg(feature = "sdk")]
//! # async fn serve(ctx: minidsh_context::Context) -> Result<(), Box<dyn std::error::Error>> {
//! use minidsh_agent_api::Agent;
//! use minidsh_temporal::{Client, Command, Worker};
//!
//! let client = Client::connect("temporal:7233").await?;
//!
//! // Anywhere:
//! client.send(&"order-7".parse()?, Command::prompt("Refund it").with_id("ticket-81")).await?;
//!
//! // On each worker, whose `ctx` has the store, a model and tools:
//! Worker::new(&client, move |id| Agent::open(ctx.child(), id)).run().await?;
//! # Ok(()) }
//! ```

mod command;
mod error;
mod receipt;

#[cfg(feature = "sdk")]
mod activity;
#[cfg(feature = "sdk")]
mod client;
#[cfg(feature = "sdk")]
mod wire;
#[cfg(feature = "sdk")]
mod worker;
#[cfg(feature = "sdk")]
mod workflow;

pub use command::Command;
pub use error::FleetError;
#[cfg(feature = "sdk")]
pub use {
    client::{Client, Ticket},
    wire::Rest,
    worker::Worker,
};
