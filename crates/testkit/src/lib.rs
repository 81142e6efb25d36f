//! For testing agents: terse scripts, projections made for `insta`, a crash [`Sweep`] of your own
//! agent, and [`suites`] with which another crate proves that it fits a seam.
//!
//! ```
//! use minidsh::prelude::*;
//! use minidsh_testkit::{ScriptedModel, call, json, say, transcript};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let get_time = tool("get_time", "The time", async |_: minidsh_testkit::Map| Ok("10:00"));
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

mod clock;
mod disk;
mod projections;
mod script;
mod story;
pub mod suites;
mod sweep;
mod world;

pub use clock::FixedClock;
pub use minidsh::llm::{EchoModel, Scripted, ScriptedModel};
pub use projections::{check_history, events, messages, requests, transcript};
pub use script::{call, calls, fail, say};
pub use serde_json::json;
pub use sweep::Sweep;

/// Any arguments, for a tool that does not care.
pub type Map = serde_json::Map<String, serde_json::Value>;

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
