//! Tools for testing an agent, or a part of one, with no model and no network.
//!
//! Add this crate as a dev-dependency. It has four things:
//!
//! - **Scripts.** A [`ScriptedModel`] gives the replies that you wrote for it, in order. Each reply
//!   is a line made with [`say`], [`call`], [`calls`] or [`fail`].
//! - **Projections.** A projection is a view computed from a session's log. [`transcript`],
//!   [`messages`], [`events`] and [`requests`] are text that is the same on every run, so a
//!   snapshot of one needs no redactions.
//! - **Crash sweeps.** A [`Sweep`] crashes your agent at every write to its log, and checks that it
//!   recovers without repeating a side effect.
//! - **Conformance suites.** The [`suites`] check that a store, a file system, a model adapter or a
//!   scheduler of your own does what its trait requires.
//!
//! ```
//! use minidsh_testkit::minidsh::prelude::*;
//! use minidsh_testkit::{Map, ScriptedModel, call, json, say, transcript};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let get_time = tool("get_time", "The time", async |_: Map| Ok("10:00"));
//! let model = ScriptedModel::new([call("get_time", json!({"tz": "UTC"})), say("It is 10:00")]);
//! let agent = Agent::builder().model(model).tool(get_time).build().await?;
//! agent.run("What time is it?").await?;
//!
//! insta::assert_snapshot!(transcript(agent.session()), @r#"
//! user: What time is it?
//! assistant calls get_time {"tz":"UTC"}
//! tool: 10:00
//! assistant: It is 10:00
//! "#);
//! # Ok(()) }
//! ```
//!
//! This crate is built on the facade [`minidsh`], which it re-exports and of which it turns on no
//! feature. If you need only the projections, they are also in [`minidsh::session::snapshot`], which
//! needs no facade.
//!
//! A script tests what your agent does with a reply. It cannot tell you whether a real model would
//! give that reply.

mod clock;
mod lock;
mod projections;
mod script;
pub mod suites;
mod sweep;

pub use clock::FixedClock;
pub use minidsh::llm::{EchoModel, Scripted, ScriptedModel};
pub use projections::{check_history, events, messages, requests, transcript};
pub use script::{call, calls, fail, say};
pub use serde_json::json;
pub use sweep::Sweep;

pub use minidsh;
pub use serde_json;

/// Any JSON object. Use it as the argument of a tool that accepts whatever it is given.
pub type Map = serde_json::Map<String, serde_json::Value>;
