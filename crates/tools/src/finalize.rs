//! From a reviewed output to the result in the log.

use minidsh_message::{Block, Content};
use minidsh_session_api::{CallState, Session, SessionError, ToolResult};
use minidsh_tools_api::{ToolOutcome, ToolOutput};

/// Passes on to the model what a person changed and said in approving the call.
pub(crate) fn add_approval_remarks(text: &mut String, call: &CallState) {
    let Some(approval) = call.decision().filter(|decision| decision.approved) else { return };
    if let Some(args) = call.edited_args(&approval.id) {
        text.push_str(&format!("\n\nThe user replaced your arguments with these: {args}"));
    }
    if let Some(remark) = &approval.reason {
        text.push_str("\n\nThe user approved this, and said: ");
        text.push_str(remark);
    }
}

/// Keeps at most `max_bytes` of a text, half from each end, and says how much is left out.
pub(crate) fn cap(text: &mut String, max_bytes: usize) {
    if text.len() <= max_bytes {
        return;
    }
    let head_end = text.floor_char_boundary(max_bytes / 2);
    let tail_start = text.ceil_char_boundary(text.len() - max_bytes / 2);
    let marker = format!("\n[… {} bytes left out …]\n", tail_start - head_end);
    text.replace_range(head_end..tail_start, &marker);
}

/// Gives the call its one result.
pub(crate) async fn log_result(
    session: &dyn Session,
    call_id: &str,
    output: ToolOutput,
    has_started: bool,
) -> Result<(), SessionError> {
    // The log knows better than a hook whether the call began.
    let outcome = match output.outcome {
        ToolOutcome::Ok if !has_started => ToolOutcome::NotRun,
        ToolOutcome::NotRun if has_started => ToolOutcome::Error,
        outcome => outcome,
    };
    let content = content(output.text, output.attachments);
    let result = ToolResult::new(call_id, outcome, content.text)
        .blocks(content.blocks)
        .meta(output.meta)
        .usage(output.usage);

    match session.append(result).await {
        // It may be too large, say. The step cannot end without a result, so it gets a plain one.
        Err(SessionError::Rejected { rule, .. }) => {
            let text = format!("The result ({outcome}) cannot be kept: {rule}.");
            session.append(ToolResult::new(call_id, outcome, text)).await
        }
        appended => appended,
    }
}

fn content(text: String, attachments: Vec<Block>) -> Content {
    let mut blocks = Vec::with_capacity(1 + attachments.len());
    if !text.is_empty() {
        blocks.push(Block::text(text));
    }
    blocks.extend(attachments);
    Content::from(blocks)
}

#[cfg(test)]
mod tests {
    use super::cap;

    #[test]
    fn a_long_text_loses_its_middle_and_no_character_is_split() {
        for (text, max_bytes, expected) in [
            ("abcd", 4, "abcd"),
            ("abcde", 4, "ab\n[… 1 bytes left out …]\nde"),
            ("abcdefgh", 5, "ab\n[… 4 bytes left out …]\ngh"),
            ("éééé", 6, "é\n[… 4 bytes left out …]\né"),
            ("abc", 0, "\n[… 3 bytes left out …]\n"),
        ] {
            let mut capped = text.to_owned();
            cap(&mut capped, max_bytes);
            assert_eq!(capped, expected, "{text:?} in {max_bytes} bytes");
        }
    }
}
