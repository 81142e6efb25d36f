//! `grep`.

use crate::clip::{clip, list_results};
use crate::loaded::Loaded;
use crate::search::FilePattern;
use crate::spec::{object_spec, translate};
use crate::target::Target;
use crate::text::Text;
use crate::walk::Walk;
use async_trait::async_trait;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::types::TypesBuilder;
use minidsh_message::{Release, ToolSpec};
use minidsh_tools_api::{
    Alias, BoxError, Call, CallDescription, CallKind, Effect, ExecutionMode, Intent, Tool,
    ToolOutput,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io;
use std::sync::{Arc, LazyLock};

const MAX_MATCHES: usize = 200;
const MAX_LINE_BYTES: usize = 250;
const MAX_CONTEXT_LINES: usize = 100;

static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description = "Finds matching lines in text files, except those that git ignores.";
    let properties = json!({
        "pattern": {"type": "string", "description": "A regular expression"},
        "path": {"type": "string", "description": "A file or folder; the workspace by default"},
        "glob": {"type": "string", "description": "Only files that match, such as *.rs"},
        "ignore_case": {"type": "boolean"},
        "context": {"type": "integer", "minimum": 0, "maximum": MAX_CONTEXT_LINES, "description": "Lines around each match"},
        "files_only": {"type": "boolean"},
        "limit": {"type": "integer", "minimum": 1, "description": "The most lines"},
    });
    object_spec("grep", description, properties, &["pattern"])
});

const ALIASES: [Alias; 16] = [
    Alias::new("query", "pattern"),
    Alias::new("regex", "pattern"),
    Alias::new("include", "glob"),
    Alias::new("file_pattern", "glob"),
    Alias::converting("type", "glob", glob_of_type),
    Alias::new("head_limit", "limit"),
    Alias::new("max_results", "limit"),
    Alias::new("-i", "ignore_case"),
    Alias::new("ignoreCase", "ignore_case"),
    Alias::new("case_insensitive", "ignore_case"),
    Alias::converting("case_sensitive", "ignore_case", |is| Some(json!(!is.as_bool()?))),
    Alias::new("-C", "context"),
    Alias::new("-A", "context"),
    Alias::new("-B", "context"),
    Alias::converting("output_mode", "files_only", is_files_only),
    // Lines always have their numbers.
    Alias::remark("-n"),
];

/// ripgrep's name for a kind of file, such as `js`, as a pattern.
fn glob_of_type(name: &Value) -> Option<Value> {
    let types = TypesBuilder::new().add_defaults().definitions();
    let kind = types.iter().find(|kind| name == kind.name())?;
    Some(json!(format!("{{{}}}", kind.globs().join(","))))
}

/// `context` is on both sides of a match, so the wider of `-A` and `-B` stands for both.
fn with_even_context(args: &Value) -> Option<Value> {
    let lines = args["-A"].as_u64()?.max(args["-B"].as_u64()?);
    let mut args = args.clone();
    args["-A"] = json!(lines);
    args["-B"] = json!(lines);
    Some(args)
}

fn is_files_only(mode: &Value) -> Option<Value> {
    match mode.as_str()? {
        "content" => Some(json!(false)),
        "files_with_matches" => Some(json!(true)),
        _ => None,
    }
}

#[derive(Deserialize)]
struct Args<'a> {
    pattern: &'a str,
    glob: Option<&'a str>,
    ignore_case: Option<bool>,
    context: Option<usize>,
    files_only: Option<bool>,
    limit: Option<usize>,
}

struct Search {
    matcher: RegexMatcher,
    context: usize,
    files_only: bool,
}

/// `grep {pattern, path?, glob?, ignore_case?, context?, files_only?, limit?}`: the lines that match a
/// regular expression, as `path:number:line`. Those around them are `path-number-line`.
///
/// A match lies within one line. Binary files are skipped.
#[derive(Debug, Clone, Copy)]
pub struct GrepTool;

#[async_trait]
impl Tool for GrepTool {
    fn spec(&self) -> Arc<ToolSpec> {
        SPEC.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate(with_even_context(args).as_ref().unwrap_or(args), &SPEC, &ALIASES)
    }

    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Parallel
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::FIRST)
    }

    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::guess(args)
            .with_kind(CallKind::Search)
            .with_subject(args["pattern"].as_str())
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        let target = Target::to_read(call).await?;
        Ok(Intent::Read(target.path))
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let args: Args = call.parse()?;
        let target = Target::to_read(&call).await?;
        let files = match args.glob {
            None | Some("") => None,
            Some(glob) => Some(FilePattern::new(glob)?),
        };
        let search = Arc::new(Search::new(&args)?);

        let limit = args.limit.unwrap_or(MAX_MATCHES).min(MAX_MATCHES);
        let mut walk = Walk::new(&call, &target).await?;
        let mut found = Vec::new();
        let mut has_searched = false;
        // More than is shown, to know that there are more.
        while found.len() <= limit
            && let Some(path) = walk.next().await
        {
            if files.as_ref().is_some_and(|files| !files.matches(&target, &path)) {
                continue;
            }
            has_searched = true;
            let name = target.name_of(&path);
            let search = search.clone();
            match Loaded::read(&*target.fs, &path).await {
                Ok(file) => match file.work(0, move |bytes| search.in_file(&name, bytes)).await? {
                    Some(lines) => found.extend(lines),
                    None => walk.note_binary(&path),
                },
                Err(error) => walk.note_failure(&path, &error),
            }
        }

        let if_none = if files.is_some() && !has_searched {
            "No file matches `glob`."
        } else {
            "No line matches."
        };
        Ok(ToolOutput::ok(list_results(found, limit, if_none) + &walk.remarks()))
    }
}

impl Search {
    fn new(args: &Args) -> Result<Search, String> {
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .case_insensitive(args.ignore_case == Some(true))
            .line_terminator(Some(b'\n'))
            .build(args.pattern)
            .map_err(|error| format!("{error}\nPut a backslash before any of ()[]{{}}.*+? that stands for itself. A match lies within one line."))?;
        let context = args.context.unwrap_or(0).min(MAX_CONTEXT_LINES);
        Ok(Search { matcher, context, files_only: args.files_only == Some(true) })
    }

    /// None for a binary file.
    fn in_file(&self, name: &str, bytes: &[u8]) -> Option<Vec<String>> {
        let mut file = Text::decode_to_show(bytes)?;
        // The matcher knows only LF, and `$` must match before any line end.
        if file.text.contains('\r') {
            let with_lf: String = file.lines().flat_map(|line| [line, "\n"]).collect();
            file.text = with_lf.into();
        }
        let mut found = Found { search: self, name, lines: Vec::new() };
        let mut searcher =
            SearcherBuilder::new().before_context(self.context).after_context(self.context).build();
        // Neither valid text in memory nor this sink can fail.
        _ = searcher.search_slice(&self.matcher, file.text.as_bytes(), &mut found);
        if self.files_only && !found.lines.is_empty() {
            return Some(vec![name.to_owned()]);
        }
        Some(found.lines)
    }

    /// A long line is shown from a little before its match.
    fn excerpt(&self, line: &str) -> String {
        // How far the excerpt has to reach. A line of context has no match.
        let end = match self.matcher.find(line.as_bytes()) {
            Ok(Some(found)) => found.end().min(found.start() + MAX_LINE_BYTES / 2),
            _ => 0,
        };
        if line.len() <= MAX_LINE_BYTES || end < MAX_LINE_BYTES * 3 / 4 {
            return clip(line, MAX_LINE_BYTES).into_owned();
        }
        let start = line.floor_char_boundary(end - MAX_LINE_BYTES / 2);
        format!("[{start} bytes …]{}", clip(&line[start..], MAX_LINE_BYTES))
    }
}

/// The lines of one file that the model is shown.
struct Found<'a> {
    search: &'a Search,
    name: &'a str,
    lines: Vec<String>,
}

impl Found<'_> {
    /// Returns whether more are wanted.
    fn add(&mut self, separator: char, number: Option<u64>, line: &[u8]) -> io::Result<bool> {
        let line = self.search.excerpt(String::from_utf8_lossy(line).trim_end_matches('\n'));
        self.lines.push(format!(
            "{}{separator}{}{separator}{line}",
            self.name,
            number.unwrap_or(0)
        ));
        Ok(self.lines.len() <= MAX_MATCHES && !self.search.files_only)
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        self.add(':', line.line_number(), line.bytes())
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        self.add('-', line.line_number(), line.bytes())
    }
}
