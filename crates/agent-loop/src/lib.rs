//! The agent loop: [`next`] says from the log alone what is owed, and a small driver does it.
//!
//! Crash recovery, an approval that comes next week and a worker on another machine are therefore
//! all the same thing: open the log and go on.
//!
//! ```
//! use minidsh_agent_loop::{Action, next};
//! use minidsh_session_api::*;
//!
//! let mut state = State::default();
//! state.apply(&Record::new(1, 0, SessionStart::new(FORMAT, "s", "uid")))?;
//! assert_eq!(next(&state), Action::Idle);
//!
//! state.apply(&Record::new(2, 0, InputQueued::new("i", "Hello", Delivery::NextTurn)))?;
//! assert_eq!(next(&state), Action::Record(vec![TurnStart::new().into()]));
//! # Ok::<(), SessionError>(())
//! ```

mod driver;
mod next;
mod request;

pub use driver::LogLoop;
pub use next::{Action, next};
