//! Hands a conversation from one agent to another, such as from a front desk to billing.
//!
//! A [`Team`] has [`Member`]s, each with a prompt and tools of its own, and perhaps a model. One of
//! them has the conversation at a time, beginning with the first. Unlike a subagent, the next member
//! sees all that was said, answers the user itself, and keeps the conversation in later turns.
//!
//! ```
//! use minidsh::prelude::*;
//! use minidsh_handoff::{Member, Team};
//! use minidsh_testkit::{ScriptedModel, call, json, say};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let refund = tool("refund", "Refunds the last order", async |()| Ok("Sent."));
//! let team = Team::new(Member::new("desk", "Greets, and finds out what is wanted"))
//!     .with(Member::new("billing", "Invoices and refunds").with_tool(refund));
//!
//! let model = ScriptedModel::new([call("hand_off", json!({"to": "billing"})), say("Billing here.")]);
//! let agent = Agent::builder().model(model).plugin(team.clone()).build().await?;
//! agent.run("I was charged twice.").await?;
//! assert_eq!(team.active(agent.session().as_ref()).await?.name(), "billing");
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! The agent's system prompt, followed by the active member's. The agent's tools, the active member's,
//! and `hand_off {to}`, whose description lists the other members. A call of another member's tool
//! does not run.
//!
//! # Limits
//!
//! Who has the conversation is read from the results in the log, so it outlasts a restart, follows a
//! rewind, and is checked by a replay. An agent has one team. Its subagents get no member's prompt or
//! tools. Members share the session's limits, prices and context window, and the guards.

mod active;
mod member;
mod team;
mod tool;

pub use member::Member;
pub use team::Team;

pub use minidsh_context as context;
pub use minidsh_session_api as session_api;
pub use minidsh_tools_api as tools_api;
