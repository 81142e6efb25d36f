//! The child process that is a local server.

use crate::config::ServerConfig;
use minidsh_context::Context;
use minidsh_shell_api::Supervisor;
use minidsh_tools_api::BoxError;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

/// All that a local server gets of our environment, unless its configuration says more.
const INHERITED_VARIABLES: [&str; 9] =
    ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];
/// Behind a company's proxy, a server that fetches anything needs these too. It gets each in either case.
const NETWORK_VARIABLES: [&str; 11] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "NODE_USE_ENV_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
];
/// How long a server gets to end by itself once its input is closed, and then after SIGTERM.
const TIME_TO_END: Duration = Duration::from_millis(400);
const STDERR_TAIL_BYTES: usize = 400;
const STDERR_BUFFER_BYTES: usize = 8 << 10;
/// How long the reader of standard error gets to catch up with a server that has just failed.
const STDERR_GRACE: Duration = Duration::from_millis(20);

/// Dropping it kills the process and its children.
pub(crate) struct ProcessGuard {
    child: Child,
    _group: Box<dyn Send + Sync>,
}

impl ProcessGuard {
    /// Ends a server whose input has been closed, in the order that the protocol asks for.
    pub(crate) async fn end_politely(mut self) {
        if timeout(TIME_TO_END, self.child.wait()).await.is_ok() {
            return;
        }
        #[cfg(unix)]
        if let Some(id) = self.child.id().and_then(|id| rustix::process::Pid::from_raw(id as i32)) {
            use rustix::process::{Signal, kill_process, kill_process_group};
            // The usual supervisor gives it a group, in which a launcher's server is too.
            _ = kill_process_group(id, Signal::TERM).or_else(|_| kill_process(id, Signal::TERM));
            _ = timeout(TIME_TO_END, self.child.wait()).await;
        }
    }
}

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
        let (mut child, group) = supervisor
            .spawn(command)
            .map_err(|error| format!("cannot start {program}: {error}"))?;
        let stdin = child.stdin.take().ok_or("it has no pipes")?;
        let stdout = child.stdout.take().ok_or("it has no pipes")?;
        let stderr = child.stderr.take().ok_or("it has no pipes")?;

        // Standard error is always read, so that a noisy server never blocks on a full pipe.
        let tail = StderrTail::default();
        let reader = tail.clone();
        // Not in the scope, since a server may have something to say while it ends.
        tokio::spawn(async move { reader.read_to_end(stderr).await });
        let guard = ProcessGuard { child, _group: group };
        Ok(Process { stdin, stdout, stderr: tail, guard })
    }
}

fn command(program: &str, config: &ServerConfig) -> Result<Command, String> {
    let mut command = Command::new(config.expand(program)?);
    command.env_clear();
    let in_lower_case = NETWORK_VARIABLES.map(str::to_lowercase);
    let names = INHERITED_VARIABLES
        .into_iter()
        .chain(NETWORK_VARIABLES)
        .chain(in_lower_case.iter().map(String::as_str));
    for name in names {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    for (name, value) in &config.env {
        command.env(name, config.expand(value)?);
    }
    for arg in &config.args {
        command.arg(config.expand(arg)?);
    }
    command.current_dir(config.folder()?);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

/// The end of what a server wrote to standard error, which often explains a failed start.
#[derive(Clone, Default)]
pub(crate) struct StderrTail(Arc<Mutex<Vec<u8>>>);

impl StderrTail {
    /// The text, trimmed, once the reader has had a moment to catch up.
    pub(crate) async fn text(&self) -> String {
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
