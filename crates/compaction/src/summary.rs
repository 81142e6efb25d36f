//! Having the model summarise, in as many requests as it takes for each to fit.

use crate::plan::Entry;
use crate::size::{ends, of_text};
use minidsh_agent_api::AgentError;
use minidsh_context::Context;
use minidsh_llm_api::{ErrorKind, Header, LlmContext, ModelError, Request, StopReason};
use minidsh_message::{History, Message, Role};
use minidsh_session_api::{ModelCall, SessionContext};

const HEADING: &str = "Summary of the earlier part of this conversation:";
const INSTRUCTION: &str = "Summarise the transcript above for an assistant who will go on with the work and will \
    see nothing else of it. Keep what the user wants, the decisions made, what is done, what failed, what is left, \
    and exact names, paths and figures. Keep all of that from any earlier summary too. Write only the summary.";

/// One summary of `entries`, from requests of about `most` tokens each.
pub(crate) async fn write(
    ctx: &Context,
    header: &Header,
    entries: &[&Entry<'_>],
    mut most: u64,
) -> Result<String, AgentError> {
    let lines = Vec::from_iter(entries.iter().map(|entry| (entry.seq, transcribe(entry.message))));
    let (mut rest, mut so_far) = (&lines[..], String::new());
    while !rest.is_empty() {
        let mut tokens = 0;
        let fitting = rest.iter().take_while(|(_, line)| {
            tokens += of_text(line);
            tokens <= most
        });
        let (part, later) = rest.split_at(fitting.count().max(1));
        match ask(ctx, header, &so_far, part).await {
            Ok(summary) => (so_far, rest) = (format!("{HEADING}\n\n{summary}"), later),
            Err(AgentError::Model(error))
                if error.kind == ErrorKind::ContextOverflow && part.len() > 1 =>
            {
                most /= 2
            }
            Err(error) => return Err(error),
        }
    }
    Ok(so_far)
}

async fn ask(
    ctx: &Context,
    header: &Header,
    so_far: &str,
    part: &[(u64, String)],
) -> Result<String, AgentError> {
    let mut model = header.model.clone();
    (model.tool_choice, model.output_schema) = (None, None);
    let transcript = part.iter().fold(so_far.to_owned(), |all, (_, line)| all + "\n\n" + line);
    let messages =
        History::from_iter([Message::user(transcript.trim()), Message::user(INSTRUCTION)]);
    let reply =
        ctx.llm()?.call(ctx, Request::new(Header::new(model, "", Vec::new()), messages)).await;

    let call =
        ModelCall::new("summary", INSTRUCTION, Vec::from_iter(part.iter().map(|(seq, _)| *seq)));
    let logged = match &reply {
        Ok(reply) => {
            call.reply(&reply.message.content).stop_reason(reply.stop_reason).usage(reply.usage)
        }
        Err(error) => call.error(Box::new(error.clone())),
    };
    ctx.session()?.append(logged).await?;
    let reply = reply?;
    match reply.message.content.trim() {
        summary if !summary.is_empty() && reply.stop_reason == StopReason::EndTurn => {
            Ok(summary.into())
        }
        _ => Err(ModelError::new(
            ErrorKind::Other,
            "the summary that would make room came back empty or cut off",
        )
        .into()),
    }
}

/// An entry as plain text, so that the request needs no tools. An earlier summary stays whole.
fn transcribe(message: &Message) -> String {
    let clip = |text: &str, bytes| ends(text, bytes).unwrap_or_else(|| text.into());
    let said = match message.role {
        Role::User if message.content.starts_with(HEADING) => return message.content.clone(),
        Role::Tool => return format!("[result] {}", clip(&message.content, 1500)),
        Role::Assistant => format!("[assistant] {}", message.content),
        _ => format!("[user] {}", message.content),
    };
    let calls = message
        .tool_calls
        .iter()
        .map(|call| format!("\n[call] {} {}", call.name, clip(&call.arguments.to_string(), 500)));
    clip(&(said + &calls.collect::<String>()), 6000)
}
