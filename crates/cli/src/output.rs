//! Standard output and standard error, written by threads of their own.
//!
//! A write to a pipe or a terminal blocks for as long as its reader stalls. On the runtime's thread
//! that would also stop signals, time limits and the timeouts of commands. So printing only queues,
//! and whatever could print without end first waits for [`room`].

use crate::signals;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::thread;
use std::time::Duration;
use tokio::sync::watch;

/// With more than this queued, new work waits for the reader.
const BACKLOG_BYTES: usize = 8 << 20;
/// A long text is written in pieces, so that a slow reader can be told from a stalled one.
const PIECE_BYTES: usize = 16 << 10;
const PATIENCE_AFTER_SIGNAL: Duration = Duration::from_millis(500);

static STDOUT: LazyLock<Queue> = LazyLock::new(|| Queue::new(io::stdout()));
static STDERR: LazyLock<Queue> = LazyLock::new(|| {
    // One queue keeps the order of what goes to one place.
    if have_one_destination() { STDOUT.clone() } else { Queue::new(io::stderr()) }
});
static PATIENCE: OnceLock<Duration> = OnceLock::new();

/// Queues `text` for standard output, as it is. [`finish`] says whether it was written.
pub(crate) fn print(text: impl Into<String>) {
    STDOUT.push(text.into());
}

/// Queues `text` for standard error, as it is.
pub(crate) fn eprint(text: impl Into<String>) {
    STDERR.push(text.into());
}

/// Whether the reader of standard output is far behind.
pub(crate) fn is_backed_up() -> bool {
    STDOUT.progress.borrow().queued_bytes > BACKLOG_BYTES
}

/// Waits until no reader is far behind.
pub(crate) async fn room() {
    STDOUT.until(|progress| progress.queued_bytes <= BACKLOG_BYTES).await;
    STDERR.until(|progress| progress.queued_bytes <= BACKLOG_BYTES).await;
}

/// Waits until all that was printed is written, as it must be before a question is asked.
pub(crate) async fn written() {
    STDOUT.until(|progress| progress.queued_bytes == 0).await;
    STDERR.until(|progress| progress.queued_bytes == 0).await;
}

/// Waits until standard output cannot be written any more.
pub(crate) async fn failed() {
    STDOUT.until(|progress| progress.error.is_some()).await;
}

/// Has [`finish`] give up on a reader that takes nothing for this long.
pub(crate) fn limit_patience(patience: Duration) {
    _ = PATIENCE.set(patience);
}

/// Waits for the rest of standard output to be written.
///
/// A reader that has left, such as `head`, has all that it wants, and is no error.
pub(crate) async fn finish() -> io::Result<()> {
    match STDOUT.finish().await {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Waits for the rest of standard error to be written. There is nowhere to say that it was not.
pub(crate) async fn finish_errors() {
    _ = STDERR.finish().await;
}

/// What waits to be written to one destination.
#[derive(Clone)]
struct Queue {
    texts: mpsc::Sender<String>,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
struct Progress {
    queued_bytes: usize,
    /// Why a write failed. Nothing is written after that, so that the output has no hole.
    error: Option<Arc<io::Error>>,
}

impl Queue {
    fn new(mut destination: impl Write + Send + 'static) -> Queue {
        let (texts, queued) = mpsc::channel::<String>();
        let progress = watch::Sender::new(Progress::default());
        let reported = progress.clone();
        thread::spawn(move || {
            for text in queued {
                for piece in text.as_bytes().chunks(PIECE_BYTES) {
                    write_piece(&mut destination, piece, &reported);
                }
            }
        });
        Queue { texts, progress }
    }

    fn push(&self, text: String) {
        // No one is told, since those who wait take a change for a sign that the reader reads.
        self.progress.send_if_modified(|progress| {
            progress.queued_bytes += text.len();
            false
        });
        // The thread ends only when the last sender has.
        _ = self.texts.send(text);
    }

    async fn until(&self, holds: impl Fn(&Progress) -> bool) {
        _ = self.progress.subscribe().wait_for(holds).await;
    }

    async fn finish(&self) -> io::Result<()> {
        let mut progress = self.progress.subscribe();
        loop {
            let queued_bytes = progress.borrow_and_update().queued_bytes;
            if queued_bytes == 0 {
                break;
            }
            tokio::select! {
                _ = progress.changed() => {}
                () = out_of_patience() => {
                    let message = format!("its reader has stalled, with {queued_bytes} bytes to go");
                    return Err(io::Error::other(message));
                }
            }
        }
        let error = progress.borrow().error.clone();
        match error {
            Some(error) => Err(io::Error::new(error.kind(), error)),
            None => Ok(()),
        }
    }
}

fn write_piece(destination: &mut impl Write, piece: &[u8], progress: &watch::Sender<Progress>) {
    let mut error = progress.borrow().error.clone();
    if error.is_none() {
        let written = destination.write_all(piece).and_then(|()| destination.flush());
        error = written.err().map(Arc::new);
    }
    progress.send_modify(|progress| {
        progress.queued_bytes -= piece.len();
        progress.error = error;
    });
}

/// Without a signal or a time limit, a reader such as `less` may take as long as it likes.
async fn out_of_patience() {
    let after_signal = async {
        signals::stop_requested().await;
        tokio::time::sleep(PATIENCE_AFTER_SIGNAL).await;
    };
    match PATIENCE.get() {
        Some(patience) => _ = tokio::time::timeout(*patience, after_signal).await,
        None => after_signal.await,
    }
}

#[cfg(unix)]
fn have_one_destination() -> bool {
    match (rustix::fs::fstat(io::stdout()), rustix::fs::fstat(io::stderr())) {
        (Ok(out), Ok(err)) => out.st_dev == err.st_dev && out.st_ino == err.st_ino,
        _ => false,
    }
}

#[cfg(not(unix))]
fn have_one_destination() -> bool {
    use std::io::IsTerminal;
    io::stdout().is_terminal() && io::stderr().is_terminal()
}
