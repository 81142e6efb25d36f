//! `glob`.

use crate::clip::list_results;
use crate::spec::object_spec;
use crate::target::Target;
use crate::walk::Walk;
use async_trait::async_trait;
use globset::GlobBuilder;
use minidsh_message::{Release, ToolSpec};
use minidsh_tools_api::{
    BoxError, Call, CallDescription, CallKind, Effect, ExecutionMode, Intent, Tool, ToolOutput,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock};

/// A longer pattern can take very long to compile.
const MAX_PATTERN_BYTES: usize = 4096;
const MAX_FILES: usize = 1000;

static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description = "Lists the files that match a pattern such as src/**/*.rs, except those that git \
        ignores. A pattern without a slash matches names in any folder.";
    object_spec("glob", description, json!({"pattern": {"type": "string"}}), &["pattern"])
});

#[derive(Deserialize)]
struct Args<'a> {
    pattern: &'a str,
}

/// `glob {pattern}`: the files whose paths match, in order of name.
#[derive(Debug, Clone, Copy)]
pub struct GlobTool;

#[async_trait]
impl Tool for GlobTool {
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
        if args.pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("The pattern is longer than {MAX_PATTERN_BYTES} bytes.").into());
        }
        let pattern = for_whole_path(args.pattern);
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build()?;
        let matcher = glob.compile_matcher();
        let is_absolute = pattern.starts_with('/');

        let mut walk = Walk::new(&call, &target).await?;
        let mut found = Vec::new();
        // One more than is shown, to know that there are more.
        while found.len() <= MAX_FILES
            && let Some(path) = walk.next().await
        {
            let relative = path.strip_prefix(&target.path).unwrap_or(&path);
            let candidate = if is_absolute { &path } else { relative };
            if matcher.is_match(candidate) {
                found.push(target.name_of(&path));
            }
        }
        let results = list_results(found, MAX_FILES, "No file matches.");
        Ok(ToolOutput::ok(results + &walk.remarks()))
    }
}

/// The pattern as it must be to match a whole path. One without a slash matches in any folder, and
/// a leading `./` keeps it at the top.
fn for_whole_path(pattern: &str) -> String {
    match pattern.strip_prefix("./") {
        Some(anchored) => anchored.into(),
        None if pattern.contains('/') => pattern.into(),
        None => format!("**/{pattern}"),
    }
}
