//! The signals that a program in raw mode must not leave to the system.

use std::io;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Signal {
    /// The process is to end.
    End,
    /// The process was stopped, and goes on.
    #[cfg_attr(not(unix), allow(dead_code))]
    Continue,
}

#[cfg(unix)]
pub(crate) struct Signals(Vec<(tokio::signal::unix::Signal, Signal)>);

#[cfg(unix)]
impl Signals {
    pub(crate) fn catch() -> io::Result<Signals> {
        use tokio::signal::unix::{SignalKind, signal};
        let go_on = SignalKind::from_raw(rustix::process::Signal::CONT.as_raw());
        let mut caught = vec![(signal(go_on)?, Signal::Continue)];
        for kind in [
            SignalKind::interrupt(),
            SignalKind::terminate(),
            SignalKind::hangup(),
            SignalKind::quit(),
        ] {
            caught.push((signal(kind)?, Signal::End));
        }
        Ok(Signals(caught))
    }

    pub(crate) async fn next(&mut self) -> Signal {
        use std::task::Poll;
        std::future::poll_fn(|cx| {
            for (caught, meaning) in &mut self.0 {
                if caught.poll_recv(cx).is_ready() {
                    return Poll::Ready(*meaning);
                }
            }
            Poll::Pending
        })
        .await
    }
}

#[cfg(unix)]
pub(super) fn stop_process_group() -> io::Result<()> {
    Ok(rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?)
}

#[cfg(windows)]
pub(crate) struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub(crate) fn catch() -> io::Result<Signals> {
        Ok(Signals(tokio::signal::windows::ctrl_c()?))
    }

    pub(crate) async fn next(&mut self) -> Signal {
        self.0.recv().await;
        Signal::End
    }
}

#[cfg(windows)]
pub(super) fn stop_process_group() -> io::Result<()> {
    Ok(())
}
