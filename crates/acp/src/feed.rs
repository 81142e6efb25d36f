//! From an agent's records and live events to the editor's `session/update`s.

use crate::editor::Editor;
use crate::progress::RunningCalls;
use crate::{calls, plan};
use agent_client_protocol::v1::schema::{
    ContentChunk, Plan, SessionUpdate, ToolCall, ToolCallStatus, ToolCallUpdateFields, UsageUpdate,
};
use minidsh_agent_api::Agent;
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{Delta, Usage};
use minidsh_message::Block;
use minidsh_session_api::{AssistantMessage, Event, Record, SessionContext, USER, UserMessage};
use minidsh_tools_api::{PreviewForm, ToolProgress, ToolsContext};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) struct Feed {
    pub(crate) editor: Editor,
    /// The folder that the paths in calls are relative to.
    pub(crate) workspace: PathBuf,
    /// The agent's own context. An event from any other is a subagent's.
    ctx: Context,
    /// Whether any text of the reply that is on its way has been sent.
    has_streamed: AtomicBool,
    shows_plan: AtomicBool,
    running: Arc<RunningCalls>,
}

impl Feed {
    pub(crate) fn new(agent: &Agent, editor: Editor, cwd: PathBuf) -> Feed {
        // A loaded session works where it always did, whatever folder the editor has open.
        let mut workspace = cwd;
        if let Some(start) = agent.session().state().start()
            && let Some(logged) = &start.workspace
        {
            workspace.push(logged);
        }
        Feed {
            running: Arc::new(RunningCalls::new(editor.clone())),
            editor,
            workspace,
            ctx: agent.context().clone(),
            has_streamed: AtomicBool::new(false),
            shows_plan: AtomicBool::new(false),
        }
    }

    /// Sends the conversation in `records`, without what rewinds have undone.
    pub(crate) fn replay(&self, records: &[Record]) {
        for event in standing_events(records) {
            match event {
                Event::UserMessage(message) if message.source == USER => {
                    self.replay_prompt(message);
                }
                Event::AssistantMessage(reply) => self.replay_reply(reply),
                other => self.on_call_event(other, &self.ctx),
            }
        }
    }

    /// Sends all that the agent does from here on. Of a subagent, only the calls are shown.
    pub(crate) fn follow(self: &Arc<Self>) {
        let feed = self.clone();
        self.ctx.on(move |record: &Record, from| feed.on_event(&record.event, from));
        let feed = self.clone();
        self.ctx.on(move |delta: &Delta, from| feed.on_delta(delta, from));
        let feed = self.clone();
        self.ctx.on(move |progress: &ToolProgress, from| feed.on_progress(progress, from));
    }

    /// The editor's id for the call `id`, which was made in `from`.
    ///
    /// A subagent's ids repeat its parent's, so the editor's begin with the subagent's session.
    pub(crate) fn call_id(&self, id: &str, from: &Context) -> String {
        if self.is_subagent(from)
            && let Ok(child) = from.session()
        {
            return format!("{}/{id}", child.id());
        }
        id.to_owned()
    }

    fn is_subagent(&self, from: &Context) -> bool {
        !from.same_scope(&self.ctx)
    }

    fn replay_prompt(&self, message: &UserMessage) {
        for image in calls::images(&message.blocks) {
            self.editor.send(SessionUpdate::UserMessageChunk(ContentChunk::new(image)));
        }
        let text = ContentChunk::new(message.content.as_str().into());
        self.editor.send(SessionUpdate::UserMessageChunk(text));
    }

    fn replay_reply(&self, reply: &AssistantMessage) {
        for block in &reply.blocks {
            if let Block::Reasoning { text, .. } = block {
                self.editor.think(text);
            }
        }
        self.editor.say(&reply.content);
    }

    fn on_event(&self, event: &Event, from: &Context) {
        if self.is_subagent(from) {
            self.on_call_event(event, from);
            return;
        }
        match event {
            Event::StepStart(_) => self.has_streamed.store(false, Ordering::Relaxed),
            Event::AssistantMessage(reply) => self.on_reply(reply),
            Event::ToolCalled(called) => {
                let description = from.describe_call(&called.name, &called.args);
                if description.preview_form() == Some(PreviewForm::Plan) {
                    self.shows_plan.store(true, Ordering::Relaxed);
                    let plan = plan::of_markdown(description.subject().unwrap_or_default());
                    self.editor.send(SessionUpdate::Plan(plan));
                }
                self.on_call_event(event, from);
            }
            // No step is known to be done, so the plan is taken away, and not ticked off.
            Event::TurnEnd(_) if self.shows_plan.swap(false, Ordering::Relaxed) => {
                self.editor.send(SessionUpdate::Plan(Plan::new(Vec::new())));
            }
            Event::SurfaceReplace(_) => {
                let notice = "The conversation was shortened, so that the model can take it.\n\n";
                self.editor.think(notice);
            }
            other => self.on_call_event(other, from),
        }
    }

    fn on_delta(&self, delta: &Delta, from: &Context) {
        if self.is_subagent(from) {
            return;
        }
        match delta {
            Delta::Text(text) if !text.is_empty() => {
                self.has_streamed.store(true, Ordering::Relaxed);
                self.editor.say(text);
            }
            Delta::Reasoning(text) => self.editor.think(text),
            Delta::Discard => {
                // The protocol cannot take text back.
                let had_streamed = self.has_streamed.swap(false, Ordering::Relaxed);
                if had_streamed {
                    self.editor.say("\n\n*The reply above broke off, and is discarded.*\n\n");
                }
            }
            Delta::Retry { wait, error, .. } => {
                let seconds = wait.as_secs_f64();
                self.editor.think(&format!("Trying again in {seconds:.1} s: {error}\n\n"));
            }
            _ => {}
        }
    }

    fn on_reply(&self, reply: &AssistantMessage) {
        // Not every model streams, and a hook may answer in the model's place.
        let had_streamed = self.has_streamed.swap(false, Ordering::Relaxed);
        if !had_streamed {
            self.editor.say(&reply.content);
        }
        self.send_usage(reply.usage);
    }

    /// Says how full the context window is, if both the count and the window's size are known.
    fn send_usage(&self, usage: Usage) {
        if usage.input_tokens == 0 {
            return;
        }
        let Ok(session) = self.ctx.session() else { return };
        let Some(window) = session.state().config().context_window else { return };
        self.editor.send(SessionUpdate::UsageUpdate(UsageUpdate::new(usage.total(), window)));
    }

    /// Sends `event` if it is about a call.
    fn on_call_event(&self, event: &Event, from: &Context) {
        match event {
            Event::ToolCalled(called) => {
                let description = from.describe_call(&called.name, &called.args);
                let fields =
                    calls::announced(&called.name, &called.args, &description, &self.workspace);
                let mut call = ToolCall::new(self.call_id(&called.id, from), "");
                call.update(fields);
                self.editor.send(SessionUpdate::ToolCall(call));
            }
            Event::ToolStart(start) => {
                let id = self.call_id(&start.id, from);
                self.running.start(id.clone());
                let fields = ToolCallUpdateFields::new().status(ToolCallStatus::InProgress);
                self.editor.update_call(id, fields);
            }
            Event::ToolResult(result) => {
                let id = self.call_id(&result.id, from);
                self.running.finish(&id);
                self.editor.update_call(id, calls::finished(result, &self.workspace));
            }
            _ => {}
        }
    }

    fn on_progress(&self, progress: &ToolProgress, from: &Context) {
        let id = self.call_id(&progress.id, from);
        self.running.append(&self.ctx, id, &progress.text);
    }
}

/// The events that no rewind has undone, in order.
///
/// It walks back from the end, since a rewind that a later one undid no longer counts.
fn standing_events(records: &[Record]) -> Vec<&Event> {
    let mut events = Vec::new();
    let mut last_kept = u64::MAX;
    for record in records.iter().rev() {
        if record.seq > last_kept {
            continue;
        }
        match &record.event {
            Event::SessionRewind(rewind) => last_kept = rewind.to,
            event => events.push(event),
        }
    }
    events.reverse();
    events
}
