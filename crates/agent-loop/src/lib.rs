//! The agent loop: it asks the model, runs the tools that the model calls, and asks again.
//!
//! The loop keeps no progress in memory. [`next()`] is a pure function that says, from the log
//! alone, what is **owed**: the next piece of work that was asked for and has no recorded end.
//! [`LogLoop`] does that one thing, appends what happened, and asks `next` again. Recovery from a
//! crash, an approval that comes next week and a worker on another machine are therefore all the
//! same thing: open the log and go on.
//!
//! A **turn** is the work on one input. It is made of **steps**, each of them one reply of the
//! model and the tools that the reply calls.
//!
//! The loop needs a provider of sessions and one of models. It uses tools and a system prompt if
//! the context has them. Programs drive it through an [`Agent`](agent_api::Agent):
//!
//! ```
//! use minidsh_agent_loop::agent_api::Agent;
//! use minidsh_agent_loop::context::Scope;
//! use minidsh_agent_loop::llm_api::{AsAdapter, LlmContext};
//! use minidsh_agent_loop::session_api::SessionSpec;
//! use minidsh_agent_loop::{Action, LogLoop, next};
//! use minidsh_llm::{EchoModel, LlmRouter};
//! use minidsh_session::SessionLog;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(SessionLog)?;
//! ctx.mount(LlmRouter)?;
//! ctx.mount(LogLoop)?;
//! ctx.add_adapter("echo", AsAdapter::new(EchoModel::new()));
//!
//! let agent = Agent::open(ctx, SessionSpec::default()).await?;
//! assert_eq!(agent.run("Hello").await?.text(), "echo: Hello");
//!
//! let records = agent.session().records().await?;
//! let kinds: Vec<&str> = records.iter().map(|record| record.event.kind()).collect();
//! assert_eq!(kinds, [
//!     "session/start",
//!     "input/queued",
//!     "turn/start",
//!     "step/start",
//!     "user/message",
//!     "assistant/message",
//!     "step/end",
//!     "turn/end",
//! ]);
//! assert_eq!(next(&agent.session().state()), Action::Idle);
//! # Ok(()) }
//! ```
//!
//! # What the model sees because of it
//!
//! - When a turn goes on after a reply that was cut off: "Your last reply was cut off. Go on from
//!   where it stopped."
//! - For each call that a cancel leaves without a result: that it was not run, or that its outcome
//!   is unknown.
//!
//! # What it cannot do
//!
//! - Steps, tokens and cost are checked between steps, so the last step can go over a limit.
//! - A reply that was on its way at a crash is lost, and is asked for again.
//! - A reply with more than 1,024 tool calls counts as a failed request.
//! - It does not retry, shorten the conversation or ask for approval. Plugins do those.
//!
//! To read the source, begin with `next.rs` and then `driver.rs`.

mod batched_steps;
mod cancel;
mod driver;
mod next;
mod reply;
mod request;
mod spans;
#[cfg(test)]
mod tests;

pub use batched_steps::BatchedSteps;
pub use driver::LogLoop;
pub use next::{Action, next};

pub use minidsh_agent_api as agent_api;
pub use minidsh_context as context;
pub use minidsh_llm_api as llm_api;
pub use minidsh_session_api as session_api;
