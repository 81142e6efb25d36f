//! What `write_file` and `edit_file` share: working out a change, showing it and making it.

use crate::clip::clip;
use crate::seen;
use crate::target::Target;
use crate::text::Text;
use minidsh_tools_api::{BoxError, Call, CallDescription, CallKind, PreviewForm, ToolOutput, meta};
use serde_json::Value;
use std::{borrow::Cow, io::ErrorKind, time::Duration};

/// How much of a diff a result keeps.
const MAX_DIFF_BYTES: usize = 256 << 10;
/// A larger file gets no diff, which would take twenty times its size to work out.
const MAX_DIFFED_FILE_BYTES: usize = 16 << 20;
/// After this long, a diff that is right but not the shortest will do.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

/// What a tool makes of a file.
pub(crate) struct NewContent {
    pub(crate) bytes: Vec<u8>,
    /// The words before the file's name in the result, such as `Created`.
    pub(crate) verb: String,
}

/// A change that is worked out but not made, so that it can be shown first.
pub(crate) struct Change {
    target: Target,
    content: NewContent,
    diff: Option<String>,
}

impl Change {
    /// `make` gets the file's bytes, if there is a file. Its error says why it cannot be changed.
    pub(crate) async fn plan(
        call: &Call,
        make: impl FnOnce(Option<&[u8]>) -> Result<NewContent, String>,
    ) -> Result<Change, BoxError> {
        let target = Target::of(call).await?;
        let before = match target.fs.read(&target.path).await {
            Ok(bytes) => Some(bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(target.cannot("change", &error)),
        };
        let name = target.name();
        if let Some(before) = &before
            && seen::is_stale(call, &target.path, before).await?
        {
            let why = "it has changed since you read it. Read it again first";
            return Err(format!("Cannot change {name}: {why}.").into());
        }
        let content =
            make(before.as_deref()).map_err(|why| format!("Cannot change {name}: {why}."))?;
        let diff = unified_diff(&name, before.as_deref().unwrap_or_default(), &content.bytes);
        Ok(Change { target, content, diff })
    }

    /// None for a file that is too large.
    pub(crate) fn into_diff(self) -> Option<String> {
        self.diff
    }

    pub(crate) async fn apply(self) -> Result<ToolOutput, BoxError> {
        let Change { target, content, diff } = self;
        if let Err(error) = target.fs.write(&target.path, &content.bytes).await {
            return Err(target.cannot("write", &error));
        }
        let mut output = ToolOutput::ok(format!("{} {}.", content.verb, target.name()));
        if let Some(diff) = diff {
            output = output.with_meta(meta::DIFF, clip(&diff, MAX_DIFF_BYTES));
        }
        // The model knows what it wrote, so it may change the file again without reading it.
        Ok(seen::mark(output, &target.path, &content.bytes))
    }
}

pub(crate) fn describe(args: &Value) -> CallDescription {
    CallDescription::guess(args)
        .with_kind(CallKind::Edit)
        .with_subject(args["path"].as_str())
        .with_preview_form(PreviewForm::Diff)
}

fn unified_diff(name: &str, before: &[u8], after: &[u8]) -> Option<String> {
    if before.len().max(after.len()) > MAX_DIFFED_FILE_BYTES {
        return None;
    }
    let before = text_to_diff(before);
    let after = text_to_diff(after);
    let diff = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&*before, &*after);
    Some(diff.unified_diff().header(name, name).to_string())
}

fn text_to_diff(bytes: &[u8]) -> Cow<'_, str> {
    match Text::decode(bytes) {
        Some(file) => file.text,
        None => "(binary)\n".into(),
    }
}
