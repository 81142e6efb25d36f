//! A tool call as an editor shows it: when it is made, when it needs approval, and when it has ended.

use crate::diff::{self, Hunk};
use crate::markdown::fenced;
use agent_client_protocol::v1::schema::{
    ContentBlock, ImageContent, ToolCallContent, ToolCallLocation, ToolCallStatus,
    ToolCallUpdateFields, ToolKind,
};
use minidsh_message::{Block, escape};
use minidsh_session_api::{ApprovalRequest, ToolOutcome, ToolResult};
use minidsh_tools_api::{CallDescription, CallKind, PreviewForm, meta};
use serde_json::Value;
use std::path::Path;

const MAX_TITLE_CHARS: usize = 200;

/// What the call is about, if its tool says what kind of call it is.
///
/// For any other tool the subject is a guess from the names of its arguments. That is too little to
/// tell a person what they are approving.
pub(crate) fn known_subject(description: &CallDescription) -> Option<&str> {
    match description.kind() {
        CallKind::Other => None,
        _ => description.subject(),
    }
}

/// A call that has just been made: its title, kind, file and arguments.
pub(crate) fn announced(
    name: &str,
    args: &Value,
    description: &CallDescription,
    workspace: &Path,
) -> ToolCallUpdateFields {
    let fields = ToolCallUpdateFields::new()
        .title(title(name, description))
        .kind(tool_kind(description.kind()))
        .raw_input(args.clone());
    // Editors may open a call's location, so a search's folder is none.
    if matches!(description.kind(), CallKind::Read | CallKind::Edit)
        && let Some(file) = description.file()
    {
        return fields.locations(vec![ToolCallLocation::new(workspace.join(file))]);
    }
    fields
}

/// A call with all that a person needs to judge it: its diff, its preview, or else its arguments.
pub(crate) fn proposed(
    request: &ApprovalRequest,
    description: &CallDescription,
    workspace: &Path,
) -> ToolCallUpdateFields {
    let mut content = if let Some(hunks) = proposed_change(request, description, workspace) {
        diff_content(hunks)
    } else if let Some(preview) = &request.preview {
        vec![escaped_text(preview)]
    } else {
        vec![escaped_text(&format!("{:#}", request.args))]
    };
    if !request.reason.is_empty() {
        content.push(escaped_text(&request.reason));
    }
    announced(&request.name, &request.args, description, workspace)
        .status(ToolCallStatus::Pending)
        .content(content)
}

/// A call that has ended: the change that it made to a file, or else its text and images.
pub(crate) fn finished(result: &ToolResult, workspace: &Path) -> ToolCallUpdateFields {
    let status = match result.outcome {
        ToolOutcome::Ok => ToolCallStatus::Completed,
        _ => ToolCallStatus::Failed,
    };
    let fields = ToolCallUpdateFields::new().status(status);

    if let Some(hunks) = change_made(result, workspace) {
        let locations: Vec<ToolCallLocation> = hunks.iter().map(Hunk::location).collect();
        return fields.locations(locations).content(diff_content(hunks));
    }
    let mut content = Vec::new();
    if !result.result.is_empty() {
        content.push(plain_text(&result.result));
    }
    content.extend(images(&result.blocks).map(ToolCallContent::from));
    fields.content(content)
}

pub(crate) fn images(blocks: &[Block]) -> impl Iterator<Item = ContentBlock> {
    blocks.iter().filter_map(|block| match block {
        Block::Image { media_type, data, .. } => {
            Some(ContentBlock::Image(ImageContent::new(data, media_type)))
        }
        _ => None,
    })
}

/// Content that the editor does not render as Markdown.
pub(crate) fn plain_text(text: &str) -> ToolCallContent {
    ContentBlock::from(fenced(text)).into()
}

/// Plain text in which no character can hide or reorder what a person is asked to approve.
fn escaped_text(text: &str) -> ToolCallContent {
    plain_text(&escape::visible(text))
}

/// One line, such as `read_file src/main.rs`. A command is its own title.
fn title(name: &str, description: &CallDescription) -> String {
    let mut title = match known_subject(description) {
        Some(command) if description.kind() == CallKind::Execute => command.to_owned(),
        Some(subject) => format!("{name} {subject}"),
        None => name.to_owned(),
    };
    if let Some((cut, _)) = title.char_indices().nth(MAX_TITLE_CHARS) {
        title.truncate(cut);
        title.push('…');
    }
    escape::visible(&title).replace('\n', "\\n")
}

fn tool_kind(kind: CallKind) -> ToolKind {
    match kind {
        CallKind::Read => ToolKind::Read,
        CallKind::Edit => ToolKind::Edit,
        CallKind::Search => ToolKind::Search,
        CallKind::Execute => ToolKind::Execute,
        // The protocol has no kind for a subagent.
        CallKind::Delegate => ToolKind::Think,
        _ => ToolKind::Other,
    }
}

fn proposed_change(
    request: &ApprovalRequest,
    description: &CallDescription,
    workspace: &Path,
) -> Option<Vec<Hunk>> {
    if description.preview_form() != Some(PreviewForm::Diff) {
        return None;
    }
    let file = description.file()?;
    let preview = request.preview.as_deref()?;
    diff::hunks(&workspace.join(file), preview)
}

fn change_made(result: &ToolResult, workspace: &Path) -> Option<Vec<Hunk>> {
    let file = result.meta.get(meta::PATH)?.as_str()?;
    let unified = result.meta.get(meta::DIFF)?.as_str()?;
    diff::hunks(&workspace.join(file), unified)
}

fn diff_content(hunks: Vec<Hunk>) -> Vec<ToolCallContent> {
    hunks.into_iter().map(|hunk| hunk.diff.into()).collect()
}

#[cfg(test)]
mod tests;
