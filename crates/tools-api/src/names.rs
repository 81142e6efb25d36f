//! Arguments under the names that models know from other harnesses.

use minidsh_message::ToolSpec;
use serde_json::{Map, Value};

/// Another name for an argument.
#[derive(Debug, Clone, Copy)]
pub struct Alias {
    other: &'static str,
    /// None for a remark.
    own: Option<&'static str>,
    convert: fn(&Value) -> Option<Value>,
}

impl Alias {
    /// `other` means `own`.
    pub const fn new(other: &'static str, own: &'static str) -> Self {
        Alias::converting(other, own, |value| Some(value.clone()))
    }

    /// `other` means `own`, with the value that `convert` gives. It gives `None` to refuse a value.
    pub const fn converting(
        other: &'static str,
        own: &'static str,
        convert: fn(&Value) -> Option<Value>,
    ) -> Self {
        Alias { other, own: Some(own), convert }
    }

    /// `other` asks for nothing, like a description of the call for people.
    pub const fn remark(other: &'static str) -> Self {
        Alias { other, own: None, convert: |_| None }
    }
}

/// `args` under the names that `spec` has, or `None` if they have only those.
///
/// ```
/// use minidsh_tools_api::{Alias, message::ToolSpec, serde_json::json, translate_names};
///
/// let spec = ToolSpec::new("read", "", json!({"properties": {"path": {}}}));
/// let aliases = [Alias::new("file_path", "path")];
///
/// let translated = translate_names(&json!({"file_path": "a"}), &spec, &aliases);
/// assert_eq!(translated, Ok(Some(json!({"path": "a"}))));
/// assert!(translate_names(&json!({"file": "a"}), &spec, &aliases).is_err());
/// ```
///
/// # Errors
/// For any other name, with the list of the tool's own, and for two values under one name.
pub fn translate_names(
    args: &Value,
    spec: &ToolSpec,
    aliases: &[Alias],
) -> Result<Option<Value>, String> {
    let properties = &spec.parameters["properties"];
    let is_own = |name: &str| properties.get(name).is_some();
    let Some(given) = args.as_object() else { return Ok(None) };
    if given.keys().all(|name| is_own(name)) {
        return Ok(None);
    }
    let refusal = |why: String| {
        let names: Vec<&str> =
            properties.as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect();
        format!("{why}. {} takes: {}.", spec.name, names.join(", "))
    };

    let mut translated = Map::new();
    for (name, value) in given {
        let (own, value) = match aliases.iter().find(|alias| alias.other == name) {
            _ if is_own(name) => (name.as_str(), value.clone()),
            _ if value.is_null() => continue,
            Some(Alias { own: None, .. }) => continue,
            Some(Alias { own: Some(own), convert, .. }) if is_own(own) => {
                let unusable = || refusal(format!("`{name}` cannot have that value"));
                (*own, convert(value).ok_or_else(unusable)?)
            }
            _ => return Err(refusal(format!("there is no argument `{name}`"))),
        };
        let earlier = translated.insert(own.to_owned(), value.clone());
        if earlier.is_some_and(|earlier| earlier != value) {
            return Err(refusal(format!("`{own}` is given twice, under two names")));
        }
    }
    Ok(Some(Value::Object(translated)))
}

/// What the hooks and agent files of other harnesses call the tool `name`. The usual name is the first.
///
/// ```
/// use minidsh_tools_api::names_elsewhere;
///
/// assert_eq!(names_elsewhere("shell"), ["Bash"]);
/// assert_eq!(names_elsewhere("github__push"), ["mcp__github__push"]);
/// ```
pub fn names_elsewhere(name: &str) -> Vec<String> {
    let names: &[&str] = match name {
        "shell" => &["Bash"],
        "job_output" => &["BashOutput", "TaskOutput"],
        "job_stop" => &["KillShell", "KillBash", "TaskStop"],
        "read_file" => &["Read", "NotebookRead"],
        "write_file" => &["Write", "apply_patch"],
        "edit_file" => &["Edit", "MultiEdit", "apply_patch"],
        "glob" => &["Glob", "LS"],
        "grep" => &["Grep"],
        "task" => &["Task", "Agent"],
        "ask_user" => &["AskUserQuestion"],
        "propose_plan" => &["ExitPlanMode"],
        _ if name.contains("__") => return vec![format!("mcp__{name}")],
        _ => &[],
    };
    names.iter().map(|name| (*name).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn nothing_that_asks_for_something_is_dropped() {
        let spec = ToolSpec::new("run", "", json!({"properties": {"command": {}, "seconds": {}}}));
        let aliases = [
            Alias::new("cmd", "command"),
            Alias::converting("ms", "seconds", |ms| Some(json!(ms.as_u64()? / 1000))),
            Alias::remark("why"),
            Alias::new("detach", "background"),
        ];
        let refused = |why| Err(format!("{why}. run takes: command, seconds."));
        for (args, expected) in [
            (json!({"command": "a"}), Ok(None)),
            (
                json!({"cmd": "a", "ms": 2000, "why": "b", "other": null}),
                Ok(Some(json!({"command": "a", "seconds": 2}))),
            ),
            (json!({"cmd": "a", "command": "a"}), Ok(Some(json!({"command": "a"})))),
            (
                json!({"cmd": "a", "command": "b"}),
                refused("`command` is given twice, under two names"),
            ),
            (json!({"ms": "soon"}), refused("`ms` cannot have that value")),
            (json!({"detach": true}), refused("there is no argument `detach`")),
            (json!({"folder": "a"}), refused("there is no argument `folder`")),
        ] {
            assert_eq!(translate_names(&args, &spec, &aliases), expected, "{args}");
        }
    }
}
