//! What a session is told, whichever host runs it.

mod command;
mod error;
mod pause;

pub use command::Command;
pub use error::{HostError, Limit};

/// What a host does with each agent that it has open. Only those who write one need this.
pub mod provider {
    pub use crate::pause::Pause;
}
