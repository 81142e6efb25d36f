//! Stands in for the model: checks each request, and gives the recorded answer.

use crate::built_in;
use crate::compare;
use crate::error::Stop;
use crate::player::{Player, lock};
use crate::recording::Options;
use crate::tape::Tape;
use async_trait::async_trait;
use minidsh_context::Context;
use minidsh_llm_api::{ErrorKind, Header, Llm, ModelError, ModelResponse, Request, StopReason};
use minidsh_message::{Message, Origin, Release, ToolCall};
use minidsh_session_api::{AssistantMessage, Event, Record, SessionContext};
use std::sync::Arc;

/// The recorded reply, or the recorded failure.
type Answer = Result<ModelResponse, Box<ModelError>>;

pub(crate) struct RecordedModel(pub(crate) Arc<Player>);

#[async_trait]
impl Llm for RecordedModel {
    async fn call(&self, ctx: &Context, request: Request) -> Result<ModelResponse, ModelError> {
        let player = &self.0;
        let stopped = || ModelError::new(ErrorKind::Other, "the replay has stopped");
        let session = ctx.session().map_err(|_| stopped())?;
        let tape = player.tape(session.id()).ok_or_else(stopped)?;
        let state = session.state();

        // A step's request is made from the log, and so shares the state's header.
        let answer = if Arc::ptr_eq(request.header(), state.header()) {
            answer_step(ctx, &lock(&tape), &request, &player.options)
        } else {
            answer_side_call(&mut lock(&tape))
        };
        match answer {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(recorded_error)) => Err(*recorded_error),
            Err(stop) => {
                player.stop(&tape, &state, stop);
                Err(stopped())
            }
        }
    }
}

/// How far today's history has been compared. It is kept with that history, so that each step
/// compares only what is new in it.
struct Compared {
    /// Which recorded history it was held against: see `RecordedRequest::last_edit`.
    last_edit: u64,
    /// The recorded header and today's, once they were found to match.
    headers: Option<(Arc<Header>, Arc<Header>)>,
}

impl Compared {
    fn has_matched(&self, recorded: &Arc<Header>, today: &Arc<Header>) -> bool {
        self.headers
            .as_ref()
            .is_some_and(|(a, b)| Arc::ptr_eq(a, recorded) && Arc::ptr_eq(b, today))
    }
}

fn answer_step(
    ctx: &Context,
    tape: &Tape,
    today: &Request,
    options: &Options,
) -> Result<Answer, Stop> {
    let (recorded, from_answer) = tape.request().ok_or(Stop::EndOfRecording)?;
    let answer = match &from_answer[0].event {
        Event::AssistantMessage(reply) => Ok(response(reply, &from_answer[1..])),
        Event::RequestError(failure) => Err(Box::new(failure.error.clone())),
        _ => return Err(Stop::EndOfRecording),
    };
    // That release's plugin may have failed the step before its header was logged, and does not
    // run today to fail it again.
    let header_is_unknown = answer.is_err() && tape.release() != Release::CURRENT;

    let last_edit = recorded.last_edit;
    let recorded = &recorded.request;
    today.messages().fold_kept(
        |kept: &Compared| kept.last_edit == last_edit,
        || Compared { last_edit, headers: None },
        |kept, already_compared| {
            if !header_is_unknown {
                if !options.ignores_prompt && !kept.has_matched(recorded.header(), today.header()) {
                    compare::prompts(recorded.header(), today.header())?;
                }
                check_header(ctx, tape, kept, recorded.header(), today.header())?;
            }
            compare::messages(recorded.messages(), today.messages(), already_compared)
        },
    )?;
    Ok(answer)
}

/// Checks all of the header but its prompt.
fn check_header(
    ctx: &Context,
    tape: &Tape,
    kept: &mut Compared,
    recorded: &Arc<Header>,
    today: &Arc<Header>,
) -> Result<(), Stop> {
    if kept.has_matched(recorded, today) {
        return Ok(());
    }
    let tools = built_in::tools_as_of(tape.release(), ctx, &recorded.tools, &today.tools);
    compare::tools(&recorded.tools, &tools)?;
    // The replay has the new settings early, where the recorded request went out with the old ones.
    if tape.settings_raced() {
        return Ok(());
    }
    compare::models(&recorded.model, &today.model)?;
    kept.headers = Some((recorded.clone(), today.clone()));
    Ok(())
}

/// Puts a reply together again with its calls, which are the first of the records `after` it.
fn response(reply: &AssistantMessage, after: &[Record]) -> ModelResponse {
    let mut message = Message::assistant(&reply.content);
    message.blocks = reply.blocks.clone();
    // Today's checks get what the recorded ones got.
    if let Some(draft) = &reply.draft {
        message.replace_text(draft);
    }
    message.origin = Some(Origin::new(&reply.provider, &reply.model));
    for record in after {
        let Event::ToolCalled(called) = &record.event else { break };
        let id = called.provider_id.clone().unwrap_or_default();
        let mut call = ToolCall::new(id, &called.name, called.args.clone());
        call.raw_arguments = called.raw_args.clone();
        call.mended_from = called.mended_from.clone();
        message.tool_calls.push(call);
    }
    ModelResponse::new(message, reply.stop_reason, reply.usage)
}

fn answer_side_call(tape: &mut Tape) -> Result<Answer, Stop> {
    let Some(call) = tape.take_side_call() else {
        let next = tape.next_landmark().ok_or(Stop::EndOfRecording)?;
        let today = "a model call outside the steps, such as for a summary";
        compare::what_happens_next(&next.event, today)?;
        return Err(Stop::EndOfRecording);
    };
    if let Some(error) = call.error {
        return Ok(Err(error));
    }
    let stop_reason = call.stop_reason.unwrap_or(StopReason::EndTurn);
    let mut message = Message::assistant(call.reply);
    message.origin = Some(Origin::new("", call.model));
    Ok(Ok(ModelResponse::new(message, stop_reason, call.usage)))
}
