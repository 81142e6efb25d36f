//! The seam for commands: a [`Shell`] runs a model's command line, and a [`Supervisor`] starts
//! helper programs, such as MCP servers, that must not outlive this process.
//!
//! `minidsh-shell` provides both for the local system, and `minidsh-tools-shell` has the tool
//! through which a model uses the shell. To run commands somewhere else, such as in a container,
//! provide another [`Shell`]. The tool, the guards and the log stay as they are. A shell judges no
//! command: guards have done that before it is asked.
//!
//! A test can stand in for the shell too:
//!
//! ```
//! use minidsh_shell_api::context::{Context, Scope};
//! use minidsh_shell_api::{Exit, Output, Shell, ShellContext, async_trait};
//! use std::{io, sync::Arc};
//!
//! struct DryRun;
//!
//! #[async_trait]
//! impl Shell for DryRun {
//!     async fn run(&self, _: &Context, line: &str, output: &mut Output<'_>) -> io::Result<Exit> {
//!         output(format!("would run: {line}").as_bytes());
//!         Ok(Exit::new(0))
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.provide::<dyn Shell>(Arc::new(DryRun));
//!
//! let mut printed: Vec<u8> = Vec::new();
//! let exit = ctx.shell()?.run(&ctx, "make", &mut |bytes| printed.extend(bytes)).await?;
//! assert_eq!(exit.code, 0);
//! assert_eq!(printed, b"would run: make");
//! # Ok(()) }
//! ```

pub use async_trait::async_trait;
pub use minidsh_context as context;
pub use tokio;

use minidsh_context::{Context, MissingService};
use std::{io, sync::Arc};
use tokio::process::{Child, Command};

/// How a command ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exit {
    /// Its exit status, or 128 plus the signal that killed it.
    pub code: i32,
    /// If it ran in a sandbox: what that allows and how to change it. The model is told this when
    /// the output suggests that the command was refused something.
    pub confinement: Option<String>,
}

impl Exit {
    /// The end of a command that ran unconfined.
    pub fn new(code: i32) -> Self {
        Exit { code, confinement: None }
    }
}

/// Where a command's output goes as it comes. A piece may end anywhere, also inside a character.
pub type Output<'a> = dyn FnMut(&[u8]) + Send + 'a;

/// The service that runs command lines.
///
/// Each command starts afresh: it keeps no folder or variable from the one before. A shell sets no
/// limit on time or output, since the caller can drop the future and need not keep what it is given.
///
/// The [front page](crate) has an implementation for tests. This one prepares each command, and
/// hands it to another shell:
///
/// ```
/// use minidsh_shell_api::{Exit, Output, Shell, async_trait, context::Context};
/// use std::{io, sync::Arc};
///
/// struct InVirtualEnv(Arc<dyn Shell>);
///
/// #[async_trait]
/// impl Shell for InVirtualEnv {
///     async fn run(&self, ctx: &Context, line: &str, output: &mut Output<'_>) -> io::Result<Exit> {
///         self.0.run(ctx, &format!(". .venv/bin/activate\n{line}"), output).await
///     }
/// }
/// ```
#[async_trait]
pub trait Shell: Send + Sync + 'static {
    /// Runs `command` with no input, and gives both its output streams to `output`.
    ///
    /// Dropping the future ends the command and its children. What it leaves running in the
    /// background ends with the scope of `ctx`.
    ///
    /// # Errors
    /// If the command cannot be started, or its output cannot be read. A command that fails is no
    /// error: its [`Exit`] says so.
    async fn run(&self, ctx: &Context, command: &str, output: &mut Output<'_>) -> io::Result<Exit>;

    /// Whether [`run`](Self::run) uses a sandbox that a command could be let out of.
    fn sandboxing(&self) -> Sandboxing {
        Sandboxing::Off
    }

    /// Like [`run`](Self::run), but outside the sandbox. A person has approved that.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    async fn run_unconfined(
        &self,
        ctx: &Context,
        command: &str,
        output: &mut Output<'_>,
    ) -> io::Result<Exit> {
        self.run(ctx, command, output).await
    }

    /// Whether the next command that is [run](Self::run) is sure to be held so.
    ///
    /// # Errors
    ///
    /// Why it is not, for a person.
    async fn check_containment(&self, _containment: Containment) -> Result<(), String> {
        Err("commands do not run in a sandbox".into())
    }
}

/// Where a [`Shell`] runs its commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sandboxing {
    /// In no sandbox, or in one that has no way out.
    Off,
    /// In a sandbox.
    On,
    /// Nowhere: it wants a sandbox, and the system has none.
    Missing,
}

/// What a sandbox must promise, for a command to run with no one asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Containment {
    /// It has no network, and all that its sandbox protects or hides is safe from it.
    Offline,
    /// Besides that, it cannot write the workspace.
    ReadOnly,
}

/// The service that starts local programs which end when this process does, even if it is killed.
///
/// The program is the application's choice and not a model's, so no sandbox applies. The caller
/// sets its arguments, environment and streams, and a supervisor leaves those as they are.
///
/// Ending a program after this process was killed takes a second process, which the supervisor of
/// `minidsh-shell` has. So an implementation usually wraps that one:
///
/// ```
/// use minidsh_shell_api::Supervisor;
/// use minidsh_shell_api::tokio::process::{Child, Command};
/// use std::{io, sync::Arc};
///
/// struct Announced(Arc<dyn Supervisor>);
///
/// impl Supervisor for Announced {
///     fn spawn(&self, command: Command) -> io::Result<(Child, Box<dyn Send + Sync>)> {
///         eprintln!("starting {}", command.as_std().get_program().display());
///         self.0.spawn(command)
///     }
/// }
/// ```
pub trait Supervisor: Send + Sync + 'static {
    /// Starts `command`. Dropping the second value ends it and its children.
    ///
    /// # Errors
    /// If the program cannot be started, or this system cannot supervise it.
    fn spawn(&self, command: Command) -> io::Result<(Child, Box<dyn Send + Sync>)>;
}

/// Commands, as a method of [`Context`].
pub trait ShellContext: AsRef<Context> {
    /// The [`Shell`] in reach.
    ///
    /// # Errors
    /// If none is provided in this scope or above it.
    fn shell(&self) -> Result<Arc<dyn Shell>, MissingService> {
        self.as_ref().get()
    }
}

impl ShellContext for Context {}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_context::Scope;

    struct ExitsWith(i32);

    #[async_trait]
    impl Shell for ExitsWith {
        async fn run(&self, _: &Context, _: &str, _: &mut Output<'_>) -> io::Result<Exit> {
            Ok(Exit::new(self.0))
        }
    }

    #[tokio::test]
    async fn a_context_gives_the_nearest_shell() {
        let root = Scope::new();
        root.provide::<dyn Shell>(Arc::new(ExitsWith(1)));
        let child = root.child();
        child.provide::<dyn Shell>(Arc::new(ExitsWith(2)));

        let exit = child.shell().unwrap().run(&child, "", &mut |_| {}).await.unwrap();
        assert_eq!(exit, Exit { code: 2, confinement: None });
    }

    #[test]
    fn a_missing_shell_is_named() {
        let error = Scope::new().shell().err().expect("none is provided");
        assert_eq!(error.service, "dyn minidsh_shell_api::Shell");
    }
}
