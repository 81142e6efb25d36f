//! What a command is given: its folder, its environment and its sandbox.

use crate::Sandbox;
#[cfg(unix)]
use crate::{group::Group, run::run};
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_shell_api::{Containment, Exit, Output, Sandboxing, Shell, Supervisor};
use std::{io, path::PathBuf, sync::Arc};
use tokio::process::{Child, Command};

/// Keeps programs from waiting for a key or drawing on a screen, since no one is there.
const UNATTENDED_ENVIRONMENT: [(&str, &str); 8] = [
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
    hidden_variables: Vec<String>,
}

impl LocalShell {
    /// Runs commands in `workspace`, in the default [`Sandbox`].
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        LocalShell {
            workspace: workspace.into(),
            sandbox: Some(Sandbox::default()),
            hidden_variables: Vec::new(),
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
        self.hidden_variables.push(name.into());
        self
    }

    async fn command(&self, line: &str) -> io::Result<Command> {
        if !self.workspace.is_dir() {
            let folder = self.workspace.display();
            let message = format!("the workspace {folder} is gone; it was moved or deleted");
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        }
        let mut command = match self.sandbox.clone() {
            Some(sandbox) => {
                let workspace = self.workspace.clone();
                crate::npm::make_caches_for(line);
                tokio::task::spawn_blocking(move || sandbox.command("bash", &workspace)).await??
            }
            None => Command::new("bash"),
        };
        // After `--`, a line that begins with a dash is no option of bash.
        command.args(["-c", "--", line]);
        command.current_dir(&self.workspace);
        command.envs(UNATTENDED_ENVIRONMENT);
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(|name| self.hides(name)) {
                command.env_remove(name);
            }
        }
        Ok(command)
    }

    fn hides(&self, variable: &str) -> bool {
        variable.ends_with("_API_KEY") || self.hidden_variables.iter().any(|name| name == variable)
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
        let command = self.command(line).await?;
        let code = run(ctx, command, output).await?;
        let mut exit = Exit::new(code);
        exit.confinement = self.sandbox.as_ref().map(Sandbox::describe);
        Ok(exit)
    }

    fn sandboxing(&self) -> Sandboxing {
        match &self.sandbox {
            None => Sandboxing::Off,
            Some(sandbox) if sandbox.check().is_ok() => Sandboxing::On,
            Some(_) => Sandboxing::Missing,
        }
    }

    async fn check_containment(&self, containment: Containment) -> Result<(), String> {
        let sandbox = self.sandbox.clone().ok_or("the sandbox is off")?;
        let workspace = self.workspace.clone();
        let checking =
            tokio::task::spawn_blocking(move || sandbox.check_containment(containment, &workspace));
        checking.await.map_err(|error| error.to_string())?
    }

    async fn run_unconfined(
        &self,
        ctx: &Context,
        line: &str,
        output: &mut Output<'_>,
    ) -> io::Result<Exit> {
        self.clone().without_sandbox().run(ctx, line, output).await
    }
}

impl Supervisor for LocalShell {
    #[cfg(unix)]
    fn spawn(&self, command: Command) -> io::Result<(Child, Box<dyn Send + Sync>)> {
        let (child, group) = Group::spawn(command)?;
        Ok((child, Box::new(group)))
    }

    #[cfg(not(unix))]
    fn spawn(&self, _: Command) -> io::Result<(Child, Box<dyn Send + Sync>)> {
        Err(needs_unix())
    }
}

#[cfg(not(unix))]
async fn run(_: &Context, _: Command, _: &mut Output<'_>) -> io::Result<i32> {
    Err(needs_unix())
}

#[cfg(not(unix))]
fn needs_unix() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "running commands needs a Unix system")
}
