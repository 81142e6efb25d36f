//! Keeping the calls of Anthropic's own tools, such as its web search, paired with their results.
//!
//! Anthropic runs such a *server call* itself, and puts both the call and its result in the reply. The
//! two can be in different replies:
//!
//! - A reply that is paused or cut off may end in a call. Such an *unfinished* call is accepted only at
//!   the very end of a request, from where the model goes on.
//! - A call that comes together with a call of one of our tools is answered in the next reply.

use crate::field::text;
use serde_json::Value;

#[derive(Default)]
pub(crate) struct ServerCalls {
    /// The last reply's unfinished calls, after the thinking that led to them. They are held back until
    /// the next message shows whether they were finished.
    unfinished: Vec<Value>,
    /// The ids of the last reply's calls, if the next reply may answer them.
    deferred_ids: Vec<Value>,
}

impl ServerCalls {
    /// The blocks with which a request must end.
    pub(crate) fn unfinished(&self) -> &[Value] {
        &self.unfinished
    }

    /// The conversation has gone on in another way, so these calls will get no result.
    pub(crate) fn abandon_unfinished(&mut self) {
        self.unfinished.clear();
    }

    /// Takes the blocks of the next reply, and returns those that can be written for good.
    pub(crate) fn settle(&mut self, reply: Vec<Value>, calls_our_tools: bool) -> Vec<Value> {
        let mut blocks = std::mem::take(&mut self.unfinished);
        blocks.extend(reply);
        let call_ids = values_of(&blocks, "id");
        let answered_ids = values_of(&blocks, "tool_use_id");

        // A result is refused without its call, which an edit of the conversation may have taken out.
        blocks.retain(|block| match block.get("tool_use_id") {
            Some(id) => call_ids.contains(id) || self.deferred_ids.contains(id),
            None => true,
        });

        let mut unfinished = Vec::new();
        if calls_our_tools {
            self.deferred_ids = call_ids;
        } else {
            self.deferred_ids.clear();
            let is_unfinished =
                |block: &mut Value| is_server_call(block) && !answered_ids.contains(&block["id"]);
            unfinished.extend(blocks.extract_if(.., is_unfinished));
        }

        // A turn may not end in thinking, as one that was cut off does. Such thinking stays with the
        // unfinished calls that it led to, and is dropped if there are none.
        let last_thoughts = split_off_last_thoughts(&mut blocks);
        if !unfinished.is_empty() {
            self.unfinished = last_thoughts;
            self.unfinished.extend(unfinished);
        }
        blocks
    }
}

fn values_of(blocks: &[Value], field: &str) -> Vec<Value> {
    blocks.iter().filter_map(|block| block.get(field)).cloned().collect()
}

/// Such as `server_tool_use`. A call of one of our tools is a plain `tool_use`.
fn is_server_call(block: &Value) -> bool {
    text(&block["type"]).ends_with("_tool_use")
}

fn split_off_last_thoughts(blocks: &mut Vec<Value>) -> Vec<Value> {
    // Both `thinking` and `redacted_thinking`.
    let is_thinking = |block: &&Value| text(&block["type"]).ends_with("thinking");
    let count = blocks.iter().rev().take_while(is_thinking).count();
    blocks.split_off(blocks.len() - count)
}
