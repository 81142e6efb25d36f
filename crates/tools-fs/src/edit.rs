//! `edit_file`.

use crate::change::{self, Change, NewContent};
use crate::guidance;
use crate::replace::replace;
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
    let description = "Replaces text that is in a file exactly once.";
    let properties = json!({
        "path": {"type": "string"},
        "old": {"type": "string", "description": "The exact text, without line numbers"},
        "new": {"type": "string"},
        "all": {"type": "boolean", "description": "Replace every match"},
    });
    object_spec("edit_file", description, properties, &["path", "old", "new"])
});

const ALIASES: [Alias; 12] = [
    Alias::new("old_string", "old"),
    Alias::new("oldString", "old"),
    Alias::new("old_str", "old"),
    Alias::new("old_text", "old"),
    Alias::new("oldText", "old"),
    Alias::new("new_string", "new"),
    Alias::new("newString", "new"),
    Alias::new("new_str", "new"),
    Alias::new("new_text", "new"),
    Alias::new("newText", "new"),
    Alias::new("replace_all", "all"),
    Alias::new("replaceAll", "all"),
];

#[derive(Deserialize)]
struct Args<'a> {
    old: &'a str,
    new: &'a str,
    all: Option<bool>,
}

/// `edit_file {path, old, new, all?}`: replaces the text `old`, which must be in the file exactly
/// once unless `all` is set.
///
/// The model may write line ends as LF, whatever the file has.
#[derive(Debug, Clone, Copy)]
pub struct EditFileTool;

#[async_trait]
impl Tool for EditFileTool {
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
        change::precheck(call, edit).await
    }

    async fn preview(&self, call: &Call) -> Option<String> {
        let change = Change::plan(call, edit).await.ok()?;
        change.into_diff()
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        // Planned again, since the file may have changed after the preview.
        let change = Change::plan(&call, edit).await?;
        let changed_lines = change.changed_lines().filter(|_| guidance::is_wanted(&call));
        let mut output = change.apply().await?;
        if let Some(lines) = changed_lines {
            output.text += &format!(" It now has:\n{lines}");
        }
        Ok(output)
    }
}

fn edit(call: &Call, before: Option<&[u8]>) -> Result<NewContent, BoxError> {
    let args: Args = call.parse()?;
    let before = before.ok_or("there is no such file; use write_file to make one")?;
    let file = Text::decode(before).ok_or("it is a binary file")?;
    let replaced = replace(&file, args.old, args.new, args.all.unwrap_or(false))?;
    let bytes = file.encode(replaced.text)?;
    let verb = match replaced.count {
        1 => "Edited".into(),
        count => format!("Edited {count} places in"),
    };
    Ok(NewContent { bytes, verb })
}
