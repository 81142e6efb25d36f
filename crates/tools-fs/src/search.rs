//! `glob` and `grep`.

use crate::{Target, clipped, spec, text::Text, walk::Walk};
use async_trait::async_trait;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, sinks::UTF8};
use minidsh_message::ToolSpec;
use minidsh_tools_api::{
    BoxError, Call, CallDescription, CallKind, Effect, ExecutionMode, Intent, Tool, ToolOutput,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock};

const GLOB_BYTES: usize = 4096;
const MAX_FILES: usize = 1000;
const MAX_MATCHES: usize = 200;
const LINE_BYTES: usize = 250;

#[derive(Deserialize)]
struct Args<'a> {
    pattern: &'a str,
}

fn listed(mut lines: Vec<String>, most: usize, none: &str) -> String {
    if lines.len() > most {
        lines.truncate(most);
        lines.push(format!("[Only the first {most} are shown; narrow the search.]"));
    }
    if lines.is_empty() { none.into() } else { lines.join("\n") }
}

/// `glob {pattern}`: the files whose paths match.
#[derive(Debug, Clone, Copy)]
pub struct GlobTool;

#[async_trait]
impl Tool for GlobTool {
    fn spec(&self) -> Arc<ToolSpec> {
        static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
            let description = "Lists the files that match a pattern such as src/**/*.rs, except those that git \
                ignores. A pattern without a slash matches names in any folder.";
            spec("glob", description, json!({"pattern": {"type": "string"}}), &["pattern"])
        });
        SPEC.clone()
    }

    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Parallel
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::guess(args)
            .with_kind(CallKind::Search)
            .with_subject(args["pattern"].as_str())
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Read(Target::of(call).await?.path))
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let (Args { pattern }, target) = (call.parse()?, Target::of(&call).await?);
        if pattern.len() > GLOB_BYTES {
            return Err(format!("The pattern is longer than {GLOB_BYTES} bytes.").into());
        }
        let pattern = match pattern.strip_prefix("./") {
            Some(anchored) => anchored.into(),
            None if pattern.contains('/') => pattern.into(),
            None => format!("**/{pattern}"),
        };
        let glob =
            globset::GlobBuilder::new(&pattern).literal_separator(true).build()?.compile_matcher();
        let (mut walk, mut found) = (Walk::new(&call, &target).await?, Vec::new());
        while found.len() <= MAX_FILES
            && let Some(path) = walk.next().await
        {
            let inside = path.strip_prefix(&target.path).unwrap_or(&path);
            if glob.is_match(if pattern.starts_with('/') { &path } else { inside }) {
                found.push(target.shown(&path));
            }
        }
        Ok(ToolOutput::ok(listed(found, MAX_FILES, "No file matches.")))
    }
}

/// `grep {pattern, path?}`: the lines that match a regular expression.
#[derive(Debug, Clone, Copy)]
pub struct GrepTool;

#[async_trait]
impl Tool for GrepTool {
    fn spec(&self) -> Arc<ToolSpec> {
        static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
            let properties = json!({
                "pattern": {"type": "string", "description": "A regular expression; (?i) ignores case"},
                "path": {"type": "string", "description": "A file or folder; the workspace by default"},
            });
            spec(
                "grep",
                "Finds matching lines in text files, except those that git ignores.",
                properties,
                &["pattern"],
            )
        });
        SPEC.clone()
    }

    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Parallel
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::guess(args)
            .with_kind(CallKind::Search)
            .with_subject(args["pattern"].as_str())
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Read(Target::of(call).await?.path))
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let (Args { pattern }, target) = (call.parse()?, Target::of(&call).await?);
        let matcher = Arc::new(
            RegexMatcherBuilder::new()
                .multi_line(true)
                .line_terminator(Some(b'\n'))
                .build(pattern)?,
        );
        let (mut walk, mut found, mut unread) =
            (Walk::new(&call, &target).await?, Vec::new(), Vec::new());
        while found.len() <= MAX_MATCHES
            && let Some(path) = walk.next().await
        {
            let (name, matcher) = (target.shown(&path), matcher.clone());
            match target.fs.read(&path).await {
                Ok(bytes) if bytes.len() < 1 << 20 => found.extend(search(&matcher, &name, &bytes)),
                Ok(bytes) => found.extend(
                    tokio::task::spawn_blocking(move || search(&matcher, &name, &bytes)).await?,
                ),
                Err(error) => unread.push(format!("\n[{name} was not searched: {error}]")),
            }
        }
        unread.truncate(10);
        Ok(ToolOutput::ok(listed(found, MAX_MATCHES, "No line matches.") + &unread.concat()))
    }
}

fn search(matcher: &RegexMatcher, name: &str, bytes: &[u8]) -> Vec<String> {
    let Some(mut file) = Text::decode(bytes) else { return Vec::new() };
    if file.text.contains('\r') {
        file.text = file.lines().flat_map(|line| [line, "\n"]).collect::<String>().into();
    }
    let mut found = Vec::new();
    let sink = UTF8(|number, line| {
        found.push(format!("{name}:{number}:{}", clipped(line.trim_end_matches('\n'), LINE_BYTES)));
        Ok(found.len() <= MAX_MATCHES)
    });
    // Neither valid text in memory nor this sink can fail.
    _ = Searcher::new().search_slice(matcher, file.text.as_bytes(), sink);
    found
}
