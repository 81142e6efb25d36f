//! The permission mode, as a control and as `/mode`.

use crate::coding::Coding;
use crate::modes::logged_mode;
use minidsh::BoxError;
use minidsh::agent_api::front_end::{
    Action, Control, ControlKind, ControlValue, Invocation, Menu, MenuItem, SlashCommand,
};
use minidsh::agent_api::{Agent, async_trait};
use minidsh::permission::Mode;

/// The modes in the order in which they are offered, and what each means.
const MODES: [(Mode, &str); 6] = [
    (Mode::Ask, "asks before each change and each command"),
    (Mode::Edit, "changes files, and asks before each command"),
    (Mode::Auto, "changes files, and runs commands in a sandbox with no network"),
    (Mode::Plan, "only looks, and proposes a plan"),
    (Mode::ReadOnly, "only reads files"),
    (Mode::All, "never asks"),
];

pub(super) struct ModeControl;

#[async_trait]
impl Control for ModeControl {
    fn kind(&self) -> ControlKind {
        ControlKind::Mode
    }

    fn title(&self) -> &str {
        "Mode"
    }

    fn current(&self, agent: &Agent) -> String {
        mode_of(agent).to_string()
    }

    fn values(&self, _: &Agent) -> Vec<ControlValue> {
        Coding::modes()
    }

    /// One key never leads to `all`.
    fn after(&self, value: &str) -> Option<String> {
        let next = match value.parse().ok()? {
            Mode::Ask => Mode::Edit,
            Mode::Edit => Mode::Auto,
            Mode::Auto | Mode::ReadOnly => Mode::Plan,
            _ => Mode::Ask,
        };
        Some(next.to_string())
    }

    async fn set(&self, agent: &Agent, value: &str) -> Result<(), BoxError> {
        Ok(Coding::change_mode(agent, value.parse()?).await?)
    }
}

impl Coding {
    /// The permission modes, each with a few words for a person who is to choose one.
    pub fn modes() -> Vec<ControlValue> {
        MODES.iter().map(|(mode, detail)| ControlValue::new(mode.to_string(), *detail)).collect()
    }
}

fn mode_of(agent: &Agent) -> Mode {
    logged_mode(agent.session().state().config()).unwrap_or_default()
}

pub(super) fn command() -> SlashCommand {
    SlashCommand::new("mode", "choose what runs unasked", mode)
        .with_arguments("[NAME]")
        .during_turns()
}

async fn mode(Invocation { agent, arguments, .. }: Invocation) -> Result<Action, BoxError> {
    let report = || format!("the mode is {}", mode_of(&agent));
    if !arguments.is_empty() {
        ModeControl.set(&agent, &arguments).await?;
        return Ok(Action::Show(report()));
    }
    let item = |(mode, detail): (Mode, &str)| {
        MenuItem::new(mode.to_string(), detail, format!("/mode {mode}"))
    };
    Ok(Action::Choose(Menu::new(report(), MODES.map(item).into())))
}
