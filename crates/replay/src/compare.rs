//! Telling whether today's request or event is the recorded one, and showing how it is not.

use minidsh_llm_api::Request;
use minidsh_message::{Message, ToolCall};
use minidsh_session_api::{Event, ToolResult};
use serde_json::json;
use std::{sync::Arc, time::Duration};

/// What differs, and the diff.
pub(crate) type Difference = (String, String);

pub(crate) fn texts(what: &str, recorded: &str, today: &str) -> Result<(), Difference> {
    if recorded == today {
        return Ok(());
    }
    let (recorded, today) = (format!("{recorded}\n"), format!("{today}\n"));
    let diff = similar::TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(&recorded, &today);
    Err((what.into(), diff.unified_diff().header("recorded", "today").to_string()))
}

/// Marks today's history as compared with the recorded one that began at this `seq`.
struct Compared(u64, Option<[Arc<minidsh_llm_api::Header>; 2]>);

/// Compares only what is new since the last request.
pub(crate) fn requests(
    recorded: &Request,
    edited: u64,
    today: &Request,
    with_model: bool,
) -> Result<(), Difference> {
    let (then, now) = (recorded.messages(), today.messages());
    let compare = |Compared(_, headers): &mut Compared, seen: usize| {
        let (a, b) = (recorded.header(), today.header());
        if !headers.as_ref().is_some_and(|[c, d]| Arc::ptr_eq(a, c) && Arc::ptr_eq(b, d)) {
            texts("the system prompt", &a.system, &b.system)?;
            texts(
                "the tools on offer",
                &format!("{:#}", json!(a.tools)),
                &format!("{:#}", json!(b.tools)),
            )?;
            if with_model {
                texts(
                    "the model's settings",
                    &format!("{:#}", json!(a.model)),
                    &format!("{:#}", json!(b.model)),
                )?;
                *headers = Some([a.clone(), b.clone()]);
            }
        }
        let same =
            |at: &usize| then.get(*at).zip(now.get(*at)).is_some_and(|(a, b)| same_message(a, b));
        let Some(at) = (seen..then.len().max(now.len())).find(|at| !same(at)) else {
            return Ok(());
        };
        let shown = |message: Option<&Arc<Message>>| {
            message.map_or("(no message)".into(), |m| show_message(m))
        };
        texts(
            &format!("message {} of the request", at + 1),
            &shown(then.get(at)),
            &shown(now.get(at)),
        )
    };
    now.fold_kept(|kept: &Compared| kept.0 == edited, || Compared(edited, None), compare)
}

/// Ids are made from `seq`s, which differ.
fn same_message(a: &Message, b: &Message) -> bool {
    let same_call =
        |(a, b): (&ToolCall, &ToolCall)| (&a.name, &a.arguments) == (&b.name, &b.arguments);
    (a.role, &a.content, &a.blocks, a.is_error, a.tool_calls.len())
        == (b.role, &b.content, &b.blocks, b.is_error, b.tool_calls.len())
        && a.tool_calls.iter().zip(&b.tool_calls).all(same_call)
}

fn show_message(message: &Message) -> String {
    let calls =
        message.tool_calls.iter().map(|call| format!("\ncalls {} {}", call.name, call.arguments));
    let error = if message.is_error { " (error)" } else { "" };
    format!(
        "{:?}{error}:\n{}{}{}",
        message.role,
        message.content,
        calls.collect::<String>(),
        show_blocks(&message.blocks)
    )
}

fn show_blocks(blocks: &[minidsh_message::Block]) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(json!(blocks).to_string());
    if blocks.is_empty() {
        String::new()
    } else {
        format!("\n[{} blocks, hash {hash:016x}]", blocks.len())
    }
}

pub(crate) fn results(
    name: &str,
    recorded: &ToolResult,
    today: &ToolResult,
) -> Result<(), Difference> {
    let show = |result: &ToolResult| {
        format!("({})\n{}{}", result.outcome, result.result, show_blocks(&result.blocks))
    };
    texts(&format!("the result of {name}"), &show(recorded), &show(today))
}

/// A landmark, without what is made from `seq`s or comes from the recording anyway.
pub(crate) fn show_landmark(event: &Event) -> String {
    match event {
        Event::UserMessage(message) => {
            format!("a message from {}:\n{}", message.source, message.content)
        }
        Event::TurnEnd(end) => format!("the turn ends: {}", end.reason),
        other => other.kind().into(),
    }
}
