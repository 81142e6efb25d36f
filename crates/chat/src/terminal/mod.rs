//! The terminal, for as long as the chat has it: raw mode, keys in, and frames out.

mod panics;
mod reader;
mod signals;
mod writer;

pub(crate) use signals::{Signal, Signals};

use crate::row::{Row, style};
use crate::screen::Screen;
use crossterm::event::Event;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use panics::PanicMessages;
use reader::Reader;
use std::io::{self, IsTerminal};
use std::time::Duration;
use writer::Writer;

/// Marks pastes, tells Shift-Enter from Enter, and hides the cursor. A terminal ignores what it lacks.
const MODES_ON: &str = "\x1b[?2004h\x1b[>1u\x1b[?25l";
const MODES_OFF: &str = "\x1b[?25h\x1b[<u\x1b[?2004l";
/// A frame between these two appears at once, and does not flicker.
const BEGIN_FRAME: &str = "\x1b[?2026h";
const END_FRAME: &str = "\x1b[?2026l";
const SAVE_AND_SET_TITLE: &str = "\x1b[22;0t\x1b]0;Waiting for you\x1b\\";
const RESTORE_TITLE: &str = "\x1b[23;0t";
const BELL: &str = "\x07";

/// How long a terminal that takes nothing is waited for, when the chat lets go of it.
const PATIENCE: Duration = Duration::from_secs(1);

/// Dropping it leaves the terminal as it was found.
pub(crate) struct Terminal {
    pub(crate) screen: Screen,
    writer: Writer,
    /// `None` while another program has the terminal.
    reader: Option<Reader>,
    panics: PanicMessages,
    is_calling: bool,
}

impl Terminal {
    pub(crate) fn open() -> io::Result<Terminal> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(io::Error::other("the chat needs a terminal"));
        }
        let mut terminal = Terminal {
            screen: Screen::new(true),
            writer: Writer::new(writer::unbuffered_stdout()?),
            reader: None,
            panics: PanicMessages::catch(),
            is_calling: false,
        };
        terminal.take()?;
        Ok(terminal)
    }

    /// The next key, paste or resize. It can be dropped while it waits.
    pub(crate) async fn next_event(&mut self) -> io::Result<Event> {
        self.reader.as_mut().ok_or_else(reader::has_closed)?.next().await
    }

    /// Whether all that was drawn has reached the terminal. One that has stalled gets no more frames.
    pub(crate) fn has_caught_up(&self) -> bool {
        self.writer.is_idle()
    }

    /// Adds `finished` to the scrollback, and shows `live` below.
    pub(crate) fn draw(&mut self, mut finished: Vec<Row>, live: Vec<Row>) {
        finished.extend(self.panic_rows());
        let mut frame =
            if finished.is_empty() { String::new() } else { self.screen.print(&finished) };
        frame += &self.screen.draw(live);
        if self.screen.can_redraw() && !frame.is_empty() {
            frame = format!("{BEGIN_FRAME}{frame}{END_FRAME}");
        }
        self.writer.write(frame);
    }

    pub(crate) fn clear_screen(&mut self) {
        self.writer.write(self.screen.erase());
        self.send_escapes("\x1b[H\x1b[2J");
    }

    /// Rings the bell and sets the title when a person comes to be needed, and takes the title back after.
    pub(crate) fn call_for_attention(&mut self, is_needed: bool) {
        if is_needed && !self.is_calling {
            self.writer.write(BELL.to_owned());
            self.send_escapes(SAVE_AND_SET_TITLE);
        } else if !is_needed && self.is_calling {
            self.send_escapes(RESTORE_TITLE);
        }
        self.is_calling = is_needed;
    }

    /// Lets `work`, such as an editor, have the terminal as it was found.
    pub(crate) async fn lend<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        self.release();
        let output = work.await;
        self.take()?;
        Ok(output)
    }

    /// Stops the process, as Ctrl-Z does outside raw mode, and returns when it goes on.
    pub(crate) async fn suspend(&mut self) -> io::Result<()> {
        self.lend(async { signals::stop_process_group() }).await?
    }

    /// After a stop from outside, the shell has put the terminal back into its own mode.
    pub(crate) fn take_again(&mut self) -> io::Result<()> {
        self.release();
        self.take()
    }

    fn take(&mut self) -> io::Result<()> {
        enable_raw_mode()?;
        self.reader = Some(Reader::start());
        self.send_escapes(MODES_ON);
        Ok(())
    }

    fn release(&mut self) {
        let Some(reader) = self.reader.take() else { return };
        reader.stop(PATIENCE);
        self.call_for_attention(false);
        let last_words = self.panic_rows();
        self.writer.write(self.screen.print(&last_words));
        self.send_escapes(MODES_OFF);
        self.writer.flush(PATIENCE);
        // There is nothing more to do for a terminal that has gone.
        _ = disable_raw_mode();
    }

    fn panic_rows(&self) -> Vec<Row> {
        Row::lines(style::BAD, &self.panics.take())
    }

    fn send_escapes(&mut self, escapes: &str) {
        if self.screen.can_redraw() {
            self.writer.write(escapes.to_owned());
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.release();
    }
}
