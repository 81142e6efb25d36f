//! What minidsh's crates say to each other: messages, tool calls and histories, in no provider's
//! format.
//!
//! ```
//! use minidsh_message::{History, Message};
//!
//! let mut history = History::from_iter([Message::user("What time is it?")]);
//! let snapshot = history.clone(); // constant time
//! history.push(Message::assistant("10:00"));
//!
//! assert_eq!((snapshot.len(), history.len()), (1, 2));
//! ```

mod call;
mod content;
pub mod escape;
mod history;
mod message;

pub use call::{ToolCall, ToolSpec};
pub use content::{Block, Content};
pub use history::History;
pub use message::{Message, Origin, Role};
