//! The signals that ask the command to stop: SIGINT and SIGTERM.

use crate::exit::Status;
use std::io;
use std::sync::LazyLock;
use std::time::Duration;
use tokio::sync::watch;

/// How long an orderly stop may take. An exit at any moment is safe, since the log survives it.
const GRACE: Duration = Duration::from_secs(5);

/// Until this is first used, a signal ends the process as it would any other.
static IS_REQUESTED: LazyLock<watch::Sender<bool>> = LazyLock::new(|| {
    let is_requested = watch::Sender::new(false);
    if let Ok(signals) = Signals::catch() {
        tokio::spawn(listen(signals, is_requested.clone()));
    }
    is_requested
});

/// Waits for a signal. One that came earlier counts too, so none is lost between two waits.
pub(crate) async fn stop_requested() {
    _ = IS_REQUESTED.subscribe().wait_for(|is_requested| *is_requested).await;
}

pub(crate) fn is_stop_requested() -> bool {
    *IS_REQUESTED.borrow()
}

/// For a command whose orderly stop may take longer than the usual grace. It waits for a signal,
/// and from then on a second one ends the process.
pub(crate) fn long_stop_requested() -> io::Result<impl Future<Output = ()>> {
    let mut signals = Signals::catch()?;
    Ok(async move {
        signals.next().await;
        tokio::spawn(async move {
            signals.next().await;
            std::process::exit(Status::Interrupted as i32);
        });
    })
}

/// The first signal asks for an orderly stop. A second one does not wait for it.
async fn listen(mut signals: Signals, is_requested: watch::Sender<bool>) {
    signals.next().await;
    is_requested.send_replace(true);

    _ = tokio::time::timeout(GRACE, signals.next()).await;
    _ = crossterm::terminal::disable_raw_mode();
    std::process::exit(Status::Interrupted as i32);
}

#[cfg(unix)]
struct Signals {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
}

#[cfg(unix)]
impl Signals {
    fn catch() -> io::Result<Signals> {
        use tokio::signal::unix::{SignalKind, signal};
        let interrupt = signal(SignalKind::interrupt())?;
        let terminate = signal(SignalKind::terminate())?;
        Ok(Signals { interrupt, terminate })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn catch() -> io::Result<Signals> {
        Ok(Signals(tokio::signal::windows::ctrl_c()?))
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
