//! Taking what minidsh itself wrote from the recording, so that only the user's changes fail it.

use crate::player::{Player, lock};
use minidsh_context::Context;
use minidsh_eventbus::Next;
use minidsh_message::{Release, ToolSpec};
use minidsh_prompt_api::{Prompt, PromptContext, Section};
use minidsh_session_api::serde_json::Value;
use minidsh_session_api::{BuiltIn, Event, Playback, SessionContext, SessionId, ToolOutcome};
use minidsh_tools_api::{AfterTool, Call, Guard, Tool, ToolOutput, Verdict};
use std::sync::Arc;

/// Renders today's prompt, with the recorded text in each built-in section.
pub(crate) struct RecordedSections {
    pub(crate) player: Arc<Player>,
    pub(crate) prompt: Arc<dyn Prompt>,
}

impl RecordedSections {
    fn recorded(&self, ctx: &Context) -> Option<BuiltIn> {
        let tape = self.player.tape(ctx.session().ok()?.id())?;
        lock(&tape).built_in().cloned()
    }
}

impl Prompt for RecordedSections {
    fn render(&self, ctx: &Context) -> String {
        let recorded = self.recorded(ctx).unwrap_or_default();
        let scope = ctx.child();
        for (name, section) in ctx.all_named::<Section>() {
            if section.read_since.is_some_and(|since| since > recorded.release) {
                scope.mask::<Section>(&name);
            }
            let Some(since) = section.built_in_since else { continue };
            if let Some(text) = recorded.sections.get(&*name) {
                scope.add_section(&name, Section::new(text).with_order(section.order));
            } else if since > recorded.release {
                scope.mask::<Section>(&name);
            }
            // Otherwise that release had the section and the user did not use it: their change.
        }
        self.prompt.render(&scope)
    }
}

/// Today's tools, as `release` would have offered them.
pub(crate) fn tools_as_of(
    release: Release,
    ctx: &Context,
    recorded: &[Arc<ToolSpec>],
    today: &[Arc<ToolSpec>],
) -> Vec<Arc<ToolSpec>> {
    if release == Release::CURRENT {
        return today.to_vec();
    }
    let mut tools = Vec::new();
    for spec in today {
        let Some(since) = tool_built_in_since(ctx, &spec.name) else {
            tools.push(spec.clone());
            continue;
        };
        if let Some(recorded) = recorded.iter().find(|recorded| recorded.name == spec.name) {
            tools.push(recorded.clone());
        } else if since <= release {
            // That release had the tool and the user did not offer it: their change.
            tools.push(spec.clone());
        }
    }
    tools
}

pub(crate) fn tool_built_in_since(ctx: &Context, name: &str) -> Option<Release> {
    ctx.named::<dyn Tool>(name)?.built_in_since()
}

impl Playback for Player {
    fn release(&self, session: &SessionId) -> Option<Release> {
        let tape = self.tape(session)?;
        Some(lock(&tape).release())
    }

    fn take(&self, session: &SessionId, is_own: fn(&Event) -> bool) -> Vec<Event> {
        match self.tape(session) {
            Some(tape) => lock(&tape).take_plugins_events(is_own),
            None => Vec::new(),
        }
    }

    fn notes(&self, session: &SessionId, name: &str) -> Vec<Value> {
        self.tape(session).map(|tape| lock(&tape).notes(name)).unwrap_or_default()
    }

    fn reason_to_ask(&self, session: &SessionId, call: &str) -> Option<String> {
        let tape = self.tape(session)?;
        lock(&tape).call(call).reason_to_ask
    }
}

/// A handler of [`AfterTool`]. A result does not say who denied its call, so this asks the
/// built-in guards once more.
pub(crate) async fn note_denial(
    player: Arc<Player>,
    (call, output): (Call, ToolOutput),
    next: Next<AfterTool>,
) -> ToolOutput {
    if output.outcome == ToolOutcome::Denied
        && let Some(session) = call.session()
        && player.release(session.id()) != Some(Release::CURRENT)
        && built_in_guard_denies(&call).await
    {
        lock(&player.built_in_denials).insert((session.id().clone(), call.id().to_owned()));
    }
    next.run((call, output)).await
}

async fn built_in_guard_denies(call: &Call) -> bool {
    let Some(tool) = call.context().named::<dyn Tool>(call.name()) else { return false };
    let Ok(intent) = tool.intent(call).await else { return false };
    for guard in call.context().all::<dyn Guard>() {
        if guard.is_built_in() && matches!(guard.check(call, &intent).await, Verdict::Deny(_)) {
            return true;
        }
    }
    false
}
