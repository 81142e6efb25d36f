//! From the model's response to the reply in the log, by way of the reply checks.

use minidsh_agent_api::{AgentError, ReplyCheck, ReplyVerdict};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{Delta, ModelResponse, StopReason};
use minidsh_session_api::{AssistantMessage, Event, State, ToolCalled};
use std::sync::Arc;

/// How often in one turn the model is sent back. A model that fails so often will not get there.
const MAX_SENT_BACK: u32 = 3;

/// Stands for a reply that did not pass. Providers refuse a message that is empty.
const WITHHELD: &str = "(This reply was withheld.)";

/// A response, as the checks left it.
pub(crate) struct Reply {
    response: ModelResponse,
    draft: Option<String>,
    sent_back: Option<String>,
}

/// The reply checks that an agent's context sees.
pub(crate) struct Checks(Vec<Arc<dyn ReplyCheck>>);

impl Checks {
    pub(crate) fn of(ctx: &Context) -> Self {
        Checks(ctx.all::<dyn ReplyCheck>().into_iter().collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn hold_stream(&self) -> bool {
        self.0.iter().any(|check| check.holds_stream())
    }

    /// Runs the checks, and brings observers up to date with what they leave.
    pub(crate) async fn review(
        &self,
        ctx: &Context,
        state: &State,
        response: ModelResponse,
    ) -> Result<Reply, AgentError> {
        let mut reply = Reply { response, draft: None, sent_back: None };
        let mut is_withheld = false;
        for check in &self.0 {
            if reply.text().is_empty() {
                break;
            }
            match check.check(ctx, reply.text()).await? {
                ReplyVerdict::Replace(text) => reply.replace_text(text),
                ReplyVerdict::SendBack(why) => {
                    reply.withhold(why, state);
                    is_withheld = true;
                    break;
                }
                _ => {}
            }
        }

        let was_changed = reply.draft.is_some();
        if was_changed && !self.hold_stream() {
            ctx.emit(&Delta::Discard);
        }
        let is_unseen = was_changed || self.hold_stream();
        if is_unseen && !is_withheld && !reply.text().is_empty() {
            ctx.emit(&Delta::Text(reply.text().to_owned()));
        }
        Ok(reply)
    }
}

impl Reply {
    fn text(&self) -> &str {
        &self.response.message.content
    }

    fn replace_text(&mut self, text: String) {
        if text == self.text() {
            return;
        }
        if self.draft.is_none() {
            self.draft = Some(self.text().to_owned());
        }
        self.response.message.replace_text(text);
    }

    fn withhold(&mut self, why: String, state: &State) {
        self.replace_text(WITHHELD.to_owned());
        self.response.message.blocks.clear();
        self.response.message.tool_calls.clear();
        if state.turn().is_some_and(|turn| turn.replies_sent_back < MAX_SENT_BACK) {
            self.response.stop_reason = StopReason::EndTurn;
            self.sent_back = Some(why);
        } else {
            self.response.stop_reason = StopReason::Refusal;
        }
    }

    /// The reply and its calls. They are one batch, so that no crash can leave only some of the calls.
    pub(crate) fn into_batch(self, state: &State) -> Vec<Event> {
        let ModelResponse { message, stop_reason, usage, .. } = self.response;
        let origin = message.origin.unwrap_or_default();
        let reply = AssistantMessage::new(message.content, stop_reason, usage)
            .blocks(message.blocks)
            .provider(origin.provider)
            .model(origin.model)
            .draft(self.draft)
            .sent_back(self.sent_back);

        let mut batch = vec![reply.into()];
        batch.reserve_exact(message.tool_calls.len());
        for call in message.tool_calls {
            // A call is named after its place in the log, since providers omit and repeat their ids.
            let seq = state.seq() + batch.len() as u64 + 1;
            let mut called = ToolCalled::new(ToolCalled::id_at(seq), call.name, call.arguments);
            called.raw_args = call.raw_arguments;
            called.mended_from = call.mended_from;
            if !call.id.is_empty() {
                called.provider_id = Some(call.id);
            }
            batch.push(called.into());
        }
        batch
    }
}
