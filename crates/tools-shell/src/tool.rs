//! One call of the tool: its time limit, and how the command's end is worded.

use crate::ShellTool;
use crate::args::{ALIASES, Args};
use crate::capture::Capture;
use crate::sandbox_exit;
use crate::screen::Screen;
use crate::timer::sleep_while_awake;
use async_trait::async_trait;
use minidsh_context::Context;
use minidsh_message::{Release, ToolSpec};
use minidsh_shell_api::{Exit, Output, Shell, ShellContext};
use minidsh_tools_api::session_api::replays_release_before;
use minidsh_tools_api::{
    ApprovalScope, BoxError, Call, CallDescription, CallKind, Intent, PreviewForm, Tool,
    ToolOutcome, ToolOutput, meta, translate_names,
};
use serde::Deserialize;
use serde_json::Value;
use std::{io, sync::Arc, time::Duration};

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

#[async_trait]
impl Tool for ShellTool {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::FIRST)
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate_names(args, &self.spec, &ALIASES)
    }

    fn describe(&self, args: &Value) -> CallDescription {
        let command = args["command"].as_str();
        let parsed = Args::deserialize(args).ok();
        let line = parsed.as_ref().and_then(|args| args.line().ok());
        // To approve one command for good must not approve every other, nor it in another folder.
        let scope = line.unwrap_or_else(|| command.unwrap_or_default().to_owned());
        CallDescription::guess(args)
            .with_kind(CallKind::Execute)
            .with_subject(command)
            .with_folder(parsed.as_ref().and_then(Args::folder))
            .with_preview_form(PreviewForm::Command)
            .with_approval_scope(ApprovalScope::Command(scope))
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        let args: Args = call.parse()?;
        Ok(Intent::Command(args.command.into()))
    }

    async fn preview(&self, call: &Call) -> Option<String> {
        let line = call.parse::<Args>().ok()?.line().ok()?;
        // Another guard's reason may be the one that the person is given.
        match sandbox_exit::reason_to_ask(call).filter(|_| self.has_sandbox_exit) {
            Some(reason) => Some(format!("# Note: {reason}.\n{line}")),
            None => Some(line),
        }
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let args: Args = call.parse()?;
        let launch = Launch {
            shell: call.context().shell()?,
            line: args.line()?,
            is_unconfined: sandbox_exit::is_let_out(&call)?,
        };
        let replays_first_release = replays_release_before(call.context(), Release::SECOND);
        let wants_screen = self.has_screen && !replays_first_release;
        let screen = if wants_screen { Some(Screen::default()) } else { None };
        if let Some(jobs) = &self.jobs
            && args.background == Some(true)
        {
            let capture = Capture::new(None, None, screen);
            return jobs.start(&call, launch, capture, args.given_timeout_seconds()).await;
        }

        let seconds = args.timeout_seconds();
        let mut capture = Capture::new(Some(call.clone()), self.output_path(&call), screen);
        let mut sink = |bytes: &[u8]| capture.add(bytes);
        // A cancel or the timer drops the command's future, and that kills it.
        let end = tokio::select! {
            biased;
            () = call.cancelled() => End::Interrupted,
            ran = launch.run(call.context(), &mut sink) => match ran {
                Ok(exit) => End::Exited(exit),
                Err(error) => return Err(format!("Not run: {error}").into()),
            },
            () = sleep_while_awake(Duration::from_secs(seconds)) => End::TimedOut,
        };

        let printed = capture.take();
        Ok(match end {
            End::Exited(exit) => {
                exited(&printed, exit, self.has_sandbox_exit && !replays_first_release)
            }
            End::Interrupted => killed(&printed, "was interrupted"),
            End::TimedOut => killed(&printed, &format!("timed out after {seconds} s (timeout_s)")),
        })
    }
}

/// A command that is ready to run.
pub(crate) struct Launch {
    shell: Arc<dyn Shell>,
    pub(crate) line: String,
    is_unconfined: bool,
}

impl Launch {
    pub(crate) async fn run(&self, ctx: &Context, output: &mut Output<'_>) -> io::Result<Exit> {
        if self.is_unconfined {
            self.shell.run_unconfined(ctx, &self.line, output).await
        } else {
            self.shell.run(ctx, &self.line, output).await
        }
    }
}

/// How a command came to its end.
enum End {
    Exited(Exit),
    Interrupted,
    TimedOut,
}

fn exited(printed: &str, exit: Exit, may_leave_sandbox: bool) -> ToolOutput {
    let outcome = if exit.code == 0 { ToolOutcome::Ok } else { ToolOutcome::Error };
    let text = format!("{printed}[exit status {}]", exit.code);
    let mut output = ToolOutput::new(outcome, text).with_meta("exit_status", exit.code);
    // Programs do not know of the sandbox, so without this a model would blame the file's mode.
    if let Some(note) = exit.confinement
        && REFUSALS.iter().any(|refusal| printed.contains(refusal))
    {
        output.text += &format!("\n[{note}]");
        if may_leave_sandbox {
            output.text += "\n[If the command needs more, send it with `sandbox: false`.]";
        }
        output = output.with_meta(meta::NOTICE, note);
    }
    output
}

/// A command that was killed may have done any part of its work.
fn killed(printed: &str, why: &str) -> ToolOutput {
    let text = format!("{printed}[Outcome unknown: the command {why}, and was killed.]");
    ToolOutput::new(ToolOutcome::Unknown, text)
}
