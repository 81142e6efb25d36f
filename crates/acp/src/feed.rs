//! From records and live events to the editor's `session/update`s.

use crate::{calls, server::Editor};
use agent_client_protocol::v1::schema::{
    self as acp, ContentBlock, ContentChunk, SessionUpdate, ToolCallStatus, ToolCallUpdateFields,
};
use minidsh_agent_api::Agent;
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::Delta;
use minidsh_message::Block;
use minidsh_session_api::{AssistantMessage, Event, Record, SessionContext, USER};
use minidsh_tools_api::ToolProgress;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{collections::HashMap, path::PathBuf, time::Duration};

/// An update replaces all of a call's content, so running output is sent seldom, and only its end.
const PROGRESS_EVERY: Duration = Duration::from_millis(100);
const PROGRESS_BYTES: usize = 8 << 10;

#[derive(Default)]
struct Progress {
    tail: String,
    due: bool,
}

pub(crate) struct Feed {
    pub(crate) editor: Editor,
    pub(crate) session: acp::SessionId,
    pub(crate) workspace: PathBuf,
    ctx: Context,
    /// Whether any text of the reply on its way has been sent.
    streamed: AtomicBool,
    running: Mutex<HashMap<String, Progress>>,
}

impl Feed {
    pub(crate) fn new(agent: &Agent, editor: Editor, cwd: PathBuf) -> Arc<Feed> {
        let logged = agent.session().state().start().and_then(|start| start.workspace.clone());
        let workspace = logged.map_or(cwd.clone(), |logged| cwd.join(logged));
        let (session, ctx) =
            (acp::SessionId::new(agent.session().id().as_str()), agent.context().clone());
        Arc::new(Feed {
            editor,
            session,
            workspace,
            ctx,
            streamed: false.into(),
            running: Mutex::default(),
        })
    }

    /// Sends the conversation in `records`, without what rewinds have undone.
    pub(crate) fn replay(&self, records: &[Record]) {
        let (mut standing, mut kept) = (Vec::new(), u64::MAX);
        for record in records.iter().rev() {
            match &record.event {
                _ if record.seq > kept => {}
                Event::SessionRewind(rewind) => kept = rewind.to,
                event => standing.push(event),
            }
        }
        for event in standing.into_iter().rev() {
            match event {
                Event::UserMessage(said) if said.source == USER => {
                    let parts = calls::images(&said.blocks).chain([said.content.as_str().into()]);
                    parts.for_each(|part| {
                        self.send(SessionUpdate::UserMessageChunk(ContentChunk::new(part)))
                    });
                }
                Event::AssistantMessage(reply) => {
                    for block in &reply.blocks {
                        if let Block::Reasoning { text, .. } = block {
                            self.think(text);
                        }
                    }
                    self.say(&reply.content);
                }
                other => self.call_event(other, &self.ctx),
            }
        }
    }

    /// Sends what happens in `ctx` from now on. Of a subagent, only its calls are shown.
    pub(crate) fn follow(self: &Arc<Self>, ctx: &Context) {
        let feed = self.clone();
        ctx.on(move |record: &Record, from| match &record.event {
            Event::AssistantMessage(reply) if from.same_scope(&feed.ctx) => feed.replied(reply),
            Event::StepStart(_) if from.same_scope(&feed.ctx) => {
                feed.streamed.store(false, Relaxed)
            }
            Event::SurfaceReplace(_) if from.same_scope(&feed.ctx) => {
                feed.think("The conversation was shortened, so that the model can take it.\n\n")
            }
            other => feed.call_event(other, from),
        });
        let feed = self.clone();
        ctx.on(move |delta: &Delta, from| {
            if from.same_scope(&feed.ctx) {
                feed.delta(delta);
            }
        });
        let feed = self.clone();
        ctx.on(move |progress: &ToolProgress, from| {
            feed.progress(feed.call_id(&progress.id, from), &progress.text)
        });
    }

    /// A call's id for the editor. A subagent's ids repeat its parent's, so they name its session.
    pub(crate) fn call_id(&self, id: &str, from: &Context) -> String {
        match from.session() {
            Ok(child) if !from.same_scope(&self.ctx) => format!("{}/{id}", child.id()),
            _ => id.into(),
        }
    }

    pub(crate) fn say(&self, text: &str) {
        self.chunk(SessionUpdate::AgentMessageChunk, text);
    }

    fn think(&self, text: &str) {
        self.chunk(SessionUpdate::AgentThoughtChunk, text);
    }

    fn delta(&self, delta: &Delta) {
        match delta {
            Delta::Text(text) => {
                self.streamed.fetch_or(!text.is_empty(), Relaxed);
                self.say(text);
            }
            Delta::Reasoning(text) => self.think(text),
            // The protocol cannot take text back.
            Delta::Discard if self.streamed.swap(false, Relaxed) => {
                self.say("\n\n*The reply above broke off, and is discarded.*\n\n")
            }
            Delta::Retry { wait, error, .. } => {
                self.think(&format!("Trying again in {:.1} s: {error}\n\n", wait.as_secs_f64()))
            }
            _ => {}
        }
    }

    fn replied(&self, reply: &AssistantMessage) {
        if !self.streamed.swap(false, Relaxed) {
            self.say(&reply.content);
        }
        let window =
            self.ctx.session().ok().and_then(|session| session.state().config().context_window);
        if let Some(window) = window.filter(|_| reply.usage.input_tokens > 0) {
            self.send(SessionUpdate::UsageUpdate(acp::UsageUpdate::new(
                reply.usage.total(),
                window,
            )));
        }
    }

    fn call_event(&self, event: &Event, from: &Context) {
        match event {
            Event::ToolCalled(called) => {
                let id = self.call_id(&called.id, from);
                let mut call = acp::ToolCall::new(id, "");
                call.update(calls::describe(&called.name, &called.args, &self.workspace));
                self.send(SessionUpdate::ToolCall(call));
            }
            Event::ToolStart(start) => {
                let id = self.call_id(&start.id, from);
                self.running().insert(id.clone(), Progress::default());
                self.update(id, ToolCallUpdateFields::new().status(ToolCallStatus::InProgress));
            }
            Event::ToolResult(result) => {
                let id = self.call_id(&result.id, from);
                self.running().remove(&id);
                self.update(id, calls::finished(result, &self.workspace));
            }
            _ => {}
        }
    }

    fn progress(self: &Arc<Self>, id: String, text: &str) {
        let mut running = self.running();
        let Some(Progress { tail, due }) = running.get_mut(&id) else { return };
        tail.push_str(text);
        tail.drain(..tail.ceil_char_boundary(tail.len().saturating_sub(PROGRESS_BYTES)));
        if std::mem::replace(due, true) {
            return;
        }
        let feed = self.clone();
        self.ctx.spawn(async move {
            tokio::time::sleep(PROGRESS_EVERY).await;
            // Sent under the lock, so that it can never follow the result.
            if let Some(progress) = feed.running().get_mut(&id) {
                progress.due = false;
                let content = vec![ContentBlock::from(calls::fenced(&progress.tail)).into()];
                feed.update(id, ToolCallUpdateFields::new().content(content));
            }
        });
    }

    fn running(&self) -> MutexGuard<'_, HashMap<String, Progress>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn chunk(&self, kind: fn(ContentChunk) -> SessionUpdate, text: &str) {
        if !text.is_empty() {
            self.send(kind(ContentChunk::new(text.into())));
        }
    }

    fn update(&self, id: String, fields: ToolCallUpdateFields) {
        self.send(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(id, fields)));
    }

    fn send(&self, update: SessionUpdate) {
        // It fails only when the editor has gone, which ends the server.
        _ = self
            .editor
            .send_notification(acp::SessionNotification::new(self.session.clone(), update));
    }
}
