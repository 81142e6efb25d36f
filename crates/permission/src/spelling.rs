//! What people mean who write a rule as they would for another tool, or for a shell.
//!
//! | Written | Meant |
//! |---|---|
//! | `Bash`, `Bash(rm:*)`, `shell(rm:*)` | `shell`, `shell(rm *)` |
//! | `Edit(src/**)`, `Write` | `write(src/**)`, `write_file` and `edit_file` |
//! | `mcp__github__push`, `mcp__github` | `github__push`, `github__*` |
//! | `read(".env")`, `read($HOME/.ssh)` | `read(.env)`, `read(~/.ssh)` |
//! | `read(.env),read(*.pem)`, `read(.env, *.pem)` | `read(.env)` and `read(*.pem)` |

const QUOTES: [char; 2] = ['"', '\''];

/// The texts of the rules that `written` stands for. None if that is unclear.
pub(crate) fn respell(written: &str) -> Option<Vec<String>> {
    let written = unquote(written);
    let list = enclosed(written, '[', ']').unwrap_or(written);
    let mut rules = Vec::new();
    for rule in split(list, |c| c == ',' || c == ';' || c.is_whitespace()) {
        let rule = unquote(rule);
        // Words with only spaces between them, such as `rm -rf`, are a command and not tools.
        if !rule.contains('(') && rule != list && !list.contains([',', ';', '(']) {
            return None;
        }
        match rule.split_once('(') {
            Some((kind, rest)) => rules.extend(with_pattern(kind, rest.strip_suffix(')')?)?),
            None => rules.extend(tool_names(rule)),
        }
    }
    Some(rules)
}

fn with_pattern(kind: &str, pattern: &str) -> Option<Vec<String>> {
    let kind = match kind.to_lowercase().as_str() {
        "shell" | "bash" | "run_shell_command" => {
            return Some(vec![format!("shell({})", command(pattern))]);
        }
        "read" | "read_file" => "read",
        "write" | "write_file" | "edit" | "edit_file" | "multiedit" => "write",
        _ => return None,
    };
    let paths = split(pattern, |c| c == ',');
    Some(paths.into_iter().map(|written| format!("{kind}({})", path(written))).collect())
}

fn tool_names(name: &str) -> Vec<String> {
    if let Some(mcp_name) = name.strip_prefix("mcp__") {
        let rest = if mcp_name.contains("__") { "" } else { "__*" };
        return vec![format!("{mcp_name}{rest}")];
    }
    let names: &[&str] = match name.to_lowercase().as_str() {
        "bash" | "run_shell_command" => &["shell"],
        "read" => &["read_file", "grep"],
        "write" | "edit" | "multiedit" => &["write_file", "edit_file"],
        "agent" => &["task"],
        _ => &[name],
    };
    names.iter().map(|name| (*name).to_owned()).collect()
}

fn command(pattern: &str) -> String {
    // Commands are matched with their quotes taken off.
    let pattern = pattern.trim().replace(QUOTES, "");
    match pattern.strip_suffix(":*") {
        Some(start) => format!("{start} *"),
        None => pattern,
    }
}

fn path(pattern: &str) -> String {
    let pattern = unquote(pattern);
    for home in ["$HOME/", "${HOME}/"] {
        if let Some(in_home) = pattern.strip_prefix(home) {
            return format!("~/{in_home}");
        }
    }
    match pattern.strip_prefix("//") {
        Some(absolute) => format!("/{absolute}"),
        None => pattern.to_owned(),
    }
}

/// `text` without the spaces and the one pair of quotes around it.
fn unquote(text: &str) -> &str {
    let text = text.trim();
    let unquoted = QUOTES
        .iter()
        .find_map(|&quote| enclosed(text, quote, quote).filter(|inner| !inner.contains(quote)));
    unquoted.unwrap_or(text)
}

fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// The pieces of `text` between the separators that stand in no brackets. None is blank.
fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut depth = 0_usize;
    let ends_piece = |c| {
        match c {
            '(' | '{' | '[' => depth += 1,
            ')' | '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && is_separator(c)
    };
    text.split(ends_piece).map(str::trim).filter(|piece| !piece.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_each_habit_means() {
        for (written, meant) in [
            ("Bash", "shell"),
            ("Bash(git push:*)", "shell(git push *)"),
            ("shell(rm:*)", "shell(rm *)"),
            (r#"shell("rm *")"#, "shell(rm *)"),
            ("shell(git commit -m 'x')", "shell(git commit -m x)"),
            ("Edit(src/**)", "write(src/**)"),
            ("Read", "read_file grep"),
            ("mcp__github", "github__*"),
            ("mcp__github__push", "github__push"),
            (r#"read(".env")"#, "read(.env)"),
            ("'read(.env)'", "read(.env)"),
            ("read($HOME/.ssh)", "read(~/.ssh)"),
            ("Read(//etc/shadow)", "read(/etc/shadow)"),
            ("read(.env),read(*.pem)", "read(.env) read(*.pem)"),
            ("read(.env) shell(rm *)\ntask", "read(.env) shell(rm *) task"),
            ("read(.env, *.{pem,key})", "read(.env) read(*.{pem,key})"),
            (r#"["read(.env)", "Bash"]"#, "read(.env) shell"),
            ("shell,task", "shell task"),
        ] {
            assert_eq!(respell(written).unwrap().join(" "), meant, "{written}");
        }
    }

    #[test]
    fn what_is_unclear_is_not_guessed() {
        for written in ["rm -rf", "exec(ls)", "shell(ls", "WebFetch(domain:example.com)"] {
            assert_eq!(respell(written), None, "{written}");
        }
    }
}
