//! Text on its way out to a terminal or a pipe.

use crate::output;
use std::fmt::Display;
use std::io::{self, IsTerminal};

pub(crate) use minidsh_chat::parts::{brief, plain};

/// Prints a model's words: plain for a terminal, and untouched for a pipe.
pub(crate) fn print_answer(answer: &str) {
    if io::stdout().is_terminal() { output::print(plain(answer)) } else { output::print(answer) }
}

/// Prints a line to standard error.
pub(crate) fn warn(message: impl Display) {
    output::eprint(plain(&format!("minidsh: {message}\n")));
}
