//! What a command line would run and redirect, as far as that can be told before it runs.
//!
//! The line is parsed with tree-sitter's grammar for bash. Only syntax that is listed here is
//! trusted. Anything else marks the line as *unclear*, and no `shell(…)` rule allows such a line.

use crate::rule::Access;
use crate::word::Word;
use tree_sitter::{Node, Parser, Tree};

/// A longer command line is not parsed, and counts as unclear.
const MAX_BYTES: usize = 128 << 10;

/// A line with more commands is unclear too. Nested commands each hold the text of all those inside
/// them, so without a bound their words could fill the memory.
const MAX_COMMANDS: usize = 256;

/// Redirecting to these changes no file.
const HARMLESS_TARGETS: &[&str] = &["/dev/null", "/dev/stdout", "/dev/stderr"];

/// Syntax that does nothing but hold other syntax, or stand for text. All else is unclear:
/// functions, loops that set variables, arithmetic, and expansions that can run commands.
const PLAIN_SYNTAX: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "subshell",
    "compound_statement",
    "negated_command",
    "redirected_statement",
    "if_statement",
    "elif_clause",
    "else_clause",
    "while_statement",
    "do_group",
    "comment",
    "command_name",
    "word",
    "number",
    "string",
    "string_content",
    "raw_string",
    "concatenation",
    "command_substitution",
    "process_substitution",
    "simple_expansion",
    "variable_name",
    "special_variable_name",
    "file_descriptor",
    "herestring_redirect",
    "heredoc_start",
    "heredoc_body",
    "heredoc_content",
    "heredoc_end",
];

/// A parsed command line.
#[derive(Debug, Default)]
pub(crate) struct Script {
    /// The words of every simple command, however deep in lists, pipes and substitutions.
    pub(crate) commands: Vec<Vec<Word>>,
    /// The places in `commands` of each `cat` that only quotes a text, as in `"$(cat <<'END' …)"`.
    pub(crate) quoting_cats: Vec<usize>,
    pub(crate) redirections: Vec<Redirection>,
    /// Whether the line may do more than its commands and redirections say.
    pub(crate) is_unclear: bool,
}

/// A file that the shell itself opens, as in `> file` or `< file`.
#[derive(Debug)]
pub(crate) struct Redirection {
    pub(crate) access: Access,
    pub(crate) file: String,
}

/// A node that is still to be looked at.
struct Unvisited<'tree> {
    node: Node<'tree>,
    parent_is_command: bool,
}

impl Script {
    pub(crate) fn parse(line: &str) -> Script {
        let Some(tree) = syntax_tree(line) else {
            return Script { is_unclear: true, ..Script::default() };
        };
        let mut script = Script::default();
        script.walk(tree.root_node(), line);

        // The parser and bash disagree about continued words and about odd spaces.
        let may_be_misread =
            tree.root_node().has_error() || continues_inside_a_word(line) || has_odd_spaces(line);
        if may_be_misread || script.has_too_many_commands() || script.may_redirect_elsewhere() {
            script.is_unclear = true;
        }
        script
    }

    /// Visits the nodes in the order of the line. It keeps a stack of its own, since a line can be
    /// nested too deeply for recursion.
    fn walk(&mut self, root: Node, line: &str) {
        let mut stack = vec![Unvisited { node: root, parent_is_command: false }];
        while let Some(Unvisited { node, parent_is_command }) = stack.pop() {
            if self.has_too_many_commands() {
                return;
            }
            match node.kind() {
                "command" => self.add_command(node, line),
                // Its command is the next node to be visited.
                "command_substitution" if only_quotes_a_text(node, line) => {
                    self.quoting_cats.push(self.commands.len());
                }
                // It is one of that command's words already.
                "variable_assignment" if parent_is_command => {}
                // `PATH=.` on its own changes what the next command means, so it must be allowed too.
                "variable_assignment" => self.commands.push(vec![word(node, line)]),
                "file_redirect" => self.add_redirection(node, line),
                _ => self.is_unclear |= !is_plain(node, line),
            }
            for child in named_children(node).into_iter().rev() {
                stack.push(Unvisited { node: child, parent_is_command: node.kind() == "command" });
            }
        }
    }

    fn add_command(&mut self, node: Node, line: &str) {
        let words: Vec<Word> = named_children(node)
            .into_iter()
            .filter(|child| !child.kind().ends_with("_redirect"))
            .map(|child| word(child, line))
            .collect();
        let program = words.iter().find(|word| !word.is_assignment);
        if program.is_some_and(|program| !program.is_literal) {
            self.is_unclear = true;
        }
        self.commands.push(words);
    }

    fn add_redirection(&mut self, node: Node, line: &str) {
        let operator = operator(node);
        let targets: Vec<Word> = named_children(node)
            .into_iter()
            .filter(|child| child.kind() != "file_descriptor")
            .map(|child| word(child, line))
            .collect();
        match targets.as_slice() {
            // `>&-` closes a descriptor.
            [] if operator.ends_with('-') => {}
            // `2>&1` copies one.
            [target] if operator.ends_with('&') && is_digits(&target.text) => {}
            [target] if HARMLESS_TARGETS.contains(&target.text.as_str()) => {}
            [target] if target.is_literal => {
                let access = if operator == "<" { Access::Read } else { Access::Write };
                self.redirections.push(Redirection { access, file: target.text.clone() });
            }
            // The file is not known yet, or the parser took arguments of the command for more files.
            _ => self.is_unclear = true,
        }
    }

    fn has_too_many_commands(&self) -> bool {
        self.commands.len() > MAX_COMMANDS
    }

    /// After a change of folder, a relative path is no longer the file that it seems to be.
    fn may_redirect_elsewhere(&self) -> bool {
        let changes_folder = |word: &Word| matches!(word.text.as_str(), "cd" | "pushd" | "popd");
        self.has_relative_redirection() && self.commands.iter().flatten().any(changes_folder)
    }

    pub(crate) fn has_relative_redirection(&self) -> bool {
        self.redirections.iter().any(|redirection| !redirection.file.starts_with('/'))
    }
}

/// Whether a substitution is a bare `cat` of a here-document, and nothing more.
fn only_quotes_a_text(substitution: Node, line: &str) -> bool {
    let [statement] = named_children(substitution)[..] else { return false };
    let [command, heredoc] = named_children(statement)[..] else { return false };
    source(substitution, line).starts_with("$(")
        && command.kind() == "command"
        && source(command, line) == "cat"
        && heredoc.kind() == "heredoc_redirect"
        && named_children(heredoc)
            .iter()
            .all(|part| part.kind().starts_with("heredoc_") && part.kind() != "heredoc_redirect")
}

fn syntax_tree(line: &str) -> Option<Tree> {
    if line.len() > MAX_BYTES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(line, None)
}

/// Whether a backslash continues the line with no space before it. Bash then joins the two halves.
fn continues_inside_a_word(line: &str) -> bool {
    line.match_indices("\\\n").any(|(at, _)| !line[..at].ends_with([' ', '\t']))
}

/// Whether it has a control character or white space other than a space, a tab and a newline.
fn has_odd_spaces(line: &str) -> bool {
    line.chars().any(|c| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c))
}

/// Whether a node does nothing beyond what its children do.
fn is_plain(node: Node, line: &str) -> bool {
    let text = source(node, line);
    match node.kind() {
        "heredoc_redirect" => is_plain_heredoc(node, line),
        // `${NAME}` is. Other forms, such as `${x@P}` and `${x:=y}`, run or set something.
        "expansion" => {
            let mut after_brace = text.chars().skip("${".len());
            after_brace.all(|c| c.is_ascii_alphanumeric() || "_}".contains(c))
        }
        // Between backquotes, a backslash can hide a nested command from the parser.
        "command_substitution" => !(text.starts_with('`') && text.contains('\\')),
        // `{ …; }` is a group, but the grammar gives arithmetic, `(( … ))`, the same kind.
        "compound_statement" => text.starts_with('{'),
        // The parser sometimes takes backquotes, and the arithmetic `$[…]`, for mere text.
        "word" | "string_content" => {
            let has_backquote = text.replace("\\`", "").contains('`');
            !has_backquote && !text.contains("$[")
        }
        kind => PLAIN_SYNTAX.contains(&kind),
    }
}

fn is_plain_heredoc(node: Node, line: &str) -> bool {
    // Words after the marker belong to the command, where the parser does not put them.
    if node.child_by_field_name("argument").is_some() {
        return false;
    }
    // Bash expands the body unless the marker is quoted, and the parser misses some of that.
    let marker_is_quoted = named_children(node)
        .into_iter()
        .any(|child| child.kind() == "heredoc_start" && source(child, line).contains(['\'', '"']));
    marker_is_quoted || !source(node, line).contains(['`', '$'])
}

fn is_digits(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_digit())
}

/// The operator of a redirection, such as `>>`. The grammar gives punctuation no name.
fn operator<'tree>(redirection: Node<'tree>) -> &'tree str {
    let mut cursor = redirection.walk();
    let punctuation = redirection.children(&mut cursor).find(|child| !child.is_named());
    punctuation.map_or("", |child| child.kind())
}

fn named_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn source<'a>(node: Node, line: &'a str) -> &'a str {
    line.get(node.byte_range()).unwrap_or_default()
}

fn word(node: Node, line: &str) -> Word {
    Word::new(source(node, line), node.kind() == "variable_assignment")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::word::join;

    #[test]
    fn only_a_bare_cat_of_a_here_document_is_a_quote() {
        for (inner, is_quote) in [
            ("cat <<'END'\nMend `it`\nEND\n", true),
            ("cat .env <<'END'\ntext\nEND\n", false),
            ("cat <<'END' | sh\ntext\nEND\n", false),
            ("cat <<'END' >file\ntext\nEND\n", false),
            ("cat <<'END'\ntext\nEND\nrm file\n", false),
            ("cat file", false),
        ] {
            let script = Script::parse(&format!("git commit -m \"$({inner})\""));
            assert_eq!(script.quoting_cats, if is_quote { vec![1] } else { Vec::new() }, "{inner}");
        }
    }

    /// The commands and then the redirections of a line that is clear.
    fn check(line: &str, expected: &[&str]) {
        let script = Script::parse(line);
        assert!(!script.is_unclear, "{line}");

        let mut parts: Vec<String> = script.commands.iter().map(|words| join(words)).collect();
        for Redirection { access, file } in &script.redirections {
            parts.push(format!("{access:?} {file}"));
        }
        assert_eq!(parts, expected, "{line}");
    }

    #[test]
    fn every_command_is_found_in_the_order_of_the_line() {
        check("a 1; b | c && d", &["a 1", "b", "c", "d"]);
        check("a $(b 'x y') <(c)", &["a $(b 'x y') <(c)", "b x y", "c"]);
        check("if a; then { b; }; else (c); fi", &["a", "b", "c"]);
        check("A=1 a; B=2", &["A=1 a", "B=2"]);
        check("# a", &[]);
    }

    #[test]
    fn only_redirections_of_files_are_kept() {
        check("a < in > out 2>> 'the log'", &["a", "Read in", "Write out", "Write the log"]);
        check("> out a", &["a", "Write out"]);
        check("a > 1", &["a", "Write 1"]);
        check("a 2>&1 >/dev/null 3>&-", &["a"]);
        check("cd sub; a > /out", &["cd sub", "a", "Write /out"]);
    }

    #[test]
    fn a_line_is_unclear_past_256_commands() {
        assert!(!Script::parse(&"a;".repeat(256)).is_unclear);
        assert!(Script::parse(&"a;".repeat(257)).is_unclear);
    }

    #[test]
    fn a_line_is_unclear_past_128_kib() {
        assert!(!Script::parse(&"a".repeat(128 * 1024)).is_unclear);
        assert!(Script::parse(&"a".repeat(128 * 1024 + 1)).is_unclear);
    }
}
