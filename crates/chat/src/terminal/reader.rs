//! Reading keys on a thread of its own.
//!
//! crossterm reads without end from a terminal that has closed. On the runtime's thread that would
//! keep the chat from ever seeing the hangup.

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use std::sync::mpsc as blocking;
use std::time::Duration;
use std::{io, thread};
use tokio::sync::mpsc;

/// How soon the thread notices a resize, or that it is to stop.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Reader {
    events: mpsc::UnboundedReceiver<io::Result<Event>>,
    /// Nothing is sent on it. It is closed when the thread ends.
    has_ended: blocking::Receiver<()>,
}

impl Reader {
    /// Begins to read. The terminal has just been put into raw mode.
    pub(super) fn start() -> Reader {
        let (sender, events) = mpsc::unbounded_channel();
        let (is_running, has_ended) = blocking::channel();
        thread::spawn(move || {
            let _is_running = is_running;
            if let Err(error) = read_until_closed(&sender) {
                _ = sender.send(Err(error));
            }
        });
        Reader { events, has_ended }
    }

    pub(super) async fn next(&mut self) -> io::Result<Event> {
        self.events.recv().await.unwrap_or_else(|| Err(has_closed()))
    }

    /// Blocks until no more keys are taken from whoever has the terminal next.
    pub(super) fn stop(mut self, patience: Duration) {
        self.events.close();
        _ = self.has_ended.recv_timeout(patience);
    }
}

fn read_until_closed(sender: &mpsc::UnboundedSender<io::Result<Event>>) -> io::Result<()> {
    let line_feed = KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL);
    let mut is_typed_ahead = true;
    while !sender.is_closed() {
        while !sender.is_closed() && event::poll(Duration::ZERO)? {
            let event = match event::read()? {
                Event::Key(key) if key.kind == KeyEventKind::Release => continue,
                // Before raw mode, the terminal turned an Enter into a line feed.
                Event::Key(key) if key == line_feed && is_typed_ahead => {
                    Event::Key(KeyCode::Enter.into())
                }
                other => other,
            };
            _ = sender.send(Ok(event));
        }
        is_typed_ahead = false;
        wait_for_input()?;
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn wait_for_input() -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdin = io::stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
    match poll(&mut watched, Timespec::try_from(POLL_INTERVAL).ok().as_ref()) {
        Ok(_) if watched[0].revents().contains(PollFlags::HUP) => Err(has_closed()),
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Elsewhere `poll` does not work on terminals, and SIGHUP alone tells of one that has closed.
#[cfg(not(target_os = "linux"))]
fn wait_for_input() -> io::Result<()> {
    event::poll(POLL_INTERVAL).map(drop)
}

pub(super) fn has_closed() -> io::Error {
    io::Error::other("the terminal has closed")
}
