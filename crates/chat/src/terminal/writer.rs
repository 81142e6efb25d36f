//! Writing on a thread of its own, so that a terminal which stalls stops neither signals nor the agent.

use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

pub(super) struct Writer {
    texts: mpsc::Sender<String>,
    backlog: Arc<Backlog>,
}

/// How many texts have not been written.
#[derive(Default)]
struct Backlog {
    count: Mutex<usize>,
    has_shrunk: Condvar,
}

impl Backlog {
    fn count(&self) -> MutexGuard<'_, usize> {
        self.count.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Writer {
    pub(super) fn new(mut terminal: impl Write + Send + 'static) -> Writer {
        let (texts, queued) = mpsc::channel::<String>();
        let backlog = Arc::new(Backlog::default());
        let shared = backlog.clone();
        thread::spawn(move || {
            for text in queued {
                // A terminal that has gone is noticed by whoever reads its keys.
                _ = terminal.write_all(text.as_bytes()).and_then(|()| terminal.flush());
                *shared.count() -= 1;
                shared.has_shrunk.notify_all();
            }
        });
        Writer { texts, backlog }
    }

    pub(super) fn write(&self, text: String) {
        if !text.is_empty() {
            *self.backlog.count() += 1;
            // The thread ends only when this sender has.
            _ = self.texts.send(text);
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        *self.backlog.count() == 0
    }

    /// Blocks until all is written, but for no longer than `patience`.
    pub(super) fn flush(&self, patience: Duration) {
        let count = self.backlog.count();
        drop(self.backlog.has_shrunk.wait_timeout_while(count, patience, |count| *count > 0));
    }
}

/// `Stdout` would send a frame in two parts, cut at its last line end. A resize between them
/// rewraps the rows above the cursor, and the way back up then leaves some of them behind.
#[cfg(unix)]
pub(super) fn unbuffered_stdout() -> io::Result<std::fs::File> {
    use std::os::fd::AsFd;
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// Elsewhere only `Stdout` knows the console's encoding.
#[cfg(not(unix))]
pub(super) fn unbuffered_stdout() -> io::Result<io::Stdout> {
    Ok(io::stdout())
}
