//! The `shell` tool, over any [`Shell`].
//!
//! The model gets the head and the tail of the output, 12 KiB of each, and the exit status. With a
//! folder for it, up to 32 MiB of a longer output is kept in a file that the result names.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_tools_shell::ShellTool;
//!
//! let ctx = Scope::new();
//! ctx.mount(minidsh_shell::LocalShell::new("."))?;
//! ctx.mount(ShellTool::default())?;
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```

mod capture;

use async_trait::async_trait;
use capture::Capture;
use minidsh_context::{Context, Need, Plugin};
use minidsh_message::ToolSpec;
use minidsh_shell_api::{Shell, ShellContext};
use minidsh_tools_api::{
    ApprovalScope, BoxError, Call, CallDescription, CallKind, Intent, PreviewForm, Tool,
    ToolOutcome, ToolOutput, ToolsContext, meta,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{path::PathBuf, sync::Arc, time::Duration};

const DEFAULT_TIMEOUT_S: u64 = 120;
const MAX_TIMEOUT_S: u64 = 86_400;
/// How programs word a refusal that may have been the sandbox's.
const REFUSALS: [&str; 4] =
    ["Permission denied", "Operation not permitted", "EACCES", "Couldn't connect"];

#[derive(Deserialize)]
struct Args<'a> {
    command: &'a str,
    timeout_s: Option<f64>,
}

/// The `shell` tool. Mounting it offers it.
#[derive(Debug, Clone)]
pub struct ShellTool {
    spec: Arc<ToolSpec>,
    output_folder: Option<PathBuf>,
}

impl ShellTool {
    /// Keeps long outputs as `folder/SESSION/CALL.txt`. Let the file system read there.
    #[must_use]
    pub fn with_output_folder(self, folder: impl Into<PathBuf>) -> Self {
        ShellTool { output_folder: Some(folder.into()), ..self }
    }
}

impl Default for ShellTool {
    fn default() -> Self {
        let description = "Runs a bash command in the workspace, with no input and no terminal. \
            Each call starts a new shell.";
        let timeout = format!("Seconds; {DEFAULT_TIMEOUT_S} by default");
        let parameters = json!({
            "type": "object",
            "properties": {
                "command": {"type": "string"},
                "timeout_s": {"type": "integer", "minimum": 1, "maximum": MAX_TIMEOUT_S, "description": timeout},
            },
            "required": ["command"],
        });
        ShellTool {
            spec: Arc::new(ToolSpec::new("shell", description, parameters)),
            output_folder: None,
        }
    }
}

impl Plugin for ShellTool {
    fn needs(&self) -> Vec<Need> {
        vec![Need::of::<dyn Shell>()]
    }

    fn mount(self, ctx: &Context) {
        ctx.add_tool(self);
    }
}

#[async_trait]
impl Tool for ShellTool {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn describe(&self, args: &Value) -> CallDescription {
        let command = args["command"].as_str();
        // To approve one command for good must not approve every other.
        let scope = ApprovalScope::Command(command.unwrap_or_default().to_owned());
        CallDescription::guess(args)
            .with_kind(CallKind::Execute)
            .with_subject(command)
            .with_preview_form(PreviewForm::Command)
            .with_approval_scope(scope)
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Command(call.parse::<Args>()?.command.into()))
    }

    async fn preview(&self, call: &Call) -> Option<String> {
        Some(call.parse::<Args>().ok()?.command.into())
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let (args, shell) = (call.parse::<Args>()?, call.context().shell()?);
        let seconds =
            args.timeout_s.map_or(DEFAULT_TIMEOUT_S, |s| s as u64).clamp(1, MAX_TIMEOUT_S);
        let file = self.output_folder.as_ref().zip(call.session());
        let file = file.map(|(folder, session)| {
            folder.join(session.id().as_str()).join(format!("{}.txt", call.id()))
        });
        let mut capture = Capture::new(&call, file);
        let mut sink = |bytes: &[u8]| capture.add(bytes);
        let ended = tokio::select! {
            biased;
            () = call.cancelled() => Err("was interrupted".to_owned()),
            () = tokio::time::sleep(Duration::from_secs(seconds)) => Err(format!("timed out after {seconds} s (timeout_s)")),
            exit = shell.run(call.context(), args.command, &mut sink) => Ok(exit.map_err(|e| format!("Not run: {e}"))?),
        };
        let text = capture.finish();
        let exit = match ended {
            Ok(exit) => exit,
            Err(why) => {
                let text = format!("{text}[Outcome unknown: the command {why}, and was killed.]");
                return Ok(ToolOutput::new(ToolOutcome::Unknown, text));
            }
        };
        let outcome = if exit.code == 0 { ToolOutcome::Ok } else { ToolOutcome::Error };
        let refused = REFUSALS.iter().any(|words| text.contains(words));
        let output = ToolOutput::new(outcome, format!("{text}[exit status {}]", exit.code))
            .with_meta("exit_status", exit.code);
        Ok(exit.confinement.filter(|_| refused).into_iter().fold(output, |mut output, note| {
            output.text += &format!("\n[{note}]");
            output.with_meta(meta::NOTICE, note)
        }))
    }
}
