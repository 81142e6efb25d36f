//! One command, from its start to the end of its output.

use crate::group::Group;
use minidsh_context::Context;
use minidsh_shell_api::Output;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::{io, time::Duration};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};

/// As much as a pipe holds on Linux.
const BUFFER_BYTES: usize = 64 << 10;
/// How often a group in the background is checked for having ended.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Shells report a death by a signal as this plus the signal's number.
const SIGNAL_EXIT_BASE: i32 = 128;

/// Runs `command` and returns its exit code. Dropping the future drops the group, which kills it.
pub(crate) async fn run(
    ctx: &Context,
    mut command: Command,
    output: &mut Output<'_>,
) -> io::Result<i32> {
    // One pipe for both streams keeps them in order.
    let (reader, writer) = io::pipe()?;
    let second_writer = writer.try_clone()?;
    command.stdin(Stdio::null()).stdout(second_writer).stderr(writer);
    let (mut child, group) = Group::spawn(command)?;

    let mut pipe = Receiver::from_owned_fd(reader.into())?;
    let mut buffer = vec![0; BUFFER_BYTES];
    let status = forward_until_exit(&mut child, &mut pipe, &mut buffer, output).await?;
    forward_buffered(&pipe, &mut buffer, output)?;

    if group.is_alive() {
        ctx.spawn(keep_in_background(group, pipe));
    }
    Ok(exit_code(status))
}

async fn forward_until_exit(
    child: &mut Child,
    pipe: &mut Receiver,
    buffer: &mut [u8],
    output: &mut Output<'_>,
) -> io::Result<ExitStatus> {
    loop {
        let len = tokio::select! {
            biased;
            status = child.wait() => return status,
            read = pipe.read(buffer) => read?,
        };
        if len == 0 {
            // It has closed its output, and may still be running.
            return child.wait().await;
        }
        output(&buffer[..len]);
    }
}

/// Forwards only what is in the pipe now. The end of the output may never come, since a child in
/// the background may hold the pipe open and go on writing.
fn forward_buffered(pipe: &Receiver, buffer: &mut [u8], output: &mut Output<'_>) -> io::Result<()> {
    let mut remaining = rustix::io::ioctl_fionread(pipe)? as usize;
    while remaining > 0 {
        let len = rustix::io::read(pipe, &mut *buffer)?;
        if len == 0 {
            break;
        }
        output(&buffer[..len]);
        remaining = remaining.saturating_sub(len);
    }
    Ok(())
}

/// Holds a group whose leader has exited, until the rest of it has too.
async fn keep_in_background(group: Group, mut pipe: Receiver) {
    // The group is dropped soon after it is gone, before its id can be given to another.
    let mut gone = std::pin::pin!(async {
        while group.is_alive() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    });
    // What it writes is thrown away. A full pipe would block it, and a closed one kill it.
    let mut sink = tokio::io::sink();
    tokio::select! {
        () = &mut gone => {}
        _ = tokio::io::copy(&mut pipe, &mut sink) => gone.await,
    }
}

fn exit_code(status: ExitStatus) -> i32 {
    if let Some(code) = status.code() {
        return code;
    }
    status.signal().map_or(-1, |signal| SIGNAL_EXIT_BASE + signal)
}
