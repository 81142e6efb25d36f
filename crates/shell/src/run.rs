//! One command, from its start to the end of its output.

use crate::group::Group;
use minidsh_context::Context;
use minidsh_shell_api::Output;
use std::os::unix::process::ExitStatusExt;
use std::{io, process::Stdio, time::Duration};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::Command;

pub(crate) async fn run(
    ctx: &Context,
    mut command: Command,
    output: &mut Output<'_>,
) -> io::Result<i32> {
    // One pipe for both streams keeps them in order.
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let (mut child, group) = Group::spawn(command)?;
    let mut pipe = Receiver::from_owned_fd(reader.into())?;
    let (mut buffer, mut open) = (vec![0; 64 << 10], true);
    let status = loop {
        tokio::select! {
            biased;
            status = child.wait() => break status?,
            read = pipe.read(&mut buffer), if open => match read? {
                0 => open = false,
                read => output(&buffer[..read]),
            },
        }
    };
    // Only what is there now: a child in the background may hold the pipe open, and go on writing.
    let mut left = rustix::io::ioctl_fionread(&pipe)? as usize;
    while left > 0
        && let read @ 1.. = rustix::io::read(&pipe, &mut buffer[..])?
    {
        output(&buffer[..read]);
        left = left.saturating_sub(read);
    }
    if group.is_alive() {
        keep(ctx, group, pipe);
    }
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1))
}

/// Lets background children live until the scope ends, and discards what they write.
fn keep(ctx: &Context, group: Group, mut pipe: Receiver) {
    ctx.spawn(async move {
        let discard = async {
            _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
            std::future::pending().await
        };
        // Forgotten soon after it is gone, before its number can be given to another.
        let gone = async {
            while group.is_alive() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::select! { () = discard => {}, () = gone => {} }
    });
}
