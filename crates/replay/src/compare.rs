//! Telling whether today's request or result is the recorded one, and showing how it is not.

use crate::error::Stop;
use crate::landmark;
use crate::redact::matches_redacted;
use minidsh_llm_api::{Header, ModelConfig};
use minidsh_message::{Block, History, Message, ToolCall, ToolSpec};
use minidsh_session_api::{Event, ToolResult};
use serde_json::json;
use similar::TextDiff;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

/// After this long a diff is finished roughly, rather than made as short as it can be.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// Stops with a diff unless the two texts are the same. `what` names them for the user.
pub(crate) fn texts(what: &str, recorded: &str, today: &str) -> Result<(), Stop> {
    if recorded == today || matches_redacted(recorded, today) {
        return Ok(());
    }
    Err(Stop::Differs { what: what.into(), diff: diff(recorded, today) })
}

/// A unified diff, which is empty if the two are the same.
pub(crate) fn diff(recorded: &str, today: &str) -> String {
    // With a last line end, the diff has no note that one is missing.
    let recorded = format!("{recorded}\n");
    let today = format!("{today}\n");
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&recorded, &today);
    diff.unified_diff().header("recorded", "today").to_string()
}

/// Holds the next recorded landmark against a description of what happens today.
pub(crate) fn what_happens_next(recorded: &Event, today: &str) -> Result<(), Stop> {
    texts("what happens next", &landmark::show(recorded), today)
}

pub(crate) fn prompts(recorded: &Header, today: &Header) -> Result<(), Stop> {
    texts("the system prompt", &recorded.system, &today.system)
}

pub(crate) fn tools(recorded: &[Arc<ToolSpec>], today: &[Arc<ToolSpec>]) -> Result<(), Stop> {
    texts("the tools on offer", &format!("{:#}", json!(recorded)), &format!("{:#}", json!(today)))
}

pub(crate) fn models(recorded: &ModelConfig, today: &ModelConfig) -> Result<(), Stop> {
    texts("the model's settings", &format!("{:#}", json!(recorded)), &format!("{:#}", json!(today)))
}

/// Compares the messages from the index `start` on.
pub(crate) fn messages(recorded: &History, today: &History, start: usize) -> Result<(), Stop> {
    for index in start..recorded.len().max(today.len()) {
        let recorded = recorded.get(index);
        let today = today.get(index);
        if let (Some(recorded), Some(today)) = (recorded, today)
            && same_message(recorded, today)
        {
            continue;
        }
        let what = format!("message {} of the request", index + 1);
        texts(&what, &show_message(recorded), &show_message(today))?;
    }
    Ok(())
}

pub(crate) fn results(tool: &str, recorded: &ToolResult, today: &ToolResult) -> Result<(), Stop> {
    texts(&format!("the result of {tool}"), &show_result(recorded), &show_result(today))
}

/// Leaves out the calls' ids, which are made from `seq`s and so differ.
fn same_message(a: &Message, b: &Message) -> bool {
    a.role == b.role
        && a.content == b.content
        && a.blocks == b.blocks
        && a.is_error == b.is_error
        && a.tool_calls.len() == b.tool_calls.len()
        && a.tool_calls.iter().zip(&b.tool_calls).all(|(a, b)| same_call(a, b))
}

fn same_call(a: &ToolCall, b: &ToolCall) -> bool {
    a.name == b.name && a.arguments == b.arguments
}

pub(crate) fn show_message(message: Option<&Arc<Message>>) -> String {
    let Some(message) = message else {
        return "(no message)".into();
    };
    let error = if message.is_error { " (error)" } else { "" };
    let mut text = format!("{:?}{error}:\n{}", message.role, message.content);
    for call in &message.tool_calls {
        text.push_str(&format!("\ncalls {} {}", call.name, call.arguments));
    }
    text.push_str(&show_blocks(&message.blocks));
    text
}

fn show_result(result: &ToolResult) -> String {
    format!("({})\n{}{}", result.outcome, result.result, show_blocks(&result.blocks))
}

/// Blocks may be images, so a diff shows only their number and a hash.
fn show_blocks(blocks: &[Block]) -> String {
    if blocks.is_empty() {
        return String::new();
    }
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(json!(blocks).to_string());
    format!("\n[{} blocks, hash {hash:016x}]", blocks.len())
}
