//! `glob`.

use crate::clip::list_results;
use crate::search::FilePattern;
use crate::spec::{object_spec, translate};
use crate::target::Target;
use crate::walk::Walk;
use async_trait::async_trait;
use minidsh_message::{Release, ToolSpec};
use minidsh_tools_api::{
    Alias, BoxError, Call, CallDescription, CallKind, Effect, ExecutionMode, Intent, Tool,
    ToolOutput,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::{Arc, LazyLock};

const MAX_FILES: usize = 1000;

static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description = "Lists the files that match a pattern such as src/**/*.rs, except those that git \
        ignores. A pattern without a slash matches names in any folder.";
    let properties = json!({
        "pattern": {"type": "string"},
        "path": {"type": "string", "description": "A folder; the workspace by default"},
    });
    object_spec("glob", description, properties, &["pattern"])
});

const ALIASES: [Alias; 2] = [Alias::new("glob", "pattern"), Alias::new("glob_pattern", "pattern")];

#[derive(Deserialize)]
struct Args<'a> {
    pattern: &'a str,
}

/// `glob {pattern, path?}`: the files whose paths match, in order of name.
#[derive(Debug, Clone, Copy)]
pub struct GlobTool;

#[async_trait]
impl Tool for GlobTool {
    fn spec(&self) -> Arc<ToolSpec> {
        SPEC.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate(args, &SPEC, &ALIASES)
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
        let pattern = FilePattern::new(args.pattern)?;
        if args.pattern.starts_with('/') && !Path::new(args.pattern).starts_with(&target.path) {
            let searched = target.path.display();
            return Err(
                format!("The pattern is outside {searched}; give its folder as `path`.").into()
            );
        }

        let mut walk = Walk::new(&call, &target).await?;
        let mut found = Vec::new();
        // One more than is shown, to know that there are more.
        while found.len() <= MAX_FILES
            && let Some(path) = walk.next().await
        {
            if pattern.matches(&target, &path) {
                found.push(target.name_of(&path));
            }
        }
        let results = list_results(found, MAX_FILES, "No file matches.");
        Ok(ToolOutput::ok(results + &walk.remarks()))
    }
}
