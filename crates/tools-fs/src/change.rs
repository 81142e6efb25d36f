//! What `write_file` and `edit_file` share: working out a change, showing it and making it.

use crate::clip::clip;
use crate::diff::{new_lines, unified_diff};
use crate::guidance;
use crate::loaded::Loaded;
use crate::seen;
use crate::target::Target;
use minidsh_tools_api::{BoxError, Call, CallDescription, CallKind, PreviewForm, ToolOutput, meta};
use serde_json::Value;
use std::io::ErrorKind;

/// How much of a diff a result keeps.
const MAX_DIFF_BYTES: usize = 256 << 10;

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
    hash: String,
    diff: Option<String>,
}

/// Works out a file's new content from the call and the file's bytes, if there is a file. The error
/// says why it cannot be changed.
pub(crate) type Make = fn(&Call, Option<&[u8]>) -> Result<NewContent, BoxError>;

impl Change {
    pub(crate) async fn plan(call: &Call, make: Make) -> Result<Change, BoxError> {
        let target = Target::of(call).await?;
        let before = match Loaded::read(&*target.fs, &target.path).await {
            Ok(file) => Some(file),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(target.cannot("change", &error)),
        };
        let exists = before.is_some();
        // Only an edit has `old`, and needs a file.
        if !exists && call.args()["old"].as_str().is_some_and(|old| !old.is_empty()) {
            return Err(target.cannot_find(call, "change").await);
        }
        let seen_hash = if exists { seen::last_hash(call, &target.path).await? } else { None };

        let owned_call = call.clone();
        let work_out = move |bytes: &[u8]| {
            let name = target.name();
            if seen_hash.is_some_and(|seen_hash| seen_hash != seen::hash(bytes)) {
                let why = "it has changed since you read it. Read it again first";
                return Err(format!("Cannot change {name}: {why}.").into());
            }
            let before = if exists { Some(bytes) } else { None };
            let content =
                make(&owned_call, before).map_err(|why| format!("Cannot change {name}: {why}."))?;
            let diff = unified_diff(&name, bytes, &content.bytes);
            Ok(Change { hash: seen::hash(&content.bytes), target, content, diff })
        };
        before.unwrap_or_default().work(most_new_bytes(call), work_out).await?
    }

    /// The lines that it changes, numbered and as they will be.
    pub(crate) fn changed_lines(&self) -> Option<String> {
        self.diff.as_deref().map(new_lines).filter(|lines| !lines.is_empty())
    }

    /// None for a file that is too large.
    pub(crate) fn into_diff(self) -> Option<String> {
        self.diff
    }

    pub(crate) async fn apply(self) -> Result<ToolOutput, BoxError> {
        let Change { target, content, hash, diff } = self;
        if let Err(error) = target.fs.write(&target.path, &content.bytes).await {
            return Err(target.cannot("write", &error));
        }
        let mut output = ToolOutput::ok(format!("{} {}.", content.verb, target.name()));
        if let Some(diff) = diff {
            output = output.with_meta(meta::DIFF, clip(&diff, MAX_DIFF_BYTES));
        }
        // The model knows what it wrote, so it may change the file again without reading it.
        Ok(seen::mark(output, &target.path, hash))
    }
}

pub(crate) async fn precheck(call: &Call, make: Make) -> Result<(), BoxError> {
    if guidance::is_wanted(call) {
        Change::plan(call, make).await?;
    }
    Ok(())
}

pub(crate) fn describe(args: &Value) -> CallDescription {
    CallDescription::guess(args)
        .with_kind(CallKind::Edit)
        .with_subject(args["path"].as_str())
        .with_preview_form(PreviewForm::Diff)
}

/// About how much text the call can add. Replacing every match can multiply it.
fn most_new_bytes(call: &Call) -> usize {
    const MANY_MATCHES: usize = 100;
    let args = call.args();
    let text = args["content"].as_str().or(args["new"].as_str()).unwrap_or_default();
    if args["all"] == true { text.len() * MANY_MATCHES } else { text.len() }
}
