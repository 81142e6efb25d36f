//! `!command`: a command that the user runs, in the agent's shell.

use minidsh_agent_api::Agent;
use minidsh_shell_api::ShellContext;
use minidsh_tools_api::BoxError;

/// Of a longer output, only the end is kept.
const KEPT_BYTES: usize = 32 << 10;

/// A command that has ended.
pub(crate) struct ShellRun {
    pub(crate) command: String,
    pub(crate) output: String,
    pub(crate) exit_status: i32,
}

impl ShellRun {
    /// What the model is told.
    pub(crate) fn as_message(&self) -> String {
        let ShellRun { command, output, exit_status } = self;
        format!("I ran `{command}`, which ended with exit status {exit_status}:\n\n{output}")
    }
}

/// Runs `command` outside any sandbox, since it is the user's own. `show` gets its output as it comes.
pub(crate) async fn run(
    agent: &Agent,
    command: &str,
    show: impl Fn(String) + Send + Sync,
) -> Result<ShellRun, BoxError> {
    let ctx = agent.context();
    let shell = ctx.shell().map_err(|_| "this agent has no shell to run that in")?;
    let mut kept = Vec::new();
    let mut left_out = 0;
    let mut sink = |bytes: &[u8]| {
        show(String::from_utf8_lossy(bytes).into_owned());
        kept.extend_from_slice(bytes);
        let excess = kept.len().saturating_sub(KEPT_BYTES);
        kept.drain(..excess);
        left_out += excess;
    };
    let exit = shell.run_unconfined(ctx, command, &mut sink).await?;

    let mut output = String::from_utf8_lossy(&kept).into_owned();
    if left_out > 0 {
        output.insert_str(0, &format!("[The first {left_out} bytes are left out.]\n"));
    }
    Ok(ShellRun { command: command.to_owned(), output, exit_status: exit.code })
}
