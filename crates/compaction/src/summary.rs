//! Having the model summarise, in as many requests as it takes for each to fit.

use crate::check::{SummaryCheck, is_no_summary};
use crate::clip::clip;
use crate::entry::Entry;
use crate::size;
use crate::this_step::ThisStep;
use minidsh_agent_api::{AgentError, Notice};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{
    ErrorKind, Header, LlmContext, ModelError, ModelResponse, Request, StopReason,
};
use minidsh_message::{Message, Role};
use minidsh_session_api::{ModelCall, SessionContext};

/// Begins every summary. A later compaction knows a summary by it.
const HEADING: &str = "Summary of the earlier part of this conversation:";
/// What the log calls a request for a summary.
pub(crate) const PURPOSE: &str = "summary";

const INSTRUCTION: &str = "Summarise the transcript above for an assistant who will go on with \
    the work and will see nothing else of it. Keep what the user wants, the decisions made, what \
    is done, what failed, what is left, and exact names, paths and figures. Keep all of that from \
    any earlier summary too. Write only the summary.";

/// How much the transcript shows of a message, with its calls.
const MESSAGE_BYTES: usize = 6000;
/// How much it shows of a result.
const RESULT_BYTES: usize = 1500;
/// How much it shows of a call's arguments.
const ARGUMENTS_BYTES: usize = 500;

/// One message in the transcript.
struct Paragraph {
    seq: u64,
    text: String,
}

/// Writes one summary of the entries that are not pinned.
///
/// Each request shows the summary so far, and about `part_tokens` more of the transcript.
pub(crate) async fn write(
    ctx: &Context,
    header: &Header,
    entries: &[Entry<'_>],
    mut part_tokens: u64,
    guidance: &str,
) -> Result<String, AgentError> {
    let mut instruction = INSTRUCTION.to_owned();
    if !guidance.is_empty() {
        instruction += &format!("\n\nThe user asks this of the summary: {guidance}");
    }
    let transcript: Vec<Paragraph> = entries
        .iter()
        .filter(|entry| !entry.pinned)
        .map(|entry| Paragraph { seq: entry.seq, text: transcribe(entry.message) })
        .collect();

    // What was asked before a crash is not paid for again.
    let mut earlier = ctx.session()?.project(|step: &ThisStep| step.summary_calls.clone()).await?;
    let mut summary = String::new();
    let mut remaining = transcript.as_slice();
    while !remaining.is_empty() {
        let (part, later) = remaining.split_at(count_fitting(remaining, part_tokens));
        let call = match take_earlier(&mut earlier, part) {
            Some(call) => call,
            None => ask(ctx, header, &instruction, &summary, part).await?,
        };
        match summary_in(ctx, call) {
            Ok(text) => {
                summary = format!("{HEADING}\n\n{text}");
                remaining = later;
            }
            // The window is smaller than the settings say. Try again with less.
            Err(error) if is_overflow(&error) && part.len() > 1 => part_tokens /= 2,
            Err(error) => return Err(error),
        }
    }
    Ok(summary)
}

/// How many of the first paragraphs fit `limit`. It is at least one, so that the work goes on.
fn count_fitting(paragraphs: &[Paragraph], limit: u64) -> usize {
    let mut tokens = 0;
    for (index, paragraph) in paragraphs.iter().enumerate() {
        tokens += size::of_text(&paragraph.text);
        if tokens > limit {
            return index.max(1);
        }
    }
    paragraphs.len()
}

fn is_overflow(error: &AgentError) -> bool {
    matches!(error, AgentError::Model(error) if error.kind == ErrorKind::ContextOverflow)
}

/// Takes the first of the `earlier` calls that was shown `part`.
fn take_earlier(earlier: &mut Vec<ModelCall>, part: &[Paragraph]) -> Option<ModelCall> {
    let shown = seqs_of(part);
    let index = earlier.iter().position(|call| call.shown == shown)?;
    Some(earlier.remove(index))
}

/// Asks for the summary of `part`, and gives the record of that.
async fn ask(
    ctx: &Context,
    header: &Header,
    instruction: &str,
    summary_so_far: &str,
    part: &[Paragraph],
) -> Result<ModelCall, AgentError> {
    let request = request(header, instruction, summary_so_far, part);
    let reply = ctx.llm()?.call(ctx, request).await;
    // Logged whatever came of it, so that its cost is counted and a replay can give the same answer.
    let session = ctx.session()?;
    let mut call = record(instruction, part, &reply);
    if let Ok(reply) = &reply
        && let Some(origin) = &reply.message.origin
        && !session.state().config().rates.is_empty()
    {
        call.model.clone_from(&origin.model);
    }
    session.append(call.clone()).await?;
    Ok(call)
}

/// The summary that came of `call`, if it can be used.
fn summary_in(ctx: &Context, call: ModelCall) -> Result<String, AgentError> {
    if let Some(error) = call.error {
        return Err(AgentError::Model(error));
    }
    let summary = call.reply.trim();
    if summary.is_empty() || call.stop_reason != Some(StopReason::EndTurn) {
        let why = "the summary that would make room came back empty or cut off";
        return Err(ModelError::new(ErrorKind::Other, why).into());
    }
    if ctx.get::<SummaryCheck>().is_ok() && is_no_summary(summary) {
        let why = format!("the model gave no summary, but: {}", clip(summary, ARGUMENTS_BYTES));
        ctx.emit(&Notice::new(&why));
        return Err(ModelError::new(ErrorKind::Other, why).into());
    }
    Ok(summary.to_owned())
}

fn seqs_of(part: &[Paragraph]) -> Vec<u64> {
    part.iter().map(|paragraph| paragraph.seq).collect()
}

fn request(
    header: &Header,
    instruction: &str,
    summary_so_far: &str,
    part: &[Paragraph],
) -> Request {
    // A summary is free text, whatever form the agent's own answers must have.
    let mut model = header.model.clone();
    model.tool_choice = None;
    model.output_schema = None;

    let mut transcript = summary_so_far.to_owned();
    for paragraph in part {
        transcript.push_str("\n\n");
        transcript.push_str(&paragraph.text);
    }
    let messages = [Message::user(transcript.trim()), Message::user(instruction)];
    Request::new(Header::new(model, "", Vec::new()), messages.into_iter().collect())
}

fn record(
    instruction: &str,
    part: &[Paragraph],
    reply: &Result<ModelResponse, ModelError>,
) -> ModelCall {
    let call = ModelCall::new(PURPOSE, instruction, seqs_of(part));
    match reply {
        Ok(reply) => {
            call.reply(&reply.message.content).stop_reason(reply.stop_reason).usage(reply.usage)
        }
        Err(error) => call.error(Box::new(error.clone())),
    }
}

/// A message as plain text, so that the request needs no tools.
fn transcribe(message: &Message) -> String {
    let content = &message.content;
    let mut text = match message.role {
        // An earlier summary stays whole, since it is all that is left of what it stands for.
        Role::User if content.starts_with(HEADING) => return content.clone(),
        Role::Tool => return format!("[result] {}", clip(content, RESULT_BYTES)),
        Role::Assistant => format!("[assistant] {content}"),
        Role::User | Role::System => format!("[user] {content}"),
    };
    for call in &message.tool_calls {
        let arguments = clip(&call.arguments.to_string(), ARGUMENTS_BYTES);
        text.push_str(&format!("\n[call] {} {arguments}", call.name));
    }
    clip(&text, MESSAGE_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_message::ToolCall;
    use minidsh_testkit::json;

    #[test]
    fn a_message_is_transcribed_under_its_role() {
        let call = ToolCall::new("c", "look", json!({"at": 1}));
        let reply = Message::assistant("Looking.").with_call(call);
        assert_eq!(transcribe(&Message::user("Look.")), "[user] Look.");
        assert_eq!(transcribe(&reply), "[assistant] Looking.\n[call] look {\"at\":1}");
        assert_eq!(transcribe(&Message::tool("c", "A cat.")), "[result] A cat.");
    }

    #[test]
    fn long_texts_are_clipped_but_an_earlier_summary_is_not() {
        let long = "#".repeat(10_000);
        let kept = |message: Message| transcribe(&message).matches('#').count();
        let call = ToolCall::new("c", "look", json!({"at": long}));
        assert_eq!(kept(Message::user(&long)), 6000 - "[user] ".len());
        assert_eq!(kept(Message::tool("c", &long)), 1500);
        assert_eq!(kept(Message::assistant("").with_call(call)), 500 - r#"{"at":""}"#.len());
        assert_eq!(kept(Message::user(format!("{HEADING}\n\n{long}"))), 10_000);
    }

    #[test]
    fn a_part_has_what_fits_and_at_least_one_paragraph() {
        let ten_tokens_each = [1, 2, 3].map(|seq| Paragraph { seq, text: "x".repeat(8) });
        for (limit, expected) in [(0, 1), (19, 1), (20, 2), (1000, 3)] {
            assert_eq!(count_fitting(&ten_tokens_each, limit), expected, "within {limit}");
        }
    }
}
