//! A local server's output, cut off at a message that would fill the memory once it is parsed.

use minidsh_message::json_size::{Counter, MAX_VALUES};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, ReadBuf};

/// Reads lines of JSON, and fails at one with too many values.
pub(crate) struct BoundedLines<R> {
    reader: R,
    current_line: Counter,
}

impl<R> BoundedLines<R> {
    pub(crate) fn new(reader: R) -> Self {
        BoundedLines { reader, current_line: Counter::default() }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for BoundedLines<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let old_length = buffer.filled().len();
        ready!(Pin::new(&mut self.reader).poll_read(cx, buffer))?;
        for piece in buffer.filled()[old_length..].split_inclusive(|byte| *byte == b'\n') {
            if !self.current_line.add(piece) {
                // A read that fails must give no bytes.
                buffer.set_filled(old_length);
                let why = format!("a message has more than {MAX_VALUES} JSON values");
                return Poll::Ready(Err(io::Error::other(why)));
            }
            if piece.ends_with(b"\n") {
                self.current_line = Counter::default();
            }
        }
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::io::AsyncReadExt;

    async fn read(text: &str) -> io::Result<usize> {
        BoundedLines::new(text.as_bytes()).read_to_end(&mut Vec::new()).await
    }

    #[tokio::test]
    async fn the_limit_is_for_each_line() {
        let half = "0,".repeat(MAX_VALUES / 2);
        assert!(read(&format!("[{half}0]\n[{half}0]\n")).await.is_ok());
        assert!(read(&format!("[{half}{half}0]\n")).await.is_err());
    }
}
