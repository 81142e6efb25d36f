//! The data of a conversation, in no provider's format. Sessions, models and tools all speak in
//! these types, and only an adapter turns them into what its provider expects.
//!
//! - A [`Message`] is one entry of a conversation. It has text, and [`Block`]s when it holds more
//!   than text, such as an image or the model's reasoning.
//! - A [`ToolSpec`] tells the model of a tool, and a [`ToolCall`] is the model's request to run it.
//! - A [`History`] is a list of messages. Its clones share their items, so a request can carry the
//!   whole conversation without copying it.
//! - [`escape`] makes what a model wrote safe to show to a person.
//!
//! ```
//! use minidsh_message::serde_json::json;
//! use minidsh_message::{History, Message, ToolCall};
//!
//! let mut history = History::new();
//! history.push(Message::user("What time is it?"));
//! let first_request = history.clone(); // copies no message
//!
//! let call = ToolCall::new("call_1", "get_time", json!({"tz": "UTC"}));
//! history.push(Message::assistant("").with_call(call));
//! history.push(Message::tool("call_1", "10:00"));
//!
//! assert_eq!(history[2].content, "10:00");
//! assert_eq!(first_request.len(), 1);
//! ```
//!
//! Nothing here checks that a conversation makes sense, such as that each call has a result. That
//! is the job of a session's log.

mod call;
mod content;
pub mod escape;
mod history;
pub mod json_size;
pub mod media;
mod message;
mod release;

pub use call::{ToolCall, ToolSpec};
pub use content::{Block, Content};
pub use history::History;
pub use message::{Message, Origin, Role};
pub use release::Release;

pub use serde;
pub use serde_json;
