//! Writing JSON that is sure to be read back.

use serde_json::ser::Formatter;
use std::io::{self, Write};

/// Below the 128 levels that `serde_json` reads. It writes any depth, so one deep value from a model
/// or a tool would otherwise leave a log that never opens again.
const MAX_DEPTH: usize = 120;

/// Formats compact JSON, and refuses to nest deeper than [`MAX_DEPTH`].
#[derive(Default)]
pub(crate) struct DepthLimit {
    depth: usize,
}

impl DepthLimit {
    fn enter<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(io::Error::other(format!("it nests deeper than {MAX_DEPTH} levels")));
        }
        out.write_all(bracket)
    }

    fn leave<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(bracket)
    }
}

impl Formatter for DepthLimit {
    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.enter(out, b"[")
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.leave(out, b"]")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.enter(out, b"{")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.leave(out, b"}")
    }
}
