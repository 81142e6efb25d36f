//! Runs commands on the local system: [`LocalShell`], the usual [`Shell`](shell_api::Shell) and
//! [`Supervisor`](shell_api::Supervisor). `minidsh-tools-shell` offers it to a model.
//!
//! Each command runs with `bash` in a process group of its own, with no input and no terminal. The
//! group is killed when the command's future is dropped, as on a timeout or a cancel, and when this
//! process dies, even by `kill -9`. What a command leaves in the background lives until the scope
//! that ran it ends.
//!
//! By default a command runs in a [`Sandbox`], which lets it write only in the workspace and a few
//! other places. This example turns that off, so that it works on any Unix:
//!
//! ```
//! use minidsh_shell::{LocalShell, context::Scope, shell_api::ShellContext};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # if cfg!(not(unix)) { return Ok(()) }
//! let ctx = Scope::new();
//! ctx.mount(LocalShell::new(".").without_sandbox())?;
//!
//! let mut printed: Vec<u8> = Vec::new();
//! let shell = ctx.shell()?;
//! let exit = shell.run(&ctx, "echo hello; exit 3", &mut |bytes| printed.extend(bytes)).await?;
//! assert_eq!(printed, b"hello\n");
//! assert_eq!(exit.code, 3);
//! # Ok(()) }
//! ```
//!
//! # Limits
//!
//! Commands need Unix, and the sandbox needs Linux with Landlock or bubblewrap. Where either is
//! missing, a command fails and says so. The sandbox keeps a command from reading only what it is
//! told to hide. A daemon that leaves its process group is not killed.

#[cfg(not(target_os = "linux"))]
mod elsewhere;
#[cfg(unix)]
mod group;
#[cfg(target_os = "linux")]
mod linux;
mod local;
mod npm;
mod request;
#[cfg(unix)]
mod run;
mod sandbox;
mod support;
#[cfg(unix)]
mod watchdog;

#[cfg(not(target_os = "linux"))]
use elsewhere as system;
#[cfg(target_os = "linux")]
use linux as system;

pub use local::LocalShell;
pub use sandbox::Sandbox;
pub use support::{Gap, Support};

pub use minidsh_context as context;
pub use minidsh_shell_api as shell_api;
pub use tokio;
