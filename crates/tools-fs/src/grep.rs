//! `grep`.

use crate::clip::{clip, list_results};
use crate::loaded::Loaded;
use crate::spec::object_spec;
use crate::target::Target;
use crate::text::Text;
use crate::walk::Walk;
use async_trait::async_trait;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, sinks::UTF8};
use minidsh_message::{Release, ToolSpec};
use minidsh_tools_api::{
    BoxError, Call, CallDescription, CallKind, Effect, ExecutionMode, Intent, Tool, ToolOutput,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock};

const MAX_MATCHES: usize = 200;
const MAX_LINE_BYTES: usize = 250;

static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description = "Finds matching lines in text files, except those that git ignores.";
    let properties = json!({
        "pattern": {"type": "string", "description": "A regular expression; (?i) ignores case"},
        "path": {"type": "string", "description": "A file or folder; the workspace by default"},
    });
    object_spec("grep", description, properties, &["pattern"])
});

#[derive(Deserialize)]
struct Args<'a> {
    pattern: &'a str,
}

/// `grep {pattern, path?}`: the lines that match a regular expression, as `path:number:line`.
///
/// A match lies within one line. Binary files are skipped.
#[derive(Debug, Clone, Copy)]
pub struct GrepTool;

#[async_trait]
impl Tool for GrepTool {
    fn spec(&self) -> Arc<ToolSpec> {
        SPEC.clone()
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
        let target = Target::of(call).await?;
        Ok(Intent::Read(target.path))
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let args: Args = call.parse()?;
        let target = Target::of(&call).await?;
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .line_terminator(Some(b'\n'))
            .build(args.pattern)?;
        let matcher = Arc::new(matcher);

        let mut walk = Walk::new(&call, &target).await?;
        let mut found = Vec::new();
        // More than is shown, to know that there are more.
        while found.len() <= MAX_MATCHES
            && let Some(path) = walk.next().await
        {
            let name = target.name_of(&path);
            match Loaded::read(&*target.fs, &path).await {
                Ok(file) => {
                    let matcher = matcher.clone();
                    let search = move |bytes: &[u8]| matching_lines(&matcher, &name, bytes);
                    found.extend(file.work(0, search).await?);
                }
                Err(error) => walk.note_failure(&path, &error),
            }
        }

        let results = list_results(found, MAX_MATCHES, "No line matches.");
        Ok(ToolOutput::ok(results + &walk.remarks()))
    }
}

fn matching_lines(matcher: &RegexMatcher, name: &str, bytes: &[u8]) -> Vec<String> {
    let Some(mut file) = Text::decode(bytes) else {
        return Vec::new();
    };
    // The matcher knows only LF, and `$` must match before any line end.
    if file.text.contains('\r') {
        let with_lf: String = file.lines().flat_map(|line| [line, "\n"]).collect();
        file.text = with_lf.into();
    }
    let mut found = Vec::new();
    let sink = UTF8(|number, line| {
        let line = clip(line.trim_end_matches('\n'), MAX_LINE_BYTES);
        found.push(format!("{name}:{number}:{line}"));
        let wants_more = found.len() <= MAX_MATCHES;
        Ok(wants_more)
    });
    // Neither valid text in memory nor this sink can fail.
    _ = Searcher::new().search_slice(matcher, file.text.as_bytes(), sink);
    found
}
