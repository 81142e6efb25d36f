//! `write_file`.

use crate::change::{self, Change, NewContent};
use crate::spec::{object_spec, translate};
use crate::target::Target;
use crate::text::Text;
use async_trait::async_trait;
use minidsh_message::{Release, ToolSpec};
use minidsh_tools_api::{
    Alias, BoxError, Call, CallDescription, ExecutionMode, Intent, Tool, ToolOutput,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock};

static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description = "Makes a file, or replaces all of its text.";
    let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
    object_spec("write_file", description, properties, &["path", "content"])
});

const ALIASES: [Alias; 3] = [
    Alias::new("contents", "content"),
    Alias::new("file_text", "content"),
    Alias::new("text", "content"),
];

#[derive(Deserialize)]
struct Args<'a> {
    content: &'a str,
}

/// `write_file {path, content}`: makes a file, or replaces its text.
///
/// A file that exists keeps its encoding, byte order mark and line ends. A new one is UTF-8.
#[derive(Debug, Clone, Copy)]
pub struct WriteFileTool;

#[async_trait]
impl Tool for WriteFileTool {
    fn spec(&self) -> Arc<ToolSpec> {
        SPEC.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate(args, &SPEC, &ALIASES)
    }

    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Parallel
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::FIRST)
    }

    fn describe(&self, args: &Value) -> CallDescription {
        change::describe(args)
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        let target = Target::of(call).await?;
        Ok(Intent::Write(target.path))
    }

    async fn precheck(&self, call: &Call) -> Result<(), BoxError> {
        change::precheck(call, overwrite).await
    }

    async fn preview(&self, call: &Call) -> Option<String> {
        let change = Change::plan(call, overwrite).await.ok()?;
        change.into_diff()
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        // Planned again, since the file may have changed after the preview.
        let change = Change::plan(&call, overwrite).await?;
        change.apply().await
    }
}

fn overwrite(call: &Call, before: Option<&[u8]>) -> Result<NewContent, BoxError> {
    let Args { content } = call.parse()?;
    let Some(before) = before else {
        return Ok(NewContent { bytes: content.into(), verb: "Created".into() });
    };
    let bytes = match Text::decode(before) {
        Some(file) => file.encode(file.with_own_line_ends(content))?,
        // A binary file has no form to keep.
        None => content.into(),
    };
    Ok(NewContent { bytes, verb: "Replaced".into() })
}
