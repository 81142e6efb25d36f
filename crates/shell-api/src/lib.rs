//! The seam for commands: a [`Shell`] runs a model's command line, and a [`Supervisor`] starts
//! helper programs that must not outlive this process.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_shell_api::ShellContext;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(minidsh_shell::LocalShell::new(".").without_sandbox())?;
//!
//! let mut output = Vec::new();
//! let exit = ctx.shell()?.run(&ctx, "echo hello; exit 3", &mut |bytes| output.extend(bytes)).await?;
//! assert_eq!((exit.code, &output[..]), (3, &b"hello\n"[..]));
//! # Ok(()) }
//! ```

pub use async_trait::async_trait;

use minidsh_context::{Context, MissingService};
use std::{io, sync::Arc};
use tokio::process::{Child, Command};

/// How a command ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exit {
    /// Its exit status, or 128 plus the signal that killed it.
    pub code: i32,
    /// What the sandbox it ran in allows and how to change that, in case it was refused something.
    pub confinement: Option<String>,
}

impl Exit {
    /// The end of a command that ran unconfined.
    pub fn new(code: i32) -> Self {
        Exit { code, confinement: None }
    }
}

/// Where a command's output goes as it comes.
pub type Output<'a> = dyn FnMut(&[u8]) + Send + 'a;

/// The service that runs command lines.
#[async_trait]
pub trait Shell: Send + Sync + 'static {
    /// Runs `command` with no input, and gives both its output streams to `output`.
    ///
    /// Dropping the future ends the command and its children. What it leaves running in the
    /// background ends with the scope of `ctx`.
    async fn run(&self, ctx: &Context, command: &str, output: &mut Output<'_>) -> io::Result<Exit>;
}

/// The service that starts local programs which end when this process does, even if it is killed.
pub trait Supervisor: Send + Sync + 'static {
    /// Starts `command`. Dropping the second value ends it and its children.
    fn spawn(&self, command: Command) -> io::Result<(Child, Box<dyn Send + Sync>)>;
}

/// Commands, as a method of [`Context`].
pub trait ShellContext: AsRef<Context> {
    /// The [`Shell`] in reach.
    fn shell(&self) -> Result<Arc<dyn Shell>, MissingService> {
        self.as_ref().get()
    }
}

impl ShellContext for Context {}
