//! Reading a `hooks.json`.

use crate::{calls, turns};
use minidsh_context::{Context, Plugin};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// The fields of a hook that only tell a front end what to show.
const FOR_DISPLAY: [&str; 3] = ["statusMessage", "description", "name"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub(crate) enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PreCompact,
    Stop,
}

impl HookEvent {
    pub(crate) fn name(self) -> String {
        format!("{self:?}")
    }
}

/// Why a file of hooks cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct HooksError(String);

/// The plugin that runs hooks. Mount it before compaction, and before any plugin that masks results.
#[derive(Debug, Clone)]
pub struct Hooks {
    pub(crate) workspace: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) hooks: Vec<Hook>,
    problems: Vec<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct Hook {
    pub(crate) event: HookEvent,
    /// None matches everything.
    matcher: Option<Regex>,
    pub(crate) command: String,
    pub(crate) timeout: Duration,
}

#[derive(Deserialize)]
struct File {
    hooks: BTreeMap<String, Vec<Group>>,
}

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    #[serde(alias = "timeoutSec")]
    timeout: Option<f64>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Hooks {
    /// None yet. Those that are added run in the folder `workspace`.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        let workspace = workspace.into();
        Hooks { project: workspace.clone(), workspace, hooks: Vec::new(), problems: Vec::new() }
    }

    /// Sets `$CLAUDE_PROJECT_DIR` and `$MINIDSH_PROJECT_DIR`, which are otherwise the workspace.
    #[must_use]
    pub fn with_project_folder(self, folder: impl Into<PathBuf>) -> Self {
        Hooks { project: folder.into(), ..self }
    }

    /// Adds the hooks of a file's text, which may have comments and trailing commas.
    ///
    /// # Errors
    ///
    /// If it is no such file, or a matcher or a timeout is wrong. A hook may be a guard, so none is
    /// dropped for a slip.
    pub fn with_file(mut self, json: &str) -> Result<Self, HooksError> {
        let json = json.trim_start_matches('\u{feff}');
        if json.trim().is_empty() {
            return Ok(self);
        }
        let file: File = jsonc_parser::parse_to_serde_value(json, &Default::default())
            .map_err(|error| HooksError(error.to_string()))?;
        for (name, groups) in file.hooks {
            let Ok(event) = HookEvent::deserialize(Value::from(name.as_str())) else {
                self.problems.push(format!("minidsh has no event {name}, so its hooks do not run"));
                continue;
            };
            for group in groups {
                let matcher = matcher_of(group.matcher.as_deref().unwrap_or_default())?;
                for entry in group.hooks {
                    self.add(event, matcher.clone(), entry)?;
                }
            }
        }
        Ok(self)
    }

    /// Each hook's event and command, for people.
    pub fn describe(&self) -> Vec<String> {
        self.hooks.iter().map(|hook| format!("{}: {}", hook.event.name(), hook.command)).collect()
    }

    /// A line for each hook or field that is not supported. Tell the user.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    fn add(
        &mut self,
        event: HookEvent,
        matcher: Option<Regex>,
        entry: Entry,
    ) -> Result<(), HooksError> {
        let name = event.name();
        if let Some(kind) = entry.kind.filter(|kind| kind != "command") {
            self.problems.push(format!("a {name} hook does not run, since its type is {kind:?}"));
            return Ok(());
        }
        let command = entry.command.ok_or(HooksError(format!("a {name} hook has no `command`")))?;
        let timeout = match entry.timeout {
            None => DEFAULT_TIMEOUT,
            Some(seconds) => Duration::try_from_secs_f64(seconds)
                .map_err(|_| HooksError(format!("{seconds} is no `timeout` in seconds")))?,
        };
        for field in entry.others.keys().filter(|field| !FOR_DISPLAY.contains(&field.as_str())) {
            self.problems.push(format!("a {name} hook runs as if it had no `{field}`"));
        }
        self.hooks.push(Hook { event, matcher, command, timeout });
        Ok(())
    }
}

/// A list of names matches each exactly. Anything else is a regular expression.
fn matcher_of(written: &str) -> Result<Option<Regex>, HooksError> {
    let written = written.trim();
    if matches!(written, "" | "*") {
        return Ok(None);
    }
    let is_list = written.chars().all(|c| c.is_alphanumeric() || "_-|, ".contains(c));
    let pattern = if is_list {
        format!("(?i)^({})$", written.replace(' ', "").replace(',', "|"))
    } else {
        written.to_owned()
    };
    let wrong = |error| HooksError(format!("the matcher {written:?} is wrong: {error}"));
    Regex::new(&pattern).map(Some).map_err(wrong)
}

impl Hook {
    /// An event that has no names, such as `Stop`, passes every matcher.
    pub(crate) fn matches(&self, names: &[String]) -> bool {
        let Some(matcher) = &self.matcher else { return true };
        names.is_empty() || names.iter().any(|name| matcher.is_match(name))
    }
}

impl Plugin for Hooks {
    fn mount(self, ctx: &Context) {
        let hooks = Arc::new(self);
        calls::mount(ctx, &hooks);
        turns::mount(ctx, &hooks);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_matches_whole_names_and_a_pattern_any_part() {
        for (matcher, name, matches) in [
            ("Edit|Write", "Write", true),
            ("Edit, Write", "edit", true),
            ("Edit", "NotebookEdit", false),
            ("mcp__git__.*", "mcp__git__push", true),
            ("^Read", "Bash", false),
        ] {
            assert_eq!(matcher_of(matcher).unwrap().unwrap().is_match(name), matches, "{matcher}");
        }
    }

    #[test]
    fn what_is_not_supported_is_named_and_the_rest_runs() {
        let file = "\u{feff}{ // mine\r\n\"hooks\": {\"Notification\": [], \"Stop\": [{\"hooks\": [
            {\"type\": \"prompt\"}, {\"command\": \"make\", \"async\": true},
        ]}]}}";
        let hooks = Hooks::new(".").with_file(file).unwrap();
        assert_eq!(hooks.describe(), ["Stop: make"]);
        assert_eq!(hooks.problems().len(), 3);
    }

    #[test]
    fn a_slip_is_an_error() {
        for file in [
            r#"{"Stop": []}"#,
            r#"{"hooks": {"Stop": [{"command": "make"}]}}"#,
            r#"{"hooks": {"Stop": [{"matcher": "(", "hooks": []}]}}"#,
            r#"{"hooks": {"Stop": [{"hooks": [{"command": "make", "timeout": -1}]}]}}"#,
        ] {
            assert!(Hooks::new(".").with_file(file).is_err(), "{file}");
        }
    }
}
