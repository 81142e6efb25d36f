//! The tool `shell`, which lets a model run commands on any [`Shell`].
//!
//! The crate starts no process itself. Mount a shell first, such as the one of `minidsh-shell`, or
//! one of your own as here:
//!
//! ```
//! use minidsh_tools_shell::context::{Context, Scope};
//! use minidsh_tools_shell::shell_api::{Exit, Output, Shell, async_trait};
//! use minidsh_tools_shell::tools_api::{BoxError, Call, Tool};
//! use minidsh_tools_shell::{ShellTool, serde_json::json};
//! use std::{io, sync::Arc};
//!
//! struct NothingInstalled;
//!
//! #[async_trait]
//! impl Shell for NothingInstalled {
//!     async fn run(&self, _: &Context, line: &str, output: &mut Output<'_>) -> io::Result<Exit> {
//!         output(format!("{line}: command not found").as_bytes());
//!         Ok(Exit::new(127))
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let ctx = Scope::new();
//! ctx.provide::<dyn Shell>(Arc::new(NothingInstalled));
//! ctx.mount(ShellTool::default())?;
//!
//! // In an agent the pipeline does this, after the guards have seen the command.
//! let tool = ctx.named::<dyn Tool>("shell").ok_or("it is not offered")?;
//! let output = tool.call(Call::new(&ctx, "1", "shell", json!({"command": "make"}))).await?;
//! assert_eq!(output.text, "make: command not found\n[exit status 127]");
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! The tool takes a `command`, a `workdir`, and a `timeout_s` that is 120 by default. Its result has
//! the first and the last 12 KiB of the output, and the exit status. With
//! [a folder for it](ShellTool::with_output_folder), up to 32 MiB of a longer output is kept in a
//! file that the result names. If the output suggests that a sandbox refused something, the result
//! says what the sandbox allows.
//!
//! # Limits
//!
//! A command may do anything, so it runs alone and is never repeated after a crash. One that times
//! out or is interrupted is killed, and its outcome is `unknown`. Each call starts a new shell with
//! no input, so a model cannot answer a prompt, and `cd` does not last.

mod args;
mod capture;
mod jobs;
mod sandbox_exit;
mod screen;
mod timer;
mod tool;

pub use minidsh_context as context;
pub use minidsh_message as message;
pub use minidsh_shell_api as shell_api;
pub use minidsh_tools_api as tools_api;
pub use serde_json;

use jobs::Jobs;
use minidsh_context::{Context, Need, Plugin};
use minidsh_message::ToolSpec;
use minidsh_shell_api::Shell;
use minidsh_tools_api::session_api::{SessionData, SessionError, SessionId};
use minidsh_tools_api::{Call, ToolsContext, async_trait};
use sandbox_exit::SandboxExit;
use std::{io::ErrorKind, path::PathBuf, sync::Arc};

/// The `shell` tool. Mounting it offers it, and needs a [`Shell`].
#[derive(Debug, Clone)]
pub struct ShellTool {
    spec: Arc<ToolSpec>,
    output_folder: Option<PathBuf>,
    jobs: Option<Jobs>,
    has_screen: bool,
    has_sandbox_exit: bool,
}

impl ShellTool {
    /// Keeps long outputs as `folder/SESSION/CALL.txt`. Let the file system read there, so that
    /// the model can search them. The output of a call that belongs to no session is not kept.
    #[must_use]
    pub fn with_output_folder(self, folder: impl Into<PathBuf>) -> Self {
        ShellTool { output_folder: Some(folder.into()), ..self }
    }

    /// Gives the model what a terminal would be left showing: no colour codes, and only the last
    /// frame of a progress bar.
    #[must_use]
    pub fn with_terminal_view(self) -> Self {
        ShellTool { has_screen: true, ..self }
    }

    /// Adds the argument `background`, and the tools `job_output` and `job_stop`. The tool must be
    /// mounted as a plugin for that.
    ///
    /// A job passes the same guards as any command. The model is told of its end at its next step.
    /// It ends when its agent is closed, and is never started again.
    #[must_use]
    pub fn with_jobs(self) -> Self {
        ShellTool { jobs: Some(Jobs::default()), ..self }.with_fresh_spec()
    }

    /// Adds the argument `sandbox`, which with `false` runs one command outside the sandbox. Where
    /// the system has none, all commands run so. A person is always asked first. The tool must be
    /// mounted as a plugin for that.
    #[must_use]
    pub fn with_sandbox_exit(self) -> Self {
        ShellTool { has_sandbox_exit: true, ..self }.with_fresh_spec()
    }

    fn with_fresh_spec(self) -> Self {
        ShellTool { spec: Arc::new(args::spec(self.jobs.is_some(), self.has_sandbox_exit)), ..self }
    }

    fn output_path(&self, call: &Call) -> Option<PathBuf> {
        let folder = self.output_folder.as_ref()?;
        let session = call.session()?;
        Some(folder.join(session.id().as_str()).join(format!("{}.txt", call.id())))
    }
}

/// The output folder, so that a session's outputs are deleted with it.
struct SavedOutputs(PathBuf);

#[async_trait]
impl SessionData for SavedOutputs {
    async fn delete(&self, session: &SessionId) -> Result<(), SessionError> {
        match tokio::fs::remove_dir_all(self.0.join(session.as_str())).await {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(SessionError::store("delete saved outputs", error))
            }
            _ => Ok(()),
        }
    }
}

impl Default for ShellTool {
    fn default() -> Self {
        ShellTool {
            spec: Arc::new(args::spec(false, false)),
            output_folder: None,
            jobs: None,
            has_screen: false,
            has_sandbox_exit: false,
        }
    }
}

impl Plugin for ShellTool {
    fn needs(&self) -> Vec<Need> {
        vec![Need::of::<dyn Shell>()]
    }

    fn mount(self, ctx: &Context) {
        if let Some(folder) = &self.output_folder {
            ctx.add::<dyn SessionData>(Arc::new(SavedOutputs(folder.clone())));
        }
        if self.has_sandbox_exit {
            ctx.add_guard(SandboxExit);
            ctx.provide(Arc::new(SandboxExit));
        }
        let jobs = self.jobs.clone();
        ctx.add_tool(self);
        if let Some(jobs) = jobs {
            jobs.mount(ctx);
        }
    }
}
