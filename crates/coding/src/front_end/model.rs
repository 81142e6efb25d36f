//! The model and its effort, as controls and as `/model` and `/effort`.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::modes::logged_mode;
use crate::offer::OfferedModel;
use crate::settings::{SessionRole, Settings};
use minidsh::BoxError;
use minidsh::agent_api::front_end::{
    Action, Control, ControlKind, ControlValue, Invocation, Menu, MenuItem, SlashCommand,
};
use minidsh::agent_api::{Agent, async_trait};
use minidsh::fs_api::FsContext;
use minidsh::models::Ability;
use std::sync::Arc;

/// The effort that leaves the choice to the provider.
const DEFAULT_EFFORT: &str = "default";
const EFFORTS: [&str; 5] = [DEFAULT_EFFORT, "none", "low", "medium", "high"];
/// Only some models take these, so they are not offered.
const RARE_EFFORTS: [&str; 3] = ["minimal", "xhigh", "max"];

/// Its values are `PROVIDER/NAME`.
pub(super) struct ModelControl;

#[async_trait]
impl Control for ModelControl {
    fn kind(&self) -> ControlKind {
        ControlKind::Model
    }

    fn title(&self) -> &str {
        "Model"
    }

    fn current(&self, agent: &Agent) -> String {
        format!("{}/{}", provider_of(agent), agent.session().state().config().model.name)
    }

    fn values(&self, agent: &Agent) -> Vec<ControlValue> {
        let current = self.current(agent);
        let mut values = Vec::new();
        for model in known_models(agent).unwrap_or_default() {
            values.push(ControlValue::new(
                format!("{}/{}", model.provider, model.name),
                model.describe(),
            ));
        }
        if values.iter().all(|value| value.name != current) {
            values.insert(0, ControlValue::new(current, ""));
        }
        values
    }

    async fn set(&self, agent: &Agent, value: &str) -> Result<(), BoxError> {
        let (coding, settings) = settings_in_force(agent)?;
        let providers = coding.providers.with_endpoints(&settings);
        // A model's own name may have a slash, as at a gateway.
        match value.split_once('/').filter(|(provider, _)| providers.find(provider).is_ok()) {
            Some((provider, name)) => Ok(change_model(agent, Some(provider), name).await?),
            None => Ok(change_model(agent, None, value).await?),
        }
    }
}

pub(super) struct EffortControl;

#[async_trait]
impl Control for EffortControl {
    fn kind(&self) -> ControlKind {
        ControlKind::Effort
    }

    fn title(&self) -> &str {
        "Effort"
    }

    fn current(&self, agent: &Agent) -> String {
        let effort = agent.session().state().config().model.reasoning_effort.clone();
        effort.unwrap_or_else(|| DEFAULT_EFFORT.to_owned())
    }

    fn values(&self, agent: &Agent) -> Vec<ControlValue> {
        let mut names = EFFORTS.map(String::from).to_vec();
        let current = self.current(agent);
        if !names.contains(&current) {
            names.push(current);
        }
        names.into_iter().map(|name| ControlValue::new(name, "")).collect()
    }

    async fn set(&self, agent: &Agent, value: &str) -> Result<(), BoxError> {
        let effort = value.to_lowercase();
        let known = [&EFFORTS[..], &RARE_EFFORTS].concat();
        if !known.contains(&effort.as_str()) {
            return Err(format!("{value:?} is no effort; use one of {}", known.join(", ")).into());
        }
        let effort = Some(effort).filter(|effort| effort != DEFAULT_EFFORT);
        Ok(change_effort(agent, effort).await?)
    }
}

pub(super) fn commands() -> [SlashCommand; 2] {
    [
        SlashCommand::new("model", "choose the model", model).with_arguments("[[PROVIDER] NAME]"),
        SlashCommand::new("effort", "choose how much the model reasons", effort)
            .with_arguments("[LEVEL]"),
    ]
}

async fn model(call: Invocation) -> Result<Action, BoxError> {
    let agent = &call.agent;
    match call.words()[..] {
        [] => return offer_models(agent).await,
        [name] => change_model(agent, None, name).await?,
        [provider, name] => change_model(agent, Some(provider), name).await?,
        _ => return Err("use /model NAME, or /model PROVIDER NAME".into()),
    }
    let model = agent.session().state().config().model.clone();
    let text = format!("the model is {} {}", model.provider, model.name);
    let (_, settings) = settings_in_force(agent)?;
    let known = settings.catalogue().find(&model.provider, &model.name);
    if known.is_some_and(|known| known.can(Ability::Reasoning)) {
        return Ok(offer_efforts(agent, &format!("{text}\n")));
    }
    Ok(Action::Show(text))
}

async fn offer_models(agent: &Agent) -> Result<Action, BoxError> {
    let (coding, settings) = settings_in_force(agent)?;
    let provider = provider_of(agent);
    let mut models = known_models(agent)?;
    if let Some(offered) = coding.ask_briefly(&provider, &settings).await {
        models.retain(|model| model.provider != provider);
        models.splice(..0, offered);
    }

    let text = format!("the model is {provider} {}", agent.session().state().config().model.name);
    if models.is_empty() {
        return Ok(Action::Show(format!("{text}; /model NAME changes it")));
    }
    let item = |model: &OfferedModel| {
        let label = format!("{} {}", model.provider, model.name);
        MenuItem::new(&label, model.describe(), format!("/model {label}"))
    };
    Ok(Action::Choose(Menu::new(text, models.iter().map(item).collect())))
}

async fn effort(Invocation { agent, arguments, .. }: Invocation) -> Result<Action, BoxError> {
    if arguments.is_empty() {
        return Ok(offer_efforts(&agent, ""));
    }
    EffortControl.set(&agent, &arguments).await?;
    Ok(Action::Show(format!("the effort is {}", EffortControl.current(&agent))))
}

fn offer_efforts(agent: &Agent, preamble: &str) -> Action {
    let items = EFFORTS.map(|effort| MenuItem::new(effort, "", format!("/effort {effort}")));
    let text = format!("{preamble}the effort is {}", EffortControl.current(agent));
    Action::Choose(Menu::new(text, items.into()))
}

/// The provider as the settings name it. The model's own may name the protocol too.
fn provider_of(agent: &Agent) -> String {
    let state = agent.session().state();
    let named = state.config().policy.get("provider").and_then(|name| name.as_str());
    named.unwrap_or(&state.config().model.provider).to_owned()
}

/// The catalogue's models of the present provider, and then of each other one that has a key.
fn known_models(agent: &Agent) -> Result<Vec<OfferedModel>, CodingError> {
    let (coding, settings) = settings_in_force(agent)?;
    let own = provider_of(agent);
    let mut providers = coding.providers_with_keys();
    providers.retain(|provider| *provider != own);
    providers.insert(0, own);
    let catalogue = settings.catalogue();
    Ok(providers.iter().flat_map(|provider| OfferedModel::known_of(provider, &catalogue)).collect())
}

async fn change_model(
    agent: &Agent,
    provider: Option<&str>,
    name: &str,
) -> Result<(), CodingError> {
    let other_provider = provider.filter(|name| !name.eq_ignore_ascii_case(&provider_of(agent)));
    let coding = Coding::of(agent)?;
    let mut given = coding.given_settings().clone();
    given.model = Some(name.to_owned());
    if let Some(provider) = other_provider {
        given.provider = Some(provider.to_owned());
        // Another provider gets nothing of the old one's endpoint.
        given.base_url = None;
        given.header.clear();
        given.extra_body = None;
        given.fallback_model = None;
        given.context_window = None;
        given.prices = None;
    }
    let (coding, settings) = resolve(agent, coding, given)?;
    apply(agent, coding, &settings).await
}

async fn change_effort(agent: &Agent, effort: Option<String>) -> Result<(), CodingError> {
    let coding = Coding::of(agent)?;
    let mut given = coding.given_settings().clone();
    given.reasoning_effort.clone_from(&effort);
    let (coding, mut settings) = resolve(agent, coding, given)?;
    // Set again, since a file, a variable or the log would fill in an effort of `None`.
    settings.reasoning_effort = effort;
    apply(agent, coding, &settings).await
}

async fn apply(agent: &Agent, coding: Coding, settings: &Settings) -> Result<(), CodingError> {
    coding.give_model(agent, settings, agent.context().fs()?.workspace()).await?;
    // Later commands, and a fork, start from this choice.
    agent.context().provide(Arc::new(coding));
    Ok(())
}

pub(super) fn settings_in_force(agent: &Agent) -> Result<(Coding, Settings), CodingError> {
    let coding = Coding::of(agent)?;
    let given = coding.given_settings().clone();
    resolve(agent, coding, given)
}

/// What the session's settings would be, had the caller given `given`.
fn resolve(
    agent: &Agent,
    coding: Coding,
    mut given: Settings,
) -> Result<(Coding, Settings), CodingError> {
    let config = agent.session().state().config().clone();
    // The mode may have changed since the caller chose one.
    given.permissions = given.permissions.and(logged_mode(&config));
    let coding = coding.with_given_settings(given);
    // The files were warned of when the agent was opened.
    let layers =
        coding.clone().on_warning(|_| {}).load_layers(agent.context().fs()?.workspace())?;
    let settings = layers.with_session(config.policy, SessionRole::Whole).resolve()?;
    Ok((coding, settings))
}
