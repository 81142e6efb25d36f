//! Runs commands on this machine, each in a process group that ends on a timeout, on a cancel, and
//! when this process dies. A daemon that leaves its group escapes.
//!
//! Commands need Unix, and the [`Sandbox`] needs Linux with Landlock. Where either is missing, a
//! command fails and says so.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_shell::{LocalShell, Sandbox};
//!
//! let ctx = Scope::new();
//! ctx.mount(LocalShell::new(".").with_sandbox(Sandbox::default().without_tcp()))?;
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```

#[cfg(unix)]
mod group;
mod local;
#[cfg(unix)]
mod run;
mod sandbox;

pub use local::LocalShell;
pub use sandbox::Sandbox;
