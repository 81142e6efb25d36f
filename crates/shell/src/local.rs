//! What a command is given: its folder, its environment and its sandbox.

use crate::Sandbox;
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_shell_api::{Exit, Output, Shell, Supervisor};
use std::{io, path::PathBuf, sync::Arc};
use tokio::process::{Child, Command};

/// No one is there to press a key.
const UNATTENDED: [(&str, &str); 8] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Runs commands with `bash`. Mounting it provides it as the [`Shell`] and the [`Supervisor`].
///
/// Commands do not get the variables whose names end in `_API_KEY`.
#[derive(Debug, Clone)]
pub struct LocalShell {
    workspace: PathBuf,
    sandbox: Option<Sandbox>,
    hidden: Vec<String>,
}

impl LocalShell {
    /// Runs commands in `workspace`, in the default [`Sandbox`].
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        LocalShell {
            workspace: workspace.into(),
            sandbox: Some(Sandbox::default()),
            hidden: Vec::new(),
        }
    }

    /// Uses this sandbox.
    #[must_use]
    pub fn with_sandbox(self, sandbox: Sandbox) -> Self {
        LocalShell { sandbox: Some(sandbox), ..self }
    }

    /// Lets commands do all that this process may.
    #[must_use]
    pub fn without_sandbox(self) -> Self {
        LocalShell { sandbox: None, ..self }
    }

    /// Keeps one more environment variable from commands.
    #[must_use]
    pub fn without_variable(mut self, name: impl Into<String>) -> Self {
        self.hidden.push(name.into());
        self
    }

    fn command(&self, line: &str) -> io::Result<Command> {
        let mut command = Command::new("bash");
        command.args(["-c", "--", line]).current_dir(&self.workspace).envs(UNATTENDED);
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(|name| {
                name.ends_with("_API_KEY") || self.hidden.iter().any(|h| h == name)
            }) {
                command.env_remove(name);
            }
        }
        self.sandbox
            .iter()
            .try_for_each(|sandbox| sandbox.confine(&mut command, &self.workspace))?;
        Ok(command)
    }
}

impl Plugin for LocalShell {
    fn mount(self, ctx: &Context) {
        let shell = Arc::new(self);
        ctx.provide::<dyn Shell>(shell.clone());
        ctx.provide::<dyn Supervisor>(shell);
    }
}

#[async_trait]
impl Shell for LocalShell {
    async fn run(&self, ctx: &Context, line: &str, output: &mut Output<'_>) -> io::Result<Exit> {
        let command = self.command(line)?;
        #[cfg(unix)]
        let code = crate::run::run(ctx, command, output).await;
        #[cfg(not(unix))]
        let code = Err(unsupported((ctx, command, output)));
        let mut exit = Exit::new(code?);
        exit.confinement = self.sandbox.as_ref().map(Sandbox::describe);
        Ok(exit)
    }
}

impl Supervisor for LocalShell {
    fn spawn(&self, command: Command) -> io::Result<(Child, Box<dyn Send + Sync>)> {
        #[cfg(unix)]
        return crate::group::Group::spawn(command)
            .map(|(child, group)| (child, Box::new(group) as _));
        #[cfg(not(unix))]
        return Err(unsupported(command));
    }
}

#[cfg(not(unix))]
fn unsupported<T>(_: T) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "running commands needs a Unix system")
}
