//! What a command line would run and redirect, as far as that can be told before it runs.

use tree_sitter::{Node, Parser};

/// A longer command line is not parsed, and counts as unclear.
const MAX_BYTES: usize = 128 << 10;
/// Likewise one with more commands, whose words could each hold all the others.
const MAX_COMMANDS: usize = 256;

/// Syntax that does nothing but hold other syntax, or stand for text. All else is unclear:
/// functions, loops that set variables, arithmetic, and expansions that can run commands.
const PLAIN: &[&str] = &[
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

pub(crate) struct Word {
    /// Without its quotes if it is literal, and otherwise as written.
    pub(crate) text: String,
    pub(crate) literal: bool,
    /// Whether it sets a variable.
    pub(crate) assigns: bool,
}

#[derive(Default)]
pub(crate) struct Script {
    /// Every simple command, however deep in lists, pipes and substitutions.
    pub(crate) commands: Vec<Vec<Word>>,
    /// The files of redirections, each with whether it is written.
    pub(crate) files: Vec<(bool, String)>,
    /// Whether it may do more than that.
    pub(crate) unclear: bool,
}

impl Script {
    pub(crate) fn parse(line: &str) -> Script {
        let mut parser = Parser::new();
        let ready = line.len() <= MAX_BYTES
            && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let Some(tree) = ready.then(|| parser.parse(line, None)).flatten() else {
            return Script { unclear: true, ..Script::default() };
        };
        // The parser and bash disagree about a line continued inside a word, about odd spaces, and
        // about what backquotes hold.
        let glued = line.match_indices("\\\n").any(|(at, _)| !line[..at].ends_with([' ', '\t']));
        let odd =
            line.chars().any(|c| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c));
        let mut script =
            Script { unclear: tree.root_node().has_error() || glued || odd, ..Script::default() };
        let mut pending = vec![(tree.root_node(), false)];
        while let Some((node, in_command)) =
            pending.pop().filter(|_| script.commands.len() <= MAX_COMMANDS)
        {
            script.take(node, in_command, line);
            let children = Vec::from_iter(node.named_children(&mut node.walk()));
            pending
                .extend(children.into_iter().rev().map(|child| (child, node.kind() == "command")));
        }
        let moves = |words: &Vec<Word>| {
            words.iter().any(|word| matches!(word.text.as_str(), "cd" | "pushd" | "popd"))
        };
        let relative = script.files.iter().any(|(_, file)| !file.starts_with('/'));
        script.unclear |=
            script.commands.len() > MAX_COMMANDS || relative && script.commands.iter().any(moves);
        script
    }

    fn take(&mut self, node: Node, in_command: bool, line: &str) {
        let (text, children) =
            (source(node, line), Vec::from_iter(node.named_children(&mut node.walk())));
        match node.kind() {
            "command" => {
                let words = children.iter().filter(|child| !child.kind().ends_with("_redirect"));
                let words: Vec<Word> = words.map(|child| word(*child, line)).collect();
                self.unclear |=
                    words.iter().find(|word| !word.assigns).is_some_and(|name| !name.literal);
                self.commands.push(words);
            }
            "variable_assignment" if in_command => {}
            // `PATH=.` on its own changes what the next command means, so it must be allowed too.
            "variable_assignment" => self.commands.push(vec![word(node, line)]),
            "file_redirect" => self.redirect(node, &children, line),
            // Words after the marker belong to the command, where the parser does not put them.
            "heredoc_redirect" => {
                let quoted = children
                    .iter()
                    .any(|c| c.kind() == "heredoc_start" && source(*c, line).contains(['\'', '"']));
                self.unclear |= node.child_by_field_name("argument").is_some()
                    || !quoted && text.contains(['`', '$']);
            }
            "expansion" => {
                self.unclear |=
                    !text.chars().skip(2).all(|c| c.is_ascii_alphanumeric() || "_}".contains(c))
            }
            "command_substitution" => self.unclear |= text.starts_with('`') && text.contains('\\'),
            "compound_statement" => self.unclear |= !text.starts_with('{'),
            "word" | "string_content" => {
                self.unclear |= text.replace("\\`", "").contains('`') || text.contains("$[")
            }
            kind => self.unclear |= !PLAIN.contains(&kind),
        }
    }

    fn redirect(&mut self, node: Node, children: &[Node], line: &str) {
        let operator = node
            .children(&mut node.walk())
            .find(|child| !child.is_named())
            .map_or("", |child| child.kind());
        let targets = Vec::from_iter(
            children.iter().filter(|c| c.kind() != "file_descriptor").map(|c| word(*c, line)),
        );
        match &targets[..] {
            [] if operator.ends_with('-') => {}
            [only] if operator.ends_with('&') && only.text.chars().all(|c| c.is_ascii_digit()) => {}
            [only] if ["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&only.text.as_str()) => {
            }
            [only] if only.literal => self.files.push((operator != "<", only.text.clone())),
            _ => self.unclear = true,
        }
    }
}

fn source<'a>(node: Node, line: &'a str) -> &'a str {
    line.get(node.byte_range()).unwrap_or_default()
}

fn word(node: Node, line: &str) -> Word {
    let (written, assigns) = (source(node, line), node.kind() == "variable_assignment");
    let text = unquote(written);
    Word { literal: text.is_some(), text: text.unwrap_or_else(|| written.into()), assigns }
}

/// The word as the program gets it, unless the shell would expand something in it.
fn unquote(written: &str) -> Option<String> {
    let (mut text, mut quote, mut chars) = (String::new(), None, written.chars());
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if c == open => quote = None,
            (None, '\\') => text.push(chars.next()?),
            (Some('"'), '\\') if chars.as_str().starts_with(['$', '`', '"', '\\']) => {
                text.push(chars.next()?)
            }
            (None | Some('"'), '$' | '`') | (None, '*' | '?' | '[' | '(') => return None,
            (None, '{') if !chars.as_str().starts_with('}') => return None,
            (None, '~') if text.is_empty() => return None,
            _ => text.push(c),
        }
    }
    Some(text)
}
