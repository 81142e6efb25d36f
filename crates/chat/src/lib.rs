//! A terminal chat for any minidsh agent.
//!
//! ```no_run
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), minidsh::BoxError> {
//! let agent = minidsh::Agent::builder().model(minidsh::llm::EchoModel::new()).build().await?;
//! minidsh_chat::chat(agent).await?;
//! # Ok(()) }
//! ```
//!
//! The chat streams replies as Markdown, shows tool calls, asks for approvals and answers, and lets
//! the user steer a turn. It stays in the terminal's normal scrollback. [`Chat`] has its options.
//!
//! It knows no tool and no plugin by name. A tool [describes](minidsh_tools_api::Tool::describe) its
//! own calls, and a plugin adds its own [commands, controls and status](agent_api::front_end).
//!
//! # What the model sees
//!
//! What the user types. An image or a PDF whose path is in a message goes with it. The output of a
//! `!command` goes with the next message.
//!
//! # Limits
//!
//! - Standard input and output must be a terminal, and nothing else may print to it meanwhile. Use
//!   [`Notes`] for that.
//! - It catches SIGINT, SIGTERM and SIGHUP, and they stay caught for the rest of the process.
//! - The runtime needs its time and IO drivers, as `#[tokio::main]` gives them.

mod activity;
mod approval;
mod asking;
mod attachments;
mod built_in_commands;
mod chat;
mod conversation;
mod input;
mod markdown;
mod menu;
mod question;
mod row;
mod screen;
mod shell_line;
mod status;
mod terminal;
mod text;
mod transcript;

pub use chat::{Chat, Ended, Notes, chat};
pub use menu::choose;

pub use minidsh_agent_api as agent_api;

/// What the `minidsh` command shares with the chat, to show a run that has no input box. It is no
/// part of the API, and may change in any release.
#[doc(hidden)]
pub mod parts {
    pub use crate::activity::{Activity, Detail, watch};
    pub use crate::approval::{Grants, describe as describe_approval};
    pub use crate::attachments::{media_block, read_file};
    pub use crate::question::{choices, interpret, open_in as open_questions};
    pub use crate::row::{Paint, Row, style};
    pub use crate::screen::Screen;
    pub use crate::status::{cause_of_stop, usage};
    pub use crate::text::{brief, plain};
    pub use crate::transcript::{Printed, Transcript};
}
