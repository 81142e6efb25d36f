//! Getting the answers to one event: from a recording, from the log, or else from the hooks.

use crate::answer::Answer;
use crate::config::{HookEvent, Hooks};
use crate::process;
use minidsh_agent_api::Notice;
use minidsh_agent_api::eventbus::EventBus;
use minidsh_agent_api::session_api::{
    Cacheable, Custom, EndReason, Event, Playback, Projection, Record, SessionContext,
    SessionError, State, TurnCancel, is_replay,
};
use minidsh_context::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) const SOURCE: &str = "hooks";
const RECORD: &str = "hooks/answer";

/// One time that an event happens.
pub(crate) struct Occasion {
    pub(crate) event: HookEvent,
    /// Tells it from the step's other occasions of that event. It is the same in a replay.
    pub(crate) key: String,
    /// What a matcher is held against.
    pub(crate) names: Vec<String>,
    /// The event's own fields of a hook's input.
    pub(crate) fields: Value,
}

/// The data of a record.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Logged {
    event: String,
    pub(crate) key: String,
    command: String,
    pub(crate) answer: Answer,
}

/// The answers since the last step began.
#[derive(Default, Serialize, Deserialize)]
struct Recent(Vec<Value>);

impl Projection for Recent {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Custom(note) if note.name == RECORD => self.0.push(note.data.clone()),
            Event::StepStart(_) | Event::TurnEnd(_) => self.0.clear(),
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

impl Hooks {
    /// False if there is nothing to do at `event`, which is then free of cost.
    pub(crate) fn heeds(&self, ctx: &Context, event: HookEvent) -> bool {
        self.hooks.iter().any(|hook| hook.event == event) || is_replay(ctx)
    }

    /// The answers of the hooks that match, in order. Each hook sees what the one before has rewritten.
    pub(crate) async fn answers(
        &self,
        ctx: &Context,
        occasion: Occasion,
    ) -> Result<Vec<Answer>, SessionError> {
        let Occasion { event, key, names, mut fields } = occasion;
        let mut known = logged(ctx, event).await?;
        known.retain(|logged| logged.key == key);
        if is_replay(ctx) {
            return Ok(known.into_iter().map(|logged| logged.answer).collect());
        }

        let mut commands = Vec::new();
        let mut answers = Vec::new();
        for hook in self.hooks.iter().filter(|hook| hook.event == event && hook.matches(&names)) {
            // The user's file and the project's often name the same one.
            if commands.contains(&&hook.command) {
                continue;
            }
            commands.push(&hook.command);

            let answer = match known.iter().find(|logged| logged.command == hook.command) {
                Some(logged) => logged.answer.clone(),
                None => {
                    let input = self.input(ctx, event, &fields).to_string();
                    let ended = process::run(ctx, self, hook, &input).await;
                    let answer =
                        ended.map_or_else(Answer::failure, |ended| Answer::of(event, &ended));
                    let command = hook.command.clone();
                    keep(ctx, Logged { event: event.name(), key: key.clone(), command, answer })
                        .await?
                }
            };
            if let Some(input) = &answer.input {
                fields["tool_input"] = input.clone();
            }
            answers.push(answer);
        }
        Ok(answers)
    }

    fn input(&self, ctx: &Context, event: HookEvent, fields: &Value) -> Value {
        let mut input = fields.clone();
        input["hook_event_name"] = json!(event.name());
        input["cwd"] = json!(self.workspace.to_string_lossy());
        // Our log has another form than the transcripts that scripts can read.
        input["transcript_path"] = json!("");
        if let Ok(session) = ctx.session() {
            let state = session.state();
            input["session_id"] = json!(session.id().as_str());
            input["model"] = json!(state.config().model.name);
            input["permission_mode"] = json!(mode_elsewhere(&state));
        }
        input
    }
}

fn mode_elsewhere(state: &State) -> &'static str {
    match state.config().policy.get("permissions").and_then(Value::as_str) {
        Some("plan") => "plan",
        Some("edit") => "acceptEdits",
        Some("auto") => "auto",
        Some("all") => "bypassPermissions",
        _ => "default",
    }
}

/// The answers to `event` that the log has for this point, or in a replay the recording.
pub(crate) async fn logged(ctx: &Context, event: HookEvent) -> Result<Vec<Logged>, SessionError> {
    let Ok(session) = ctx.session() else { return Ok(Vec::new()) };
    let notes = match ctx.get::<dyn Playback>() {
        Ok(playback) => playback.notes(session.id(), RECORD),
        Err(_) => session.project(|recent: &Recent| recent.0.clone()).await?,
    };
    let name = event.name();
    let all = notes.into_iter().filter_map(|note| Logged::deserialize(note).ok());
    Ok(all.filter(|logged| logged.event == name).collect())
}

async fn keep(ctx: &Context, logged: Logged) -> Result<Answer, SessionError> {
    if let Ok(session) = ctx.session() {
        session.append(Custom::new(RECORD, json!(logged))).await?;
    }
    if let Some(notice) = &logged.answer.notice {
        ctx.emit(&Notice::new(format!("the {} hook `{}`: {notice}", logged.event, logged.command)));
    }
    Ok(logged.answer)
}

/// The texts that `pick` finds in the answers, one on each line. None if there is none.
pub(crate) fn joined(answers: &[Answer], pick: fn(&Answer) -> &Option<String>) -> Option<String> {
    let texts: Vec<&str> = answers.iter().filter_map(|answer| pick(answer).as_deref()).collect();
    if texts.is_empty() { None } else { Some(texts.join("\n")) }
}

pub(crate) fn cancel(why: &str) -> Event {
    TurnCancel::new(SOURCE, EndReason::Refused).detail(why.to_owned()).into()
}

/// Ends the turn if a hook has answered `"continue": false`, and then gives the reason.
pub(crate) async fn stop_if_told(
    ctx: &Context,
    answers: &[Answer],
) -> Result<Option<String>, SessionError> {
    let Some(why) = joined(answers, |answer| &answer.stop) else { return Ok(None) };
    let why = format!("a hook stopped the turn: {why}");
    if let Ok(session) = ctx.session() {
        let is_running = |state: &State| state.turn().is_some() && state.cancel().is_none();
        session
            .append_with(|state| if is_running(state) { vec![cancel(&why)] } else { Vec::new() })
            .await?;
    }
    Ok(Some(why))
}
