//! The child process that is a local server.

use crate::config::ServerConfig;
use crate::variables::expand;
use minidsh_context::Context;
use minidsh_shell_api::Supervisor;
use minidsh_tools_api::BoxError;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

/// All that a local server gets of our environment, unless its configuration says more.
const INHERITED_VARIABLES: [&str; 9] =
    ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];
const STDERR_TAIL_BYTES: usize = 400;
const STDERR_BUFFER_BYTES: usize = 8 << 10;
/// How long the reader of standard error gets to catch up with a server that has just failed.
const STDERR_GRACE: Duration = Duration::from_millis(20);

/// Dropping it ends the process and its children.
pub(crate) type ProcessGuard = Box<dyn Send + Sync>;

pub(crate) struct Process {
    pub(crate) stdin: ChildStdin,
    pub(crate) stdout: ChildStdout,
    pub(crate) stderr: StderrTail,
    pub(crate) guard: ProcessGuard,
}

impl Process {
    pub(crate) fn start(
        ctx: &Context,
        program: &str,
        config: &ServerConfig,
    ) -> Result<Self, BoxError> {
        let command = command(program, config)?;
        let supervisor = ctx.get::<dyn Supervisor>()?;
        let (mut child, guard) = supervisor
            .spawn(command)
            .map_err(|error| format!("cannot start {program}: {error}"))?;
        let stdin = child.stdin.take().ok_or("it has no pipes")?;
        let stdout = child.stdout.take().ok_or("it has no pipes")?;
        let stderr = child.stderr.take().ok_or("it has no pipes")?;

        // Standard error is always read, so that a noisy server never blocks on a full pipe.
        let tail = StderrTail::default();
        let reader = tail.clone();
        ctx.spawn(async move {
            reader.read_to_end(stderr).await;
            _ = child.wait().await;
        });
        Ok(Process { stdin, stdout, stderr: tail, guard })
    }
}

fn command(program: &str, config: &ServerConfig) -> Result<Command, String> {
    let mut command = Command::new(expand(program)?);
    command.env_clear();
    for name in INHERITED_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    for (name, value) in &config.env {
        command.env(name, expand(value)?);
    }
    for arg in &config.args {
        command.arg(expand(arg)?);
    }
    command.current_dir(config.cwd.as_deref().unwrap_or(Path::new(".")));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

/// The end of what a server wrote to standard error, which often explains a failed start.
#[derive(Clone, Default)]
pub(crate) struct StderrTail(Arc<Mutex<Vec<u8>>>);

impl StderrTail {
    /// The text, trimmed, once the reader has had a moment to catch up.
    pub(crate) async fn last_words(&self) -> String {
        tokio::time::sleep(STDERR_GRACE).await;
        String::from_utf8_lossy(&self.bytes()).trim().to_owned()
    }

    async fn read_to_end(&self, mut stderr: ChildStderr) {
        let mut buffer = vec![0; STDERR_BUFFER_BYTES];
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            let mut tail = self.bytes();
            tail.extend_from_slice(&buffer[..count]);
            let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
            tail.drain(..excess);
        }
    }

    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
