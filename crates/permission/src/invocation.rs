//! The programs that one command may start, as deny rules see them.
//!
//! An allow rule must match a command as it stands. A deny rule has to find its program under any
//! disguise: `shell(rm *)` must catch `A=1 rm x`, `/bin/rm x` and `sudo -u me rm x`.

use crate::word::Word;

/// Programs that run the rest of their words as a command.
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "chrt", "command", "doas", "env", "exec", "find", "flock", "ionice",
    "nice", "nohup", "setsid", "stdbuf", "strace", "sudo", "taskset", "time", "timeout", "watch",
    "xargs",
];

/// Programs that run text as commands.
const INTERPRETERS: &[&str] =
    &[".", "alias", "bash", "dash", "eval", "sh", "source", "trap", "zsh"];

/// How many of a wrapper's words are tried as the start of a command. Each try copies the rest.
const MAX_WRAPPER_WORDS: usize = 32;

/// A program with its arguments.
pub(crate) struct Invocation<'a> {
    pub(crate) program: &'a str,
    pub(crate) arguments: &'a [Word],
    /// The two together.
    pub(crate) text: String,
    /// Set if some of it is known only when it runs: all that comes before that part.
    pub(crate) known_prefix: Option<String>,
}

/// Every way to read `command` as the start of a program.
pub(crate) fn invocations(command: &[Word]) -> Vec<Invocation<'_>> {
    let assignments = command.iter().take_while(|word| word.is_assignment).count();
    let words = &command[assignments..];

    // Each wrapper has options of its own, so any of its words may be the program that it runs.
    let is_wrapper = words.first().is_some_and(|first| WRAPPERS.contains(&first.file_name()));
    let candidates = if is_wrapper { MAX_WRAPPER_WORDS } else { 1 };

    let mut found = Vec::new();
    for (position, program) in words.iter().enumerate().take(candidates) {
        let arguments = &words[position + 1..];
        let may_run_anything = !program.is_literal || is_interpreter(program, position);
        for name in [program.text.as_str(), program.file_name()] {
            let text = command_text(name, arguments);
            let known_prefix =
                if may_run_anything { Some(String::new()) } else { known_prefix(name, arguments) };
            found.push(Invocation { program: name, arguments, text, known_prefix });
        }
    }
    found
}

fn is_interpreter(program: &Word, position: usize) -> bool {
    // Among a wrapper's words a dot is the current folder, as in `find . -name x`.
    if position > 0 && program.text == "." {
        return false;
    }
    INTERPRETERS.contains(&program.file_name())
}

/// The text before the first argument that the shell expands, if there is such an argument.
fn known_prefix(name: &str, arguments: &[Word]) -> Option<String> {
    let first_unknown = arguments.iter().position(|word| !word.is_literal)?;
    Some(command_text(name, &arguments[..first_unknown]) + " ")
}

fn command_text(name: &str, arguments: &[Word]) -> String {
    let mut text = name.to_owned();
    for argument in arguments {
        text.push(' ');
        text.push_str(&argument.text);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<Word> {
        line.split(' ').map(|word| Word::new(word, word.contains('='))).collect()
    }

    #[test]
    fn variables_folders_and_wrappers_are_seen_through() {
        for (line, expected) in [
            ("A=1", &[][..]),
            ("A=1 /bin/rm x", &["/bin/rm x", "rm x"]),
            ("sudo rm x", &["sudo rm x", "rm x", "x"]),
            ("echo rm x", &["echo rm x"]),
        ] {
            let mut texts: Vec<String> =
                invocations(&words(line)).into_iter().map(|found| found.text).collect();
            texts.dedup();
            assert_eq!(texts, expected, "{line}");
        }
    }

    #[test]
    fn how_much_of_a_command_is_known_before_it_runs() {
        for (line, expected) in [
            ("git log -p", None),
            ("git log $REV -p", Some("git log ")),
            ("$GIT log", Some("")),
            ("/bin/sh script", Some("")),
            (". script", Some("")),
        ] {
            assert_eq!(invocations(&words(line))[0].known_prefix.as_deref(), expected, "{line}");
        }
    }
}
