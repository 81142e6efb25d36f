//! Runs sessions on a fleet of [Temporal](https://temporal.io) workers, so that work goes on when a
//! machine dies.
//!
//! A session's log is its only state, so any process that can open the log can go on with it. This
//! crate uses Temporal to choose that process.
//!
//! - A [`Command`] is something that a session is told from outside, such as a prompt or an approval.
//! - A `Client` sends commands. Temporal keeps each until a worker has logged it.
//! - A `Worker` opens the session, logs the commands, and does what the log says is still to do. If
//!   it dies, another worker opens the log and goes on.
//! - A `TemporalHost` gives a service the [`Host`](minidsh_host::Host) of such a fleet.
//! - A session is *at rest* when its turn has ended or waits for something outside, such as an
//!   approval. No worker holds it then, and its deadline is one of Temporal's timers.
//!
//! The workers must share a store that *fences*: once a second writer has opened a session, the
//! first can append no more. `minidsh-session-postgres` is such a store.
//!
//! ```no_run
//! # #[cfg(feature = "sdk")] mod example {
//! use minidsh_temporal::agent_api::Agent;
//! use minidsh_temporal::context::Context;
//! use minidsh_temporal::session_api::EndReason;
//! use minidsh_temporal::{Client, Command, Rest, Worker};
//! use std::error::Error;
//!
//! /// Runs on each worker. `ctx` has the shared store, a model and tools.
//! async fn serve(ctx: Context) -> Result<(), Box<dyn Error>> {
//!     let client = Client::connect("temporal:7233").await?;
//!     let worker = Worker::new(&client, move |id| Agent::open(ctx.child(), id));
//!     worker.run().await?;
//!     Ok(())
//! }
//!
//! /// Runs anywhere.
//! async fn ask_for_a_refund() -> Result<(), Box<dyn Error>> {
//!     let client = Client::connect("temporal:7233").await?;
//!     let session = "order-7".parse()?;
//!     let command = Command::prompt("Refund it").with_id("ticket-81");
//!
//!     let ticket = client.send(&session, command).await?;
//!     assert_eq!(ticket.wait().await?, Rest::Ended(EndReason::Done));
//!     Ok(())
//! }
//! # }
//! ```
//!
//! [`Command::deliver`] has an example that needs no server.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `sdk` | `Client`, `Ticket`, `Rest`, `Worker` and `TemporalHost`, with Temporal's SDK, which takes minutes to build |
//!
//! It is off by default. Without it there is only [`Command`], which you can carry over a queue of
//! your own.
//!
//! # What the model and Temporal see
//!
//! The model sees prompts and the reasons for denials just as it does in one process. Temporal sees
//! the commands, where a session came to rest, and the errors of failed attempts. Replies and tool
//! results are only in the store, so read the answer from there.
//!
//! # What it cannot do
//!
//! - Only the log moves between workers. Files must be on a disk that they share, and processes
//!   that a tool left running end when the session rests or moves.
//! - If a worker dies during a call that may run only once, no one knows whether the call took
//!   effect. It is not repeated, and the model is told so.
//! - It does not check who sends a command. Whoever can signal a workflow can approve its calls.

mod command;
mod error;

#[cfg(feature = "sdk")]
mod activity;
#[cfg(feature = "sdk")]
mod client;
#[cfg(feature = "sdk")]
mod host;
#[cfg(feature = "sdk")]
mod timer;
#[cfg(feature = "sdk")]
mod worker;
#[cfg(feature = "sdk")]
mod workflow;

// These need nothing of the SDK, so they are tested without it.
#[cfg(any(feature = "sdk", test))]
mod rest;
#[cfg(any(feature = "sdk", test))]
mod wire;

pub use command::Command;
pub use error::FleetError;

#[cfg(feature = "sdk")]
pub use client::{Client, Ticket};
#[cfg(feature = "sdk")]
pub use host::TemporalHost;
#[cfg(feature = "sdk")]
pub use rest::Rest;
#[cfg(feature = "sdk")]
pub use worker::Worker;

pub use minidsh_agent_api as agent_api;
pub use minidsh_context as context;
pub use minidsh_host;
pub use minidsh_message as message;
pub use minidsh_session_api as session_api;
