//! `write_file` and `edit_file`.

use crate::replace::{replace, with_line_ends_of};
use crate::{Target, clipped, seen, spec, text::Text};
use async_trait::async_trait;
use minidsh_message::ToolSpec;
use minidsh_tools_api::{
    BoxError, Call, CallDescription, CallKind, ExecutionMode, Intent, PreviewForm, Tool,
    ToolOutput, meta,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock};
use std::{io::ErrorKind, time::Duration};

/// The most of a diff that a result keeps.
const DIFF_BYTES: usize = 256 << 10;
/// A larger file gets no diff, which would take twenty times its size to work out.
const DIFFED_FILE_BYTES: usize = 16 << 20;

/// A change that is worked out but not made, so that it can be shown first.
struct Change {
    target: Target,
    bytes: Vec<u8>,
    diff: Option<String>,
    summary: String,
}

impl Change {
    /// `make` gets the file's bytes, if there is a file, and gives the new bytes and a summary.
    async fn plan(
        call: &Call,
        make: impl FnOnce(Option<&[u8]>) -> Result<(Vec<u8>, String), String>,
    ) -> Result<Change, BoxError> {
        let target = Target::of(call).await?;
        let before = match target.fs.read(&target.path).await {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.map_err(|e| target.failed("change", &e))?),
        };
        let name = target.name();
        if let Some(before) = &before
            && seen::is_stale(call, &target.path, before).await?
        {
            return Err(format!(
                "Cannot change {name}: it has changed since you read it. Read it again first."
            )
            .into());
        }
        let (bytes, summary) =
            make(before.as_deref()).map_err(|why| format!("Cannot change {name}: {why}."))?;
        let diff = diff(&name, before.as_deref().unwrap_or_default(), &bytes);
        Ok(Change { target, bytes, diff, summary: format!("{summary} {name}.") })
    }

    async fn apply(self) -> Result<ToolOutput, BoxError> {
        let Change { target, bytes, diff, summary } = self;
        target.fs.write(&target.path, &bytes).await.map_err(|e| target.failed("write", &e))?;
        let output = match diff {
            Some(diff) => ToolOutput::ok(summary).with_meta(meta::DIFF, clipped(&diff, DIFF_BYTES)),
            None => ToolOutput::ok(summary),
        };
        Ok(seen::mark(output, &target.path, &bytes))
    }
}

fn describe_change(args: &Value) -> CallDescription {
    CallDescription::guess(args)
        .with_kind(CallKind::Edit)
        .with_subject(args["path"].as_str())
        .with_preview_form(PreviewForm::Diff)
}

fn diff(name: &str, before: &[u8], after: &[u8]) -> Option<String> {
    if before.len().max(after.len()) > DIFFED_FILE_BYTES {
        return None;
    }
    let text = |bytes| Text::decode(bytes).map_or("(binary)\n".into(), |file| file.text);
    let (before, after) = (text(before), text(after));
    let diff = similar::TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_lines(&*before, &*after);
    Some(diff.unified_diff().header(name, name).to_string())
}

/// `write_file {path, content}`. A file that exists keeps its encoding, BOM and line ends.
#[derive(Debug, Clone, Copy)]
pub struct WriteFileTool;

async fn plan_write(call: &Call) -> Result<Change, BoxError> {
    #[derive(Deserialize)]
    struct Args<'a> {
        content: &'a str,
    }
    let Args { content } = call.parse()?;
    Change::plan(call, |before| match before.map(Text::decode) {
        Some(Some(file)) => {
            Ok((file.encode(&with_line_ends_of(&file, content))?, "Replaced".into()))
        }
        Some(None) => Ok((content.into(), "Replaced".into())),
        None => Ok((content.into(), "Created".into())),
    })
    .await
}

#[async_trait]
impl Tool for WriteFileTool {
    fn spec(&self) -> Arc<ToolSpec> {
        static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
            let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
            spec(
                "write_file",
                "Makes a file, or replaces all of its text.",
                properties,
                &["path", "content"],
            )
        });
        SPEC.clone()
    }

    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Parallel
    }

    fn describe(&self, args: &Value) -> CallDescription {
        describe_change(args)
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Write(Target::of(call).await?.path))
    }

    async fn preview(&self, call: &Call) -> Option<String> {
        plan_write(call).await.ok()?.diff
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        plan_write(&call).await?.apply().await
    }
}

/// `edit_file {path, old, new, all?}`.
#[derive(Debug, Clone, Copy)]
pub struct EditFileTool;

async fn plan_edit(call: &Call) -> Result<Change, BoxError> {
    #[derive(Deserialize)]
    struct Args<'a> {
        old: &'a str,
        new: &'a str,
        all: Option<bool>,
    }
    let Args { old, new, all } = call.parse()?;
    Change::plan(call, |before| {
        let file =
            Text::decode(before.ok_or("there is no such file")?).ok_or("it is a binary file")?;
        let (edited, count) = replace(&file, old, new, all.unwrap_or(false))?;
        Ok((
            file.encode(&edited)?,
            if count == 1 { "Edited".into() } else { format!("Edited {count} places in") },
        ))
    })
    .await
}

#[async_trait]
impl Tool for EditFileTool {
    fn spec(&self) -> Arc<ToolSpec> {
        static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
            let properties = json!({
                "path": {"type": "string"},
                "old": {"type": "string", "description": "The exact text, without line numbers"},
                "new": {"type": "string"},
                "all": {"type": "boolean", "description": "Replace every match"},
            });
            spec(
                "edit_file",
                "Replaces text that is in a file exactly once.",
                properties,
                &["path", "old", "new"],
            )
        });
        SPEC.clone()
    }

    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Parallel
    }

    fn describe(&self, args: &Value) -> CallDescription {
        describe_change(args)
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Write(Target::of(call).await?.path))
    }

    async fn preview(&self, call: &Call) -> Option<String> {
        plan_edit(call).await.ok()?.diff
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        plan_edit(&call).await?.apply().await
    }
}
