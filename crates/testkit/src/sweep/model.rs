//! The model of a sweep. The real one is asked in the undisturbed run, and the crashed runs get the
//! same replies again.

use super::fault::{Fault, INJECTED};
use super::world::{TOP_AGENT, World};
use crate::check_history;
use crate::lock::lock;
use async_trait::async_trait;
use minidsh::context::Context;
use minidsh::llm_api::{
    Delta, ErrorKind, Llm, ModelError, ModelResponse, Request, StopReason, Usage,
};
use minidsh::message::{Message, Origin};
use minidsh::session_api::SessionContext;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

type Reply = Result<ModelResponse, ModelError>;

/// Which request a reply answers.
#[derive(Clone, PartialEq, Eq, Hash)]
enum RequestKey {
    /// The request of a step. `reply` counts the agent's replies from 1.
    Step { agent: String, reply: usize },
    /// A request outside the steps, such as for a summary. An unknown outcome can move a summary to
    /// another step, so any summary serves for all.
    Summary,
}

/// The replies of the undisturbed run.
#[derive(Default)]
pub(super) struct Replies(Mutex<HashMap<RequestKey, Reply>>);

impl Replies {
    fn record(&self, key: RequestKey, reply: Reply) {
        lock(&self.0).insert(key, reply);
    }

    fn replay(&self, key: RequestKey, after_a_fault: bool) -> Reply {
        if let Some(reply) = lock(&self.0).get(&key) {
            return reply.clone();
        }
        match key {
            // A fault may lead a plugin to take a step that the undisturbed run had no need of.
            RequestKey::Step { .. } if after_a_fault => Ok(Message::assistant("Done.").into()),
            RequestKey::Step { agent, reply } => {
                Err(failure(format!("the undisturbed run had no reply ({agent:?}, {reply})")))
            }
            // A crashed run can need a summary where the undisturbed run needed none.
            RequestKey::Summary => Ok(Message::assistant("A summary.").into()),
        }
    }
}

/// Where replies come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// From the real model, and they are kept.
    Record,
    /// From those that were kept.
    Replay,
}

/// Takes the place of the agent's own [`Llm`], which is `real`.
pub(super) struct SweepLlm {
    pub(super) world: Arc<World>,
    pub(super) replies: Arc<Replies>,
    pub(super) mode: Mode,
    pub(super) real: Arc<dyn Llm>,
}

#[async_trait]
impl Llm for SweepLlm {
    async fn call(&self, ctx: &Context, request: Request) -> Reply {
        if let Err(why) = check_history(request.messages()) {
            self.world.note_violation(format!("a request is invalid: {why}"));
        }
        let session = ctx.session().map_err(failure)?;
        let progress = self.world.progress(&session).await.map_err(failure)?;
        let reply = progress.replies + 1;

        // A step sends the header that is in the log. Any other request brings its own.
        let is_step = Arc::ptr_eq(request.header(), session.state().header());
        if is_step && progress.agent == TOP_AGENT {
            self.world.interrupt_reply(&session, reply).await.map_err(failure)?;
            if session.state().cancel().is_some() {
                return stall_in_mid_reply(&request).await;
            }
        }

        let number = self.world.counts.requests.next();
        if self.world.fault == Some(Fault::RequestFails(number)) {
            return Err(ModelError::new(ErrorKind::Other, INJECTED));
        }
        if self.world.fault == Some(Fault::ReplyIsCutOff(number)) {
            let mut half = Message::assistant("I was about to");
            half.origin = Some(Origin::new(INJECTED, ""));
            return Ok(ModelResponse::new(half, StopReason::MaxTokens, Usage::default()));
        }

        let key = if is_step {
            RequestKey::Step { agent: progress.agent, reply }
        } else {
            RequestKey::Summary
        };
        match self.mode {
            Mode::Record => {
                let reply = self.real.call(ctx, request).await;
                self.replies.record(key, reply.clone());
                reply
            }
            Mode::Replay => self.replies.replay(key, self.world.fault.is_some()),
        }
    }
}

/// Plays a model that is still writing when a cancel comes, so that the loop must drop the request.
async fn stall_in_mid_reply(request: &Request) -> Reply {
    request.notify(Delta::Text("I was about to".into()));
    std::future::pending().await
}

fn failure(why: impl ToString) -> ModelError {
    ModelError::new(ErrorKind::Other, why.to_string())
}
