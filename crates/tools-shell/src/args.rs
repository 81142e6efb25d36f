//! The arguments of `shell`.

use minidsh_message::ToolSpec;
use minidsh_tools_api::{Alias, BoxError};
use serde::Deserialize;
use serde_json::{Value, json};

const DEFAULT_TIMEOUT_S: u64 = 120;
pub(crate) const MAX_TIMEOUT_S: u64 = 86_400;

pub(crate) const ALIASES: [Alias; 13] = [
    Alias::new("cmd", "command"),
    Alias::new("cwd", "workdir"),
    Alias::new("directory", "workdir"),
    Alias::new("dir_path", "workdir"),
    Alias::new("working_directory", "workdir"),
    Alias::converting("timeout", "timeout_s", seconds_of_milliseconds),
    Alias::converting("timeout_ms", "timeout_s", seconds_of_milliseconds),
    Alias::new("run_in_background", "background"),
    Alias::new("is_background", "background"),
    Alias::converting("dangerouslyDisableSandbox", "sandbox", |is| Some(json!(!is.as_bool()?))),
    Alias::remark("description"),
    Alias::remark("explanation"),
    Alias::remark("justification"),
];

pub(crate) fn seconds_of_milliseconds(milliseconds: &Value) -> Option<Value> {
    let seconds = (milliseconds.as_f64()? / 1000.0).ceil() as u64;
    Some(json!(seconds.clamp(1, MAX_TIMEOUT_S)))
}

pub(crate) fn spec(has_jobs: bool, has_sandbox_exit: bool) -> ToolSpec {
    let description = "Runs a bash command in the workspace, with no input and no terminal. \
            Each call starts a new shell.";
    let timeout = format!("Seconds; {DEFAULT_TIMEOUT_S} by default");
    let mut properties = json!({
        "command": {"type": "string"},
        "timeout_s": {"type": "integer", "minimum": 1, "maximum": MAX_TIMEOUT_S, "description": timeout},
        "workdir": {"type": "string", "description": "The folder to run it in"},
    });
    if has_jobs {
        properties["background"] =
            json!({"type": "boolean", "description": "Start it as a job, as for a server"});
    }
    if has_sandbox_exit {
        let description = "False asks the user to let this one command out of the sandbox";
        properties["sandbox"] = json!({"type": "boolean", "description": description});
    }
    let parameters = json!({"type": "object", "properties": properties, "required": ["command"]});
    ToolSpec::new("shell", description, parameters)
}

#[derive(Deserialize)]
pub(crate) struct Args<'a> {
    pub(crate) command: &'a str,
    /// A float, because JSON Schema counts `30.0` as an integer.
    timeout_s: Option<f64>,
    workdir: Option<&'a str>,
    pub(crate) background: Option<bool>,
}

impl Args<'_> {
    pub(crate) fn given_timeout_seconds(&self) -> Option<u64> {
        // The pipeline may have checked only that the required arguments are there.
        self.timeout_s.map(|seconds| (seconds as u64).clamp(1, MAX_TIMEOUT_S))
    }

    pub(crate) fn timeout_seconds(&self) -> u64 {
        self.given_timeout_seconds().unwrap_or(DEFAULT_TIMEOUT_S)
    }

    /// None for the workspace.
    pub(crate) fn folder(&self) -> Option<&str> {
        self.workdir.filter(|folder| !matches!(*folder, "" | "." | "./"))
    }

    /// The command, after a change to its folder.
    pub(crate) fn line(&self) -> Result<String, BoxError> {
        let Some(folder) = self.folder() else { return Ok(self.command.into()) };
        // With `./`, `cd` neither takes the folder for an option nor looks for it in CDPATH.
        let (start, rest) = match folder.strip_prefix('~') {
            Some(in_home) if in_home.is_empty() || in_home.starts_with('/') => {
                ("~/", in_home.trim_start_matches('/'))
            }
            _ if folder.starts_with('/') => ("", folder),
            _ => ("./", folder),
        };
        Ok(format!("cd {start}{} || exit; {}", shlex::try_quote(rest)?, self.command))
    }
}
