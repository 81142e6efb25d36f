//! All that outlives a crashed agent in a sweep: the model, the effects of tools, and the user.

use crate::{check_history, disk::Disk, lock};
use async_trait::async_trait;
use minidsh::llm_api::{ErrorKind, Llm, ModelError, ModelResponse, Request, StopReason};
use minidsh::prelude::*;
use minidsh::session_api::{
    Delivery, InputQueued, Projection, Session, SessionError, TurnCancel, USER,
};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

/// What the user does in the middle of a run, by the number of the reply at which they do it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Interruptions {
    pub(crate) steer: Vec<(usize, String)>,
    pub(crate) cancel_model: Vec<usize>,
    pub(crate) cancel_tools: Vec<usize>,
}

/// The undisturbed run's replies, by agent and number, for the crashed runs to get again.
pub(crate) type Replies = Mutex<HashMap<(String, usize), Result<ModelResponse, ModelError>>>;

#[derive(Default)]
pub(crate) struct World {
    pub(crate) disk: Disk,
    pub(crate) interruptions: Interruptions,
    pub(crate) replies: Arc<Replies>,
    pub(crate) undisturbed: bool,
    /// Each `once` call that has run, by agent, reply and position: ids may differ after a crash.
    pub(crate) effects: Mutex<BTreeSet<String>>,
    /// The same name for each call, by its idempotency key, which is also a subagent's session id.
    pub(crate) names: Mutex<HashMap<String, String>>,
    pub(crate) accepted: Mutex<BTreeSet<String>>,
    pub(crate) faults: Mutex<Vec<String>>,
}

/// How many requests have had their answer.
#[derive(Default)]
struct Answered(usize);

impl Projection for Answered {
    fn apply(&mut self, record: &Record) {
        self.0 += usize::from(match &record.event {
            Event::AssistantMessage(reply) => reply.stop_reason != StopReason::Cancelled,
            event => matches!(event, Event::RequestError(_)),
        });
    }
}

impl World {
    /// Puts the world in place of the store and the model of `ctx`, and watches its tools.
    pub(crate) fn surround(self: &Arc<Self>, ctx: &Context) -> Result<(), AgentError> {
        ctx.provide::<dyn minidsh::session_api::Store>(Arc::new(self.disk.clone()));
        ctx.provide::<dyn Llm>(Arc::new(Remembering { world: self.clone(), real: ctx.llm()? }));
        let world = self.clone();
        ctx.around(ExecuteTool, move |call, next| {
            let world = world.clone();
            async move {
                match world.witness(&call).await {
                    Ok(()) => next.run(call).await,
                    Err(crashed) => ToolOutput::error(crashed.to_string()),
                }
            }
        });
        Ok(())
    }

    async fn place(&self, session: &Arc<dyn Session>) -> Result<(String, usize), SessionError> {
        let agent = lock(&self.names).get(session.id().as_str()).cloned().unwrap_or_default();
        Ok((agent, session.project(|answered: &Answered| answered.0).await?))
    }

    async fn witness(&self, call: &Call) -> Result<(), SessionError> {
        let Some(session) = call.session() else { return Ok(()) };
        let ((agent, reply), state) = (self.place(session).await?, session.state());
        let calls = state.step().map(|step| &step.calls[..]).unwrap_or_default();
        let position =
            calls.iter().position(|logged| logged.called.id == call.id()).unwrap_or_default();
        let name = format!("{agent}/{} (call {} of reply {reply})", call.name(), position + 1);
        lock(&self.names).insert(call.idempotency_key(), name.clone());
        let once =
            calls[position].started.as_ref().is_some_and(|start| start.effect == Effect::Once);
        if once && !lock(&self.effects).insert(name.clone()) {
            lock(&self.faults).push(format!("the effect of {name} was repeated"));
        }
        if agent.is_empty() && self.interruptions.cancel_tools.contains(&reply) {
            session
                .append(TurnCancel::new(USER, EndReason::Interrupted).id(format!("tools-{reply}")))
                .await?;
        }
        Ok(())
    }

    async fn interrupt(
        &self,
        session: &Arc<dyn Session>,
        reply: usize,
        request: &Request,
    ) -> Result<(), SessionError> {
        for (count, (_, text)) in
            self.interruptions.steer.iter().enumerate().filter(|(_, (at, _))| *at == reply)
        {
            let id = format!("steer-{count}");
            session.append(InputQueued::new(&id, text, Delivery::NextStep)).await?;
            lock(&self.accepted).insert(id);
        }
        if self.interruptions.cancel_model.contains(&reply) {
            session
                .append(TurnCancel::new(USER, EndReason::Interrupted).id(format!("model-{reply}")))
                .await?;
        }
        if session.state().cancel().is_some() {
            request.notify(Delta::Text("I was about to".into()));
            std::future::pending::<()>().await;
        }
        Ok(())
    }
}

/// Asks the real model only in the undisturbed run.
struct Remembering {
    world: Arc<World>,
    real: Arc<dyn Llm>,
}

#[async_trait]
impl Llm for Remembering {
    async fn call(&self, ctx: &Context, request: Request) -> Result<ModelResponse, ModelError> {
        let (world, failed) = (&self.world, |why: String| ModelError::new(ErrorKind::Other, why));
        lock(&world.faults).extend(
            check_history(request.messages())
                .err()
                .map(|why| format!("a request is invalid: {why}")),
        );
        let session = ctx.session().map_err(|e| failed(e.to_string()))?;
        let (agent, answered) = world.place(&session).await.map_err(|e| failed(e.to_string()))?;
        let is_step = Arc::ptr_eq(request.header(), session.state().header());
        if is_step && agent.is_empty() {
            world
                .interrupt(&session, answered + 1, &request)
                .await
                .map_err(|e| failed(e.to_string()))?;
        }
        // An unknown outcome can move a summary to another step, so any summary serves for all.
        let key = if is_step { (agent, answered + 1) } else { Default::default() };
        if world.undisturbed {
            let reply = self.real.call(ctx, request).await;
            lock(&world.replies).insert(key, reply.clone());
            return reply;
        }
        let unasked = || {
            if is_step {
                Err(failed(format!("the undisturbed run had no reply {key:?}")))
            } else {
                Ok(Message::assistant("A summary.").into())
            }
        };
        lock(&world.replies).get(&key).cloned().unwrap_or_else(unasked)
    }
}
