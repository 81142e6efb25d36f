//! Environment variables in a server's settings, which keep secrets out of the file.

use std::env;
use std::path::Path;

/// Puts values in place of `${…}`, and the user's home in place of a leading `~/`.
///
/// Fails if a variable is not set and has no default.
pub(crate) fn expand(text: &str, workspace: &Path) -> Result<String, String> {
    let mut expanded = String::new();
    let mut remaining = text;
    if text == "~" || text.starts_with("~/") {
        expanded = home()?;
        remaining = &text[1..];
    }
    while let Some((before, opened)) = remaining.split_once("${") {
        let Some((reference, after)) = opened.split_once('}') else { break };
        expanded.push_str(before);
        expanded.push_str(&resolve(reference, workspace)?);
        remaining = after;
    }
    expanded.push_str(remaining);
    Ok(expanded)
}

fn resolve(reference: &str, workspace: &Path) -> Result<String, String> {
    let reference = reference.strip_prefix("env:").unwrap_or(reference);
    if let Some((name, default)) = reference.split_once(":-") {
        // As in a shell, an empty value counts as none.
        return Ok(env::var(name)
            .ok()
            .filter(|value| !value.is_empty())
            .unwrap_or_else(|| default.to_owned()));
    }
    if let Ok(value) = env::var(reference) {
        return Ok(value);
    }
    match reference {
        "workspaceFolder" => Ok(workspace.display().to_string()),
        "userHome" => home(),
        input if input.starts_with("input:") => Err(format!(
            "no one is asked for ${{{input}}}; use an environment variable, as in ${{env:NAME}}"
        )),
        _ => Err(format!("the variable {reference} is not set")),
    }
}

fn home() -> Result<String, String> {
    Ok(env::home_dir().ok_or("the user has no home folder")?.display().to_string())
}

#[cfg(test)]
mod tests {
    fn expand(text: &str) -> Result<String, String> {
        super::expand(text, "/project".as_ref())
    }

    #[test]
    fn references_are_replaced_and_all_else_stays() {
        let path = std::env::var("PATH").unwrap();
        let cases = [
            ("plain $PATH", "plain $PATH".to_owned()),
            ("<${PATH}|${PATH}>", format!("<{path}|{path}>")),
            ("${env:PATH}", path.clone()),
            ("${workspaceFolder}/a~/b", "/project/a~/b".to_owned()),
            ("~/a", format!("{}/a", std::env::home_dir().unwrap().display())),
            ("${PATH:-unused}", path),
            ("${MINIDSH_UNSET:-a default}", "a default".to_owned()),
            ("${MINIDSH_UNSET:-}", String::new()),
            ("never closed: ${PATH", "never closed: ${PATH".to_owned()),
        ];
        for (text, expected) in cases {
            assert_eq!(expand(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_missing_variable_is_named() {
        let error = expand("Bearer ${MINIDSH_UNSET}").unwrap_err();
        assert_eq!(error, "the variable MINIDSH_UNSET is not set");
    }
}
