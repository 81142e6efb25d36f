//! `SessionStart`, `UserPromptSubmit`, `PreCompact` and `Stop`.

use crate::config::{HookEvent, Hooks};
use crate::occasion::{Occasion, SOURCE, cancel, joined, stop_if_told};
use minidsh_agent_api::eventbus::EventBus;
use minidsh_agent_api::session_api::{
    Cacheable, Delivery, Edit, EndReason, Event, InputQueued, Playback, Projection, Record,
    SessionContext, SurfaceReplace, TurnCancel, USER, UserMessage, is_replay,
};
use minidsh_agent_api::{
    AgentError, BeforeDone, BeforeRequest, BeforeSummary, Ending, Notice, SummaryCause,
};
use minidsh_context::Context;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::sync::Arc;

const MAX_TIMES_SENT_BACK: usize = 8;

/// The source of the messages that send the model back.
const STOP_SOURCE: &str = "hooks/stop";

pub(crate) fn mount(ctx: &Context, hooks: &Arc<Hooks>) {
    let shared = hooks.clone();
    ctx.around(BeforeRequest, move |header, next| {
        let hooks = shared.clone();
        async move {
            let goes_on = hooks.before_request(next.context()).await?;
            if goes_on { next.run(header).await } else { Ok(header) }
        }
    });
    let shared = hooks.clone();
    ctx.around(BeforeSummary, move |cause, next| {
        let hooks = shared.clone();
        async move {
            if !hooks.allows_summary(next.context(), cause).await? {
                return Ok(false);
            }
            next.run(cause).await
        }
    });
    let shared = hooks.clone();
    ctx.around(BeforeDone, move |ending, next| {
        let hooks = shared.clone();
        async move {
            next.run(ending.clone()).await?;
            hooks.before_done(next.context(), &ending).await
        }
    });
}

/// What has happened lately, as far as hooks care.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Lately {
    /// The `seq` and the text of each prompt that no reply has followed, and none has blocked.
    prompts: Vec<(u64, String)>,
    has_had_reply: bool,
    /// Whether a summary was written since the last step began.
    is_summarised: bool,
    /// Likewise, between that step's start and the one before.
    was_summarised: bool,
    /// Whether the hooks' context for this request is in the log.
    has_told: bool,
    times_sent_back: usize,
}

impl Projection for Lately {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::TurnStart(start) if start.resumes.is_none() => self.times_sent_back = 0,
            Event::StepStart(_) => self.was_summarised = std::mem::take(&mut self.is_summarised),
            Event::UserMessage(message) => match message.source.as_str() {
                USER => {
                    self.prompts.push((record.seq, message.content.clone()));
                    self.has_told = false;
                }
                SOURCE => self.has_told = true,
                STOP_SOURCE => self.times_sent_back += 1,
                _ => {}
            },
            Event::AssistantMessage(_) => {
                self.prompts.clear();
                self.has_had_reply = true;
                self.has_told = false;
            }
            Event::SurfaceReplace(replace) if replace.edits.iter().any(is_summary) => {
                self.is_summarised = true;
            }
            Event::TurnCancel(cancel) if cancel.by == SOURCE => self.prompts.clear(),
            Event::SessionRewind(_) => self.prompts.clear(),
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

impl Hooks {
    /// Gives false if a hook has ended the turn.
    async fn before_request(&self, ctx: &Context) -> Result<bool, AgentError> {
        let session = ctx.session()?;
        if let Ok(playback) = ctx.get::<dyn Playback>() {
            let is_own = |event: &Event| matches!(event, Event::UserMessage(message) if message.source == SOURCE);
            for event in playback.take(session.id(), is_own) {
                session.append(event).await?;
            }
            return Ok(true);
        }
        let is_heeded = self.heeds(ctx, HookEvent::SessionStart)
            || self.heeds(ctx, HookEvent::UserPromptSubmit);
        if !is_heeded || session.state().is_subagent() {
            return Ok(true);
        }
        let lately = session.project(Lately::clone).await?;
        if lately.has_told {
            return Ok(true);
        }

        let mut answers = Vec::new();
        if !lately.has_had_reply || lately.was_summarised {
            let source = if lately.has_had_reply { "compact" } else { "startup" };
            let occasion = Occasion {
                event: HookEvent::SessionStart,
                key: String::new(),
                names: vec![source.into()],
                fields: json!({"source": source}),
            };
            answers = self.answers(ctx, occasion).await?;
            if let Some(why) = joined(&answers, |answer| &answer.block) {
                ctx.emit(&Notice::new(format!("a SessionStart hook says: {why}")));
            }
        }

        let mut edits = Vec::new();
        let mut reasons = Vec::new();
        for (seq, prompt) in lately.prompts {
            let occasion = Occasion {
                event: HookEvent::UserPromptSubmit,
                key: seq.to_string(),
                names: Vec::new(),
                fields: json!({"prompt": prompt}),
            };
            let on_prompt = self.answers(ctx, occasion).await?;
            if let Some(why) = joined(&on_prompt, |answer| &answer.block) {
                edits.push(Edit::withhold(seq));
                reasons.push(why);
            }
            answers.extend(on_prompt);
        }

        if !edits.is_empty() {
            let why = format!("a hook blocked the prompt: {}", reasons.join("\n"));
            session.append_all(vec![SurfaceReplace::new(edits).into(), cancel(&why)]).await?;
            return Ok(false);
        }
        if stop_if_told(ctx, &answers).await?.is_some() {
            return Ok(false);
        }
        if let Some(context) = joined(&answers, |answer| &answer.context) {
            session.append(UserMessage::new(context, SOURCE)).await?;
        }
        Ok(true)
    }

    async fn allows_summary(&self, ctx: &Context, cause: SummaryCause) -> Result<bool, AgentError> {
        let state = ctx.session()?.state();
        if !self.heeds(ctx, HookEvent::PreCompact) || state.is_subagent() {
            return Ok(true);
        }
        let trigger = if cause == SummaryCause::Asked { "manual" } else { "auto" };
        let occasion = Occasion {
            event: HookEvent::PreCompact,
            // Between turns no crash is made up for, and each try is a new one.
            key: if state.turn().is_some() { String::new() } else { state.seq().to_string() },
            names: vec![trigger.into()],
            fields: json!({"trigger": trigger, "custom_instructions": ""}),
        };
        let answers = self.answers(ctx, occasion).await?;
        if let Some(why) = joined(&answers, |answer| &answer.block) {
            ctx.emit(&Notice::new(format!("a hook blocked the compaction: {why}")));
            return Ok(false);
        }
        Ok(stop_if_told(ctx, &answers).await?.is_none())
    }

    async fn before_done(&self, ctx: &Context, ending: &Ending) -> Result<(), AgentError> {
        let session = ctx.session()?;
        let state = session.state();
        let is_steered = state.queue().any(|input| input.delivery == Delivery::NextStep);
        // A replay plays what sent the model back by itself, as it does any input.
        if is_replay(ctx) || !self.heeds(ctx, HookEvent::Stop) || state.is_subagent() {
            return Ok(());
        }
        if is_steered || state.cancel().is_some() {
            return Ok(());
        }

        let times = session.project(|lately: &Lately| lately.times_sent_back).await?;
        let reply_text = ending.turn.reply.as_ref().map(|reply| &reply.content);
        let occasion = Occasion {
            event: HookEvent::Stop,
            key: String::new(),
            names: Vec::new(),
            fields: json!({"stop_hook_active": times > 0, "last_assistant_message": reply_text}),
        };
        let answers = self.answers(ctx, occasion).await?;
        // A hook that wants the turn stopped wins over one that would send the model back.
        if joined(&answers, |answer| &answer.stop).is_some() {
            return Ok(());
        }
        let Some(why) = joined(&answers, |answer| &answer.block) else { return Ok(()) };
        if times >= MAX_TIMES_SENT_BACK || !ending.can_go_on {
            let why = format!("a Stop hook still objects: {why}");
            session.append(TurnCancel::new(SOURCE, EndReason::Stuck).detail(why)).await?;
            return Ok(());
        }
        let id = format!("{SOURCE}-{}", state.seq());
        let input =
            InputQueued::new(id, format!("A hook sends you back: {why}"), Delivery::NextStep);
        session.append(input.source(STOP_SOURCE.to_owned())).await?;
        Ok(())
    }
}

fn is_summary(edit: &Edit) -> bool {
    matches!(edit, Edit::Collapse { .. }) && edit.withheld().is_none()
}
