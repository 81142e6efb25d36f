//! Taking a message apart for a request, the same way for every protocol.

use minidsh_message::{Block, Message, ToolCall};
use serde_json::Value;
use std::borrow::Cow;

/// The parts of `message` that can be sent, in order.
///
/// Each of its calls comes once, beside a [`Block::Call`]; no other block has a call beside it. Blank
/// text is left out. So is what only its author understands, unless the message is the model's `own`:
/// reasoning, the provider's own blocks, and what the provider attached to a call.
pub fn parts(message: &Message, own: bool) -> Vec<(Cow<'_, Block>, Option<&ToolCall>)> {
    let bare_call = || Cow::Owned(Block::call(Value::Null));
    let mut parts = Vec::new();
    let mut calls = message.tool_calls.iter();

    // A message of only text and calls has no blocks.
    if message.blocks.is_empty() && !is_blank(&message.content) {
        parts.push((Cow::Owned(Block::text(&message.content)), None));
    }
    for block in &message.blocks {
        if let Block::Call { .. } = block {
            if let Some(call) = calls.next() {
                let block = if own { Cow::Borrowed(block) } else { bare_call() };
                parts.push((block, Some(call)));
            }
        } else if can_be_sent(block, own) {
            parts.push((Cow::Borrowed(block), None));
        }
    }
    // Calls that no block gives a place go last.
    for call in calls {
        parts.push((bare_call(), Some(call)));
    }
    parts
}

fn can_be_sent(block: &Block, own: bool) -> bool {
    match block {
        Block::Text { text, .. } => !is_blank(text),
        Block::Image { .. } | Block::Document { .. } => true,
        Block::Reasoning { .. } | Block::Provider { .. } => own,
        _ => false,
    }
}

/// `text`, or `(empty)` in its place if it is blank, since providers refuse blank messages.
pub fn not_blank(text: &str) -> &str {
    if is_blank(text) { "(empty)" } else { text }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// Each part in brief: its block as JSON, and its call's id.
    fn outline(message: &Message, own: bool) -> Vec<String> {
        let brief = |(block, call): (Cow<Block>, Option<&ToolCall>)| match call {
            Some(call) => format!("{} {}", json!(block), call.id),
            None => json!(block)["type"].as_str().unwrap().to_owned(),
        };
        parts(message, own).into_iter().map(brief).collect()
    }

    #[test]
    fn a_plain_message_is_its_text_and_then_its_calls() {
        let message = Message::assistant("Looking.").with_call(ToolCall::parse("a", "look", ""));
        assert_eq!(outline(&message, true), ["text", r#"{"type":"call"} a"#]);
        assert!(outline(&Message::assistant(" \n"), true).is_empty());
    }

    #[test]
    fn what_only_its_author_understands_goes_to_no_other_model() {
        let blocks = vec![
            Block::reasoning("Hmm.", json!("signed")),
            Block::text(" "),
            Block::call(json!("signed")),
            Block::provider(json!({})),
            Block::image("image/png", "AAAA"),
        ];
        let message = Message::assistant(blocks).with_call(ToolCall::parse("a", "look", ""));

        let signed_call = r#"{"type":"call","data":"signed"} a"#;
        assert_eq!(outline(&message, true), ["reasoning", signed_call, "provider", "image"]);
        assert_eq!(outline(&message, false), [r#"{"type":"call"} a"#, "image"]);
    }
}
