//! Telling a summary from the other things that a small model says when it is asked for one.

use minidsh_context::{Context, Plugin};
use std::sync::Arc;

/// Whole replies that only acknowledge the request.
const ACKNOWLEDGEMENTS: [&str; 9] =
    ["", "ok", "okay", "sure", "yes", "noted", "understood", "got it", "summary"];

/// How a reply begins that declines, or takes the request for the start of a chat.
const EVASIONS: [&str; 9] = [
    "i'm sorry",
    "i am sorry",
    "sorry",
    "i cannot",
    "i can't",
    "please provide",
    "how can i help",
    "how can i assist",
    "summarise the transcript above",
];
/// A longer reply that begins so goes on to say something.
const MAX_EVASION_BYTES: usize = 400;

/// How a reply begins that goes on with the work, by writing a call.
const CALLS: [&str; 6] = ["<tool_call", "<function", "[tool_calls]", "[call]", "{\"name\"", "<|"];

/// The plugin that keeps [`Compaction`](crate::Compaction) from taking just any reply for a summary.
///
/// With it, an acknowledgement, an apology or a call written as text counts as a summary that failed,
/// and the conversation stays as it is. It knows these only in English.
#[derive(Debug, Clone, Copy)]
pub struct SummaryCheck;

impl Plugin for SummaryCheck {
    fn mount(self, ctx: &Context) {
        ctx.provide(Arc::new(self));
    }
}

pub(crate) fn is_no_summary(reply: &str) -> bool {
    let reply = reply.trim().to_lowercase().replace('’', "'");
    let words = reply.trim_matches(|c: char| !c.is_alphanumeric());
    let evades =
        reply.len() <= MAX_EVASION_BYTES && EVASIONS.iter().any(|start| words.starts_with(start));
    evades
        || ACKNOWLEDGEMENTS.contains(&words)
        || CALLS.iter().any(|start| reply.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_a_summary() {
        for reply in
            ["OK.", "...", "I’m sorry, but I can’t help.", "<tool_call>{}", "[call] grep {}"]
        {
            assert!(is_no_summary(reply), "{reply}");
        }
        for reply in ["The user wants a fix.", "Okay, so far: a.rs is mended.", "用户想修复测试。"]
        {
            assert!(!is_no_summary(reply), "{reply}");
        }
    }
}
