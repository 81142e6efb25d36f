//! Putting a reply together from what was streamed, the same way for every protocol.

use minidsh_llm_api::{ModelResponse, StopReason, Usage};
use minidsh_message::{Block, Message, ToolCall};

/// A call as it was streamed: its id, its name, and the text of its arguments.
type StreamedCall = (String, String, String);

/// Makes a reply of what was streamed.
///
/// Each of `calls` is an id, a name, and the text of the arguments. `blocks` has a [`Block::Call`] in
/// the place of each. Neighbouring texts are joined, a refusal loses its calls, and
/// [`EndTurn`](StopReason::EndTurn) or [`ToolUse`](StopReason::ToolUse) is put right to say whether
/// there are calls.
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
    let mut message = Message::assistant(join_texts(blocks));

    let call_count = calls.len();
    for (index, (id, name, arguments)) in calls.into_iter().enumerate() {
        // No text usually means no arguments. At the output limit it means that they never came.
        let is_last = index + 1 == call_count;
        let cut_off = stop == StopReason::MaxTokens && is_last && arguments.trim().is_empty();
        let call = if cut_off {
            ToolCall::broken(id, name, arguments)
        } else {
            ToolCall::parse(id, name, &arguments)
        };
        message.tool_calls.push(call);
    }

    // Providers say `stop` with calls pending, and `tool_calls` with none.
    let stop = match stop {
        StopReason::EndTurn if call_count > 0 => StopReason::ToolUse,
        StopReason::ToolUse if call_count == 0 => StopReason::EndTurn,
        other => other,
    };
    ModelResponse::new(message, stop, usage)
}

/// Joins neighbouring texts, and leaves out empty ones.
fn join_texts(blocks: Vec<Block>) -> Vec<Block> {
    let mut joined = Vec::with_capacity(blocks.len());
    for block in blocks {
        match (joined.last_mut(), block) {
            (_, Block::Text { text, .. }) if text.is_empty() => {}
            (Some(Block::Text { text, .. }), Block::Text { text: more, .. }) => {
                text.push_str(&more)
            }
            (_, block) => joined.push(block),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;
    use StopReason::{EndTurn, MaxTokens, Refusal, ToolUse};
    use serde_json::json;

    fn with_calls(arguments: &[&str], stop: StopReason) -> ModelResponse {
        let blocks = vec![Block::call(json!("signed")); arguments.len()];
        let calls =
            arguments.iter().map(|&text| ("c".into(), "look".into(), text.into())).collect();
        assemble(blocks, calls, stop, Usage::default())
    }

    #[test]
    fn neighbouring_texts_are_joined_and_empty_ones_left_out() {
        let text = Block::text;
        let thought = Block::reasoning("Hmm.", json!(null));
        let blocks = vec![text(""), thought.clone(), text("a"), text(""), text("b")];
        let reply = assemble(blocks, Vec::new(), EndTurn, Usage::default());
        assert_eq!(reply.message.blocks, [thought, text("ab")]);
    }

    #[test]
    fn the_stop_reason_says_whether_there_are_calls() {
        assert_eq!(with_calls(&["{}"], EndTurn).stop_reason, ToolUse);
        assert_eq!(with_calls(&[], ToolUse).stop_reason, EndTurn);
        assert_eq!(with_calls(&["{}"], MaxTokens).stop_reason, MaxTokens);
    }

    #[test]
    fn a_refusal_has_no_calls() {
        let reply = with_calls(&["{}"], Refusal);
        assert_eq!(reply.message, Message::assistant(""));
        assert_eq!(reply.stop_reason, Refusal);
    }

    #[test]
    fn missing_arguments_are_broken_only_where_the_output_limit_cut_them_off() {
        let broken = |arguments: &[&str], stop| -> Vec<bool> {
            let calls = with_calls(arguments, stop).message.tool_calls;
            calls.iter().map(|call| call.raw_arguments.is_some()).collect()
        };
        assert_eq!(broken(&["", ""], ToolUse), [false, false]);
        assert_eq!(broken(&["", ""], MaxTokens), [false, true]);
        assert_eq!(broken(&["", "{}"], MaxTokens), [false, false]);
    }
}
