//! Between a message and its parts in order, the same way for every protocol.

use minidsh_llm_api::{ModelResponse, StopReason, Usage};
use minidsh_message::{Block, Message, ToolCall};
use serde_json::Value;
use std::borrow::Cow;

/// A call as it was streamed: its id, its name, and the text of its arguments.
type StreamedCall = (String, String, String);

/// Makes a reply of what was streamed. `blocks` has a [`Block::Call`] for each of `calls`.
pub fn assemble(
    mut blocks: Vec<Block>,
    mut calls: Vec<StreamedCall>,
    stop: StopReason,
    usage: Usage,
) -> ModelResponse {
    // What a filter stopped must not run.
    if stop == StopReason::Refusal {
        calls.clear();
        blocks.retain(|block| !matches!(block, Block::Call { .. }));
    }
    blocks.dedup_by(|later, earlier| match (earlier, later) {
        (Block::Text { text, .. }, Block::Text { text: more, .. }) => {
            text.push_str(more);
            true
        }
        _ => false,
    });
    blocks.retain(|block| *block != Block::text(""));
    let mut message = Message::assistant(blocks);
    let last = calls.len();
    for (count, (id, name, arguments)) in (1..).zip(calls) {
        let cut_off = stop == StopReason::MaxTokens && count == last && arguments.trim().is_empty();
        let call = if cut_off {
            ToolCall::broken(id, name, arguments)
        } else {
            ToolCall::parse(id, name, &arguments)
        };
        message.tool_calls.push(call);
    }
    // Providers say `stop` with calls pending, and `tool_calls` with none.
    let stop = match stop {
        StopReason::EndTurn | StopReason::ToolUse if last == 0 => StopReason::EndTurn,
        StopReason::EndTurn => StopReason::ToolUse,
        other => other,
    };
    ModelResponse::new(message, stop, usage)
}

/// The parts of `message` in order, without blank text, and with a [`Block::Call`] beside each of
/// its calls. Unless it is the model's `own`, what only its author understands is left out.
pub fn parts(message: &Message, own: bool) -> Vec<(Cow<'_, Block>, Option<&ToolCall>)> {
    let unsigned = || Cow::Owned(Block::call(Value::Null));
    let plain = message.blocks.is_empty().then(|| Cow::Owned(Block::text(&message.content)));
    let (mut parts, mut calls) = (Vec::new(), message.tool_calls.iter());
    for block in plain.into_iter().chain(message.blocks.iter().map(Cow::Borrowed)) {
        match &*block {
            Block::Text { text, .. } if !text.trim().is_empty() => parts.push((block, None)),
            Block::Image { .. } => parts.push((block, None)),
            Block::Reasoning { .. } | Block::Provider { .. } if own => parts.push((block, None)),
            Block::Call { .. } => parts.extend(
                calls.next().map(|call| (if own { block } else { unsigned() }, Some(call))),
            ),
            _ => {}
        }
    }
    parts.extend(calls.map(|call| (unsigned(), Some(call))));
    parts
}

/// `text`, or a word in its place, since providers refuse blank messages.
pub fn not_blank(text: &str) -> &str {
    if text.trim().is_empty() { "(empty)" } else { text }
}
