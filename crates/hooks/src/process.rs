//! Running one hook's command.

use crate::config::{Hook, Hooks};
use minidsh_context::Context;
use minidsh_shell_api::Supervisor;
use minidsh_tools_api::BoxError;
use std::io;
use std::process::Stdio;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::timeout;

/// Of each stream. It has room for a call that is rewritten with a large file's text.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

pub(crate) struct Ended {
    /// None if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

pub(crate) async fn run(
    ctx: &Context,
    hooks: &Hooks,
    hook: &Hook,
    input: &str,
) -> Result<Ended, BoxError> {
    let mut command = Command::new("bash");
    command.args(["-c", "--", &hook.command]).current_dir(&hooks.workspace);
    command.env("CLAUDE_PROJECT_DIR", &hooks.project).env("MINIDSH_PROJECT_DIR", &hooks.project);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, group) = ctx.get::<dyn Supervisor>()?.spawn(command)?;

    let mut stdin = child.stdin.take().ok_or("it has no input")?;
    let stdout = read_start(child.stdout.take().ok_or("it has no output")?);
    let stderr = read_start(child.stderr.take().ok_or("it has no output")?);
    let write = async move {
        // A hook need not read its input.
        _ = stdin.write_all(input.as_bytes()).await;
        Ok(())
    };
    let wait = async move {
        let status = child.wait().await;
        // What it has left running would hold the pipes open.
        drop(group);
        status
    };

    let running = async { tokio::try_join!(wait, stdout, stderr, write) };
    let seconds = hook.timeout.as_secs_f64();
    let ended =
        timeout(hook.timeout, running).await.map_err(|_| format!("it took over {seconds} s"))?;
    let (status, stdout, stderr, ()) = ended?;
    Ok(Ended { code: status.code(), stdout, stderr })
}

async fn read_start(mut stream: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut bytes = Vec::new();
    (&mut stream).take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}
