//! Tool calls as an editor shows them.

use crate::diff;
use agent_client_protocol::v1::schema::*;
use minidsh_message::Block;
use minidsh_session_api::{ApprovalRequest, ToolOutcome, ToolResult};
use serde_json::Value;
use std::path::Path;

const TITLE_CHARS: usize = 200;

/// A tool's kind, and the argument that says most about a call of it.
pub(crate) fn kind(name: &str) -> (ToolKind, Option<&'static str>) {
    match name {
        "read_file" => (ToolKind::Read, Some("path")),
        "write_file" | "edit_file" => (ToolKind::Edit, Some("path")),
        "glob" | "grep" => (ToolKind::Search, Some("pattern")),
        "shell" => (ToolKind::Execute, Some("command")),
        "task" => (ToolKind::Think, Some("prompt")),
        _ => (ToolKind::Other, None),
    }
}

pub(crate) fn describe(name: &str, args: &Value, workspace: &Path) -> ToolCallUpdateFields {
    let (kind, key) = kind(name);
    let subject = key.and_then(|key| args[key].as_str());
    let title = match subject {
        Some(command) if kind == ToolKind::Execute => command.to_owned(),
        Some(subject) => format!("{name} {subject}"),
        None => name.to_owned(),
    };
    let mut start: String = title.chars().take(TITLE_CHARS).collect();
    start.extend((start.len() < title.len()).then_some('…'));
    let file = subject
        .filter(|_| key == Some("path"))
        .map(|path| vec![ToolCallLocation::new(workspace.join(path))]);
    let title = visible(&start).replace('\n', "\\n");
    ToolCallUpdateFields::new().title(title).kind(kind).locations(file).raw_input(args.clone())
}

/// A call with all that a person needs to judge it: its diff, its command, or else its arguments.
pub(crate) fn proposed(request: &ApprovalRequest, workspace: &Path) -> ToolCallUpdateFields {
    let ApprovalRequest { name, args, preview, reason, .. } = request;
    let file = args["path"].as_str().filter(|_| kind(name).0 == ToolKind::Edit);
    let hunks = file
        .zip(preview.as_ref())
        .and_then(|(path, diff)| diff::hunks(&workspace.join(path), diff));
    let mut content = match hunks {
        Some(hunks) => hunks.into_iter().map(|(_, hunk)| hunk.into()).collect(),
        None => vec![plain(&visible(&preview.clone().unwrap_or_else(|| format!("{args:#}"))))],
    };
    content.extend((!reason.is_empty()).then(|| plain(&visible(reason))));
    describe(name, args, workspace).status(ToolCallStatus::Pending).content(content)
}

pub(crate) fn finished(result: &ToolResult, workspace: &Path) -> ToolCallUpdateFields {
    let status = if result.outcome == ToolOutcome::Ok {
        ToolCallStatus::Completed
    } else {
        ToolCallStatus::Failed
    };
    let (fields, meta) =
        (ToolCallUpdateFields::new().status(status), |key| result.meta.get(key)?.as_str());
    match meta("path")
        .zip(meta("diff"))
        .and_then(|(path, diff)| diff::hunks(&workspace.join(path), diff))
    {
        Some(hunks) => {
            let place = |(line, hunk): &(u32, Diff)| ToolCallLocation::new(&hunk.path).line(*line);
            let fields = fields.locations(Vec::from_iter(hunks.iter().map(place)));
            fields.content(Vec::from_iter(hunks.into_iter().map(|(_, hunk)| hunk.into())))
        }
        None => {
            let text = (!result.result.is_empty()).then(|| plain(&result.result));
            fields.content(Vec::from_iter(
                text.into_iter().chain(images(&result.blocks).map(Into::into)),
            ))
        }
    }
}

pub(crate) fn images(blocks: &[Block]) -> impl Iterator<Item = ContentBlock> {
    blocks.iter().filter_map(|block| match block {
        Block::Image { media_type, data, .. } => {
            Some(ContentBlock::Image(ImageContent::new(data, media_type)))
        }
        _ => None,
    })
}

/// Editors render text as Markdown. In a fence that it cannot close, it stays text.
pub(crate) fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(3, usize::max));
    format!("{fence}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

fn plain(text: &str) -> ToolCallContent {
    ContentBlock::from(fenced(text)).into()
}

/// Spells out the characters that could hide or reorder what a person is asked to approve.
fn visible(text: &str) -> String {
    text.chars().fold(String::new(), |mut shown, c| {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || c.is_control() && !matches!(c, '\n' | '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
        shown
    })
}
