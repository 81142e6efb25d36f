//! One call of the tool: its arguments, its time limit, and how the command's end is worded.

use crate::ShellTool;
use crate::capture::Capture;
use crate::timer::sleep_while_awake;
use async_trait::async_trait;
use minidsh_message::{Release, ToolSpec};
use minidsh_shell_api::{Exit, ShellContext};
use minidsh_tools_api::{
    ApprovalScope, BoxError, Call, CallDescription, CallKind, Intent, PreviewForm, Tool,
    ToolOutcome, ToolOutput, meta,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

const DEFAULT_TIMEOUT_S: u64 = 120;
const MAX_TIMEOUT_S: u64 = 86_400;
/// How programs word a refusal that may have been the sandbox's.
const REFUSALS: [&str; 14] = [
    "Permission denied",
    "Operation not permitted",
    "EACCES",
    "Read-only file system",
    "EROFS",
    "Device or resource busy",
    "Invalid cross-device link",
    // Git's words for a file that is hidden.
    "unsupported file type",
    "can only add regular files",
    "Connection refused",
    "Couldn't connect",
    "Network is unreachable",
    "Could not resolve host",
    "Temporary failure in name resolution",
];

pub(crate) fn spec() -> ToolSpec {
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
    ToolSpec::new("shell", description, parameters)
}

#[derive(Deserialize)]
struct Args<'a> {
    command: &'a str,
    /// A float, because JSON Schema counts `30.0` as an integer.
    timeout_s: Option<f64>,
}

impl Args<'_> {
    fn timeout_seconds(&self) -> u64 {
        match self.timeout_s {
            // The pipeline may have checked only that the required arguments are there.
            Some(seconds) => (seconds as u64).clamp(1, MAX_TIMEOUT_S),
            None => DEFAULT_TIMEOUT_S,
        }
    }
}

#[async_trait]
impl Tool for ShellTool {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::FIRST)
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
        let args: Args = call.parse()?;
        Ok(Intent::Command(args.command.into()))
    }

    async fn preview(&self, call: &Call) -> Option<String> {
        let args: Args = call.parse().ok()?;
        Some(args.command.into())
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let args: Args = call.parse()?;
        let shell = call.context().shell()?;
        let seconds = args.timeout_seconds();
        let mut capture = Capture::new(&call, self.output_path(&call));
        let mut sink = |bytes: &[u8]| capture.add(bytes);

        // A cancel or the timer drops the command's future, and that kills it.
        let end = tokio::select! {
            biased;
            () = call.cancelled() => End::Interrupted,
            ran = shell.run(call.context(), args.command, &mut sink) => match ran {
                Ok(exit) => End::Exited(exit),
                Err(error) => return Err(format!("Not run: {error}").into()),
            },
            () = sleep_while_awake(Duration::from_secs(seconds)) => End::TimedOut,
        };

        let printed = capture.finish();
        Ok(match end {
            End::Exited(exit) => exited(&printed, exit),
            End::Interrupted => killed(&printed, "was interrupted"),
            End::TimedOut => killed(&printed, &format!("timed out after {seconds} s (timeout_s)")),
        })
    }
}

/// How a command came to its end.
enum End {
    Exited(Exit),
    Interrupted,
    TimedOut,
}

fn exited(printed: &str, exit: Exit) -> ToolOutput {
    let outcome = if exit.code == 0 { ToolOutcome::Ok } else { ToolOutcome::Error };
    let text = format!("{printed}[exit status {}]", exit.code);
    let mut output = ToolOutput::new(outcome, text).with_meta("exit_status", exit.code);
    // Programs do not know of the sandbox, so without this a model would blame the file's mode.
    if let Some(note) = exit.confinement
        && REFUSALS.iter().any(|refusal| printed.contains(refusal))
    {
        output.text += &format!("\n[{note}]");
        output = output.with_meta(meta::NOTICE, note);
    }
    output
}

/// A command that was killed may have done any part of its work.
fn killed(printed: &str, why: &str) -> ToolOutput {
    let text = format!("{printed}[Outcome unknown: the command {why}, and was killed.]");
    ToolOutput::new(ToolOutcome::Unknown, text)
}
