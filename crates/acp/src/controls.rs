//! An agent's controls, as the protocol's config options and, for older editors, its modes.

use crate::editor::Editor;
use crate::errors::invalid;
use agent_client_protocol::v1::schema::{
    ConfigOptionUpdate, CurrentModeUpdate, SessionConfigOption, SessionConfigOptionCategory,
    SessionConfigSelectOption, SessionMode, SessionModeState, SessionUpdate,
};
use agent_client_protocol::{Error, ErrorCode, Result};
use minidsh_agent_api::Agent;
use minidsh_agent_api::front_end::{Control, ControlKind, ControlValue, FrontEndContext};
use minidsh_eventbus::EventBus;
use minidsh_session_api::{Event, Record};
use std::sync::Arc;

/// `None` for an agent that has no controls.
pub(crate) fn config_options(agent: &Agent) -> Option<Vec<SessionConfigOption>> {
    let mut options = Vec::new();
    for (id, control) in agent.context().controls() {
        let option_of = |value: ControlValue| {
            let detail = Some(value.detail).filter(|detail| !detail.is_empty());
            SessionConfigSelectOption::new(value.name.clone(), value.name).description(detail)
        };
        let values: Vec<_> = control.values(agent).into_iter().map(option_of).collect();
        let category = match control.kind() {
            ControlKind::Model => Some(SessionConfigOptionCategory::Model),
            ControlKind::Effort => Some(SessionConfigOptionCategory::ThoughtLevel),
            ControlKind::Mode => Some(SessionConfigOptionCategory::Mode),
            _ => None,
        };
        options.push(
            SessionConfigOption::select(id, control.title(), control.current(agent), values)
                .category(category),
        );
    }
    if options.is_empty() { None } else { Some(options) }
}

pub(crate) fn modes(agent: &Agent) -> Option<SessionModeState> {
    let control = mode_control(agent)?;
    let mode_of = |value: ControlValue| {
        SessionMode::new(value.name.clone(), value.name).description(value.detail)
    };
    Some(SessionModeState::new(
        control.current(agent),
        control.values(agent).into_iter().map(mode_of).collect(),
    ))
}

pub(crate) async fn set_option(agent: &Agent, id: &str, value: Option<&str>) -> Result<()> {
    let Some(control) = agent.context().named::<dyn Control>(id) else {
        return Err(invalid(format!("there is no option {id:?}")));
    };
    let value =
        value.ok_or_else(|| invalid(format!("the option {id:?} takes one of its values")))?;
    control.set(agent, value).await.map_err(invalid)
}

pub(crate) async fn set_mode(agent: &Agent, mode: &str) -> Result<()> {
    let control = mode_control(agent).ok_or_else(|| {
        Error::new(ErrorCode::METHOD_NOT_FOUND, "Method not found: this agent has no modes")
    })?;
    control.set(agent, mode).await.map_err(invalid)
}

/// Tells the editor whenever the settings change, as when a plan is approved.
pub(crate) fn follow(agent: &Agent, editor: Editor) {
    // The observer goes when the agent is closed, and with it this handle.
    let followed = agent.clone();
    agent.context().on(move |record: &Record, from| {
        if !matches!(record.event, Event::SessionConfig(_)) || !from.same_scope(followed.context())
        {
            return;
        }
        if let Some(options) = config_options(&followed) {
            editor.send(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(options)));
        }
        if let Some(control) = mode_control(&followed) {
            editor.send(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(
                control.current(&followed),
            )));
        }
    });
}

fn mode_control(agent: &Agent) -> Option<Arc<dyn Control>> {
    agent.context().control_of(ControlKind::Mode)
}
