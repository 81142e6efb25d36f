//! One rule or server of another harness, as minidsh writes it.

use minidsh::permission::Rule;
use serde_json::{Map, Value, json};

/// Our rules for one of Claude Code's. None if it is about something that minidsh does not have.
///
/// `levels_up` leads from the workspace to the project whose rule it is.
pub(super) fn convert(written: &str, levels_up: Option<usize>) -> Option<Vec<String>> {
    let mut written = written.trim().to_owned();
    // In a path, one slash starts at the project, and two at the top.
    if !written.starts_with("Bash(") && written.contains("(/") && !written.contains("(//") {
        written = written.replacen("(/", "(./", 1);
    }
    if let Some(rest) = written.strip_prefix("Read(") {
        written = format!("read({rest}");
    }
    if written == "Grep" || written == "Glob" {
        return Some(vec![written.to_lowercase()]);
    }
    let mut converted = Vec::new();
    for rule in Rule::parse_denials(&written).ok()? {
        let meant = rule.probably_meant();
        // What was not respelt is a tool that only the other harness has.
        let rules = if meant.is_empty() && !rule.is_about_tools() { vec![rule] } else { meant };
        for rule in rules {
            converted.push(rule.for_subfolder(levels_up.unwrap_or(0)).ok()?.to_string());
        }
    }
    if converted.is_empty() { None } else { Some(converted) }
}

/// Whether a call could match both of our rules. Any two about reading, or about writing, may.
pub(super) fn may_overlap(one: &str, other: &str) -> bool {
    start_of(one).starts_with(start_of(other)) || start_of(other).starts_with(start_of(one))
}

fn start_of(rule: &str) -> &str {
    match rule.split('(').next().unwrap_or(rule) {
        "write" | "write_file" | "edit_file" => "write",
        "read" | "read_file" | "grep" => "read",
        _ => rule.split('*').next().unwrap_or(rule).trim_end_matches([' ', ')']),
    }
}

/// The server, and the fields of `entry` that have no counterpart.
pub(super) fn convert_server(entry: &Value) -> (Value, Vec<String>) {
    let mut server = Map::new();
    let mut headers = Map::new();
    let mut unknown = Vec::new();
    let variable = |name: &Value| format!("${{{}}}", name.as_str().unwrap_or_default());
    let seconds = |value: &Value| json!(value.as_f64().map(|seconds| seconds.ceil() as u64));
    for (field, value) in super::entries(entry) {
        match field.as_str() {
            "command" | "args" | "env" | "cwd" | "url" | "type" | "oauth" | "disabled" => {
                server.insert(field.clone(), value.clone());
            }
            "headers" | "http_headers" => {
                headers.extend(value.as_object().cloned().unwrap_or_default())
            }
            "env_http_headers" => {
                headers.extend(
                    super::entries(value)
                        .map(|(header, name)| (header.clone(), json!(variable(name)))),
                );
            }
            "bearer_token_env_var" => {
                headers
                    .insert("Authorization".into(), json!(format!("Bearer {}", variable(value))));
            }
            "enabled" => _ = server.insert("disabled".into(), json!(value == false)),
            "startup_timeout_sec" => _ = server.insert("startup_timeout_s".into(), seconds(value)),
            "tool_timeout_sec" => _ = server.insert("timeout_s".into(), seconds(value)),
            _ => unknown.push(field.clone()),
        }
    }
    if !headers.is_empty() {
        server.insert("headers".into(), headers.into());
    }
    (server.into(), unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_keeps_its_meaning_or_is_left_out() {
        for (written, ours) in [
            ("Bash(npm run test:*)", "shell(npm run test *)"),
            ("Bash(/bin/ls)", "shell(/bin/ls)"),
            ("Read(./.env)", "read(./.env)"),
            ("Edit(/docs/**)", "write(./docs/**)"),
            ("Read(//etc/passwd)", "read(/etc/passwd)"),
            ("Grep", "grep"),
            ("mcp__github", "github__*"),
            ("WebFetch(domain:example.com)", ""),
            ("WebSearch", ""),
        ] {
            assert_eq!(convert(written, Some(0)).unwrap_or_default().join(" "), ours, "{written}");
        }
    }

    #[test]
    fn a_narrower_rule_overlaps_a_wider_one() {
        assert!(may_overlap("shell(git *)", "shell(git push *)"));
        assert!(may_overlap("shell", "shell(git push *)"));
        assert!(may_overlap("edit_file", "write(./src/gen/**)"));
        assert!(!may_overlap("shell(git log *)", "shell(git push *)"));
    }
}
