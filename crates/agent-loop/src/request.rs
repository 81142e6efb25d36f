//! A step's request: its header, its reply, and its failure.

use crate::driver::Driver;
use minidsh_agent_api::{AgentError, BeforeRequest, RequestFailed};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{
    Delta, ErrorKind, Header, LlmContext, ModelError, ModelResponse, StopReason, Usage,
};
use minidsh_prompt_api::PromptContext;
use minidsh_session_api::*;
use minidsh_tools_api::ToolsContext;
use std::sync::{Arc, Mutex, PoisonError};

/// The most tool calls in one reply.
const MAX_CALLS: usize = 1024;

impl Driver {
    pub(crate) async fn call_model(&self) -> Result<(), AgentError> {
        let partial = Arc::new(Mutex::new(String::new()));
        let logged = match self.unless_cancelled(self.ask(partial.clone())).await? {
            Some(Ok(response)) => {
                self.session.append_with(|state| reply(state.seq() + 1, response)).await
            }
            Some(Err(AgentError::Model(error))) => {
                self.session.append(RequestError::new(*error)).await
            }
            Some(Err(other)) => return Err(other),
            None => {
                let text =
                    std::mem::take(&mut *partial.lock().unwrap_or_else(PoisonError::into_inner));
                let so_far = |state: &State| {
                    let model = &state.header().model;
                    let reply =
                        AssistantMessage::new(text, StopReason::Cancelled, Usage::default());
                    let reply = reply.provider(&model.provider).model(&model.name);
                    Vec::from_iter((!reply.content.is_empty()).then(|| reply.into()))
                };
                self.session.append_with(so_far).await
            }
        };
        Ok(logged?)
    }

    async fn ask(&self, partial: Arc<Mutex<String>>) -> Result<ModelResponse, AgentError> {
        let header =
            self.ctx.waterfall(BeforeRequest, self.header(), async |header| Ok(header)).await?;
        if self.session.state().cancel().is_some() {
            // A hook has stopped the turn, which the caller is about to see.
            std::future::pending::<()>().await;
        }
        if header != **self.session.state().header() {
            self.session.append(RequestHeader::from(header)).await?;
        }
        let ctx = self.ctx.clone();
        let request = self.session.state().request().on_delta(move |delta| {
            match &delta {
                Delta::Text(text) => {
                    partial.lock().unwrap_or_else(PoisonError::into_inner).push_str(text)
                }
                Delta::Discard => partial.lock().unwrap_or_else(PoisonError::into_inner).clear(),
                _ => {}
            }
            ctx.emit(&delta);
        });
        let response = self.ctx.llm()?.call(&self.ctx, request).await?;
        if response.message.tool_calls.len() > MAX_CALLS {
            let why = format!("the reply has more than {MAX_CALLS} tool calls");
            return Err(ModelError::new(ErrorKind::Other, why).into());
        }
        Ok(response)
    }

    fn header(&self) -> Header {
        let state = self.session.state();
        let mut model = state.config().model.clone();
        if let Some(schema) = state.turn().and_then(|turn| turn.output_schema.as_deref()) {
            model.output_schema = Some(schema.clone());
        }
        let system = self.ctx.prompt().map(|prompt| prompt.render(&self.ctx)).unwrap_or_default();
        Header::new(
            model,
            system,
            self.ctx.tools().map(|tools| tools.specs(&self.ctx)).unwrap_or_default(),
        )
    }

    pub(crate) async fn mend(&self, error: &ModelError) -> Result<(), AgentError> {
        let hook =
            self.ctx.waterfall(RequestFailed, error.clone(), async |error| Err(error.into()));
        let end = match self.unless_cancelled(hook).await? {
            Some(Err(AgentError::Model(error))) => {
                Some(TurnEnd::new(EndReason::Error).error(error).into())
            }
            Some(Err(other)) => return Err(other),
            Some(Ok(())) | None => None,
        };
        Ok(self
            .session
            .append_all([StepEnd::new().into()].into_iter().chain(end).collect())
            .await?)
    }
}

/// The batch for a reply that will be logged at `seq`.
fn reply(seq: u64, response: ModelResponse) -> Vec<Event> {
    let ModelResponse { message, stop_reason, usage, .. } = response;
    let origin = message.origin.unwrap_or_default();
    let reply = AssistantMessage::new(message.content, stop_reason, usage).blocks(message.blocks);
    let calls = (seq + 1..).zip(message.tool_calls).map(|(seq, call)| {
        let called = ToolCalled::new(ToolCalled::id_at(seq), call.name, call.arguments);
        called
            .provider_id(Some(call.id).filter(|id| !id.is_empty()))
            .raw_args(call.raw_arguments)
            .into()
    });
    [reply.provider(origin.provider).model(origin.model).into()].into_iter().chain(calls).collect()
}
