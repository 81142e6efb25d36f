//! A step's request: its header, and the records of what came of it.

use crate::cancel::CancelWatch;
use crate::reply::{Checks, Reply};
use minidsh_agent_api::{AgentError, BeforeRequest, GatherContext};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{Delta, ErrorKind, Header, LlmContext, ModelError, StopReason, Usage};
use minidsh_prompt_api::{PromptContext, Section};
use minidsh_session_api::{
    AssistantMessage, BuiltIn, Event, RequestError, RequestHeader, Session, State,
};
use minidsh_tools_api::ToolsContext;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The most tool calls in one reply.
const MAX_CALLS: usize = 1024;

/// Sends the open step's request. Logs the reply, the failure, or on a cancel the text so far.
pub(crate) async fn call_model(
    ctx: &Context,
    session: &Arc<dyn Session>,
    cancel: &CancelWatch,
) -> Result<(), AgentError> {
    let partial = PartialText::default();
    let outcome = cancel.unless_cancelled(send(ctx, session, partial.clone())).await?;
    match outcome {
        Some(Ok(Some(reply))) => session.append_with(|state| reply.into_batch(state)).await?,
        // Cancelled, by a handler or from outside.
        Some(Ok(None)) | None => {
            let text = partial.take();
            session.append_with(|state| cut_off_batch(state, text)).await?;
        }
        Some(Err(AgentError::Model(error))) => session.append(RequestError::new(*error)).await?,
        Some(Err(other)) => return Err(other),
    }
    Ok(())
}

/// Runs the handlers and asks the model. Gives none if a handler cancels the turn.
async fn send(
    ctx: &Context,
    session: &Arc<dyn Session>,
    partial: PartialText,
) -> Result<Option<Reply>, AgentError> {
    let header = fresh_header(ctx, &session.state());
    let header = ctx.waterfall(BeforeRequest, header, async |header| Ok(header)).await?;
    if session.state().cancel().is_some() {
        return Ok(None);
    }
    if header != **session.state().header() {
        session.append(RequestHeader::from(header).built_in(built_in(ctx))).await?;
    }

    gather_context(ctx, session).await?;

    // Made from the log and nothing else, so that the log can make the same request again.
    let request = session.state().request();
    let emitter = ctx.clone();
    let checks = Checks::of(ctx);
    let is_checked = !checks.is_empty();
    let holds_stream = checks.hold_stream();
    let request = request.on_delta(move |delta| {
        // Text that no check has seen is not logged at a cancel.
        if !is_checked {
            partial.apply(&delta);
        }
        if !holds_stream || matches!(delta, Delta::Retry { .. }) {
            emitter.emit(&delta);
        }
    });
    let llm = ctx.llm()?;
    let response = llm.call(ctx, request).await?;

    if response.message.tool_calls.len() > MAX_CALLS {
        let message = format!("the reply has more than {MAX_CALLS} tool calls");
        return Err(ModelError::new(ErrorKind::Other, message).into());
    }
    Ok(Some(checks.review(ctx, &session.state(), response).await?))
}

/// Logs what the handlers add to this one request, unless that was done before a crash.
async fn gather_context(ctx: &Context, session: &Arc<dyn Session>) -> Result<(), AgentError> {
    if session.state().step().is_some_and(|step| !step.context.is_empty()) {
        return Ok(());
    }
    let found = ctx.waterfall(GatherContext, Vec::new(), async |found| Ok(found)).await?;
    if !found.is_empty() {
        session.append_all(found.into_iter().map(Event::from).collect()).await?;
    }
    Ok(())
}

/// The header as the settings and the context have it, before any handler.
fn fresh_header(ctx: &Context, state: &State) -> Header {
    let mut model = state.config().model.clone();
    if let Some(turn) = state.turn()
        && let Some(schema) = turn.output_schema.as_deref()
    {
        model.output_schema = Some(schema.clone());
    }
    // An agent need not have a prompt or tools.
    let system = ctx.prompt().map(|prompt| prompt.render(ctx)).unwrap_or_default();
    let tools = ctx.tools().map(|tools| tools.specs(ctx)).unwrap_or_default();
    Header::new(model, system, tools)
}

/// What a replay by a later release needs, to tell minidsh's words in the prompt from the user's.
fn built_in(ctx: &Context) -> BuiltIn {
    let mut sections = BTreeMap::new();
    for (name, section) in ctx.all_named::<Section>() {
        if section.built_in_since.is_some() {
            sections.insert(name.to_string(), section.text.clone());
        }
    }
    BuiltIn::current(sections)
}

/// The text that had arrived at a cancel. The user has seen it, so the model should too.
fn cut_off_batch(state: &State, text: String) -> Vec<Event> {
    if text.is_empty() {
        return Vec::new();
    }
    let model = &state.header().model;
    let reply = AssistantMessage::new(text, StopReason::Cancelled, Usage::default())
        .provider(&model.provider)
        .model(&model.name);
    vec![reply.into()]
}

/// The text of the reply that is on its way. Clones share it.
#[derive(Clone, Default)]
struct PartialText(Arc<Mutex<String>>);

impl PartialText {
    fn apply(&self, delta: &Delta) {
        match delta {
            Delta::Text(text) => self.lock().push_str(text),
            Delta::Discard => self.lock().clear(),
            _ => {}
        }
    }

    fn take(&self) -> String {
        std::mem::take(&mut *self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
