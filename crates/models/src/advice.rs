//! The catalogue as a plugin: telling the user what it knows when something is amiss.

use crate::catalogue::Catalogue;
use crate::info::Ability;
use crate::names;
use minidsh_agent_api::{BeforeRequest, Notice, RequestFailed};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{ErrorKind, LlmAdapter, ModelConfig, ModelError};
use minidsh_message::{Block, Role};
use minidsh_session_api::{Playback, SessionContext, State};

/// How providers say, beside the word "model", that they have none of that name.
const NOT_FOUND: [&str; 8] = [
    "not found",
    "not exist",
    "invalid model",
    "not a valid model",
    "unknown model",
    "decommissioned",
    "deprecated",
    "no longer",
];

impl Catalogue {
    /// What to tell a user for whom `provider` has no model `name`. None if there is nothing to tell.
    pub fn advice_on_name(&self, provider: &str, name: &str) -> Option<String> {
        let mut retires = None;
        if let Some(model) = self.find(provider, name) {
            // A known model that has no day to retire is rightly named, so there is nothing to tell.
            retires = Some(model.retires?);
        }
        advice(name, retires, self.nearest(name))
    }

    /// The provider's own list is the better source, where it gives one.
    async fn ask_for_advice(&self, ctx: &Context, model: &ModelConfig) -> Option<String> {
        let ModelConfig { provider, name, .. } = model;
        if ctx.get::<dyn Playback>().is_err()
            && let Some(adapter) = ctx.named::<dyn LlmAdapter>(provider)
            && let Ok(Some(mut offered)) = adapter.offered_models().await
            && !offered.is_empty()
        {
            offered.retain(|other| other != name);
            let retires = self.find(provider, name).and_then(|model| model.retires);
            return advice(name, retires, names::nearest(name, offered));
        }
        self.advice_on_name(provider, name)
    }

    /// Why the model will not see `block`, if that is known.
    fn why_unseen(&self, model: &ModelConfig, block: &Block) -> Option<String> {
        let (ability, what) = match block {
            Block::Image { media_type, .. } => (Ability::Images, format!("an {media_type}")),
            Block::Document { name, .. } => (Ability::Pdfs, name.clone()),
            Block::Unknown { .. } => {
                let kind = &serde_json::json!(block)["type"];
                return Some(format!(
                    "a block of type {kind} is not sent: this release does not know it"
                ));
            }
            _ => return None,
        };
        let known = self.find(&model.provider, &model.name)?;
        // An entry that a user has added may say nothing of abilities.
        if known.abilities.is_empty() || known.can(ability) {
            return None;
        }
        Some(format!("{what} is sent, but {} is not known to take such files", model.name))
    }

    fn warn_of_unseen_blocks(&self, ctx: &Context, state: &State) {
        let backwards = state.surface().messages().iter().rev();
        for message in backwards.take_while(|message| message.role != Role::Assistant) {
            for block in &message.blocks {
                if let Some(why) = self.why_unseen(&state.config().model, block) {
                    ctx.emit(&Notice::new(why));
                }
            }
        }
    }
}

impl Plugin for Catalogue {
    fn mount(self, ctx: &Context) {
        let catalogue = self.clone();
        ctx.around(BeforeRequest, move |header, next| {
            if let Ok(session) = next.context().session() {
                catalogue.warn_of_unseen_blocks(next.context(), &session.state());
            }
            next.run(header)
        });
        ctx.around(RequestFailed, move |mut error, next| {
            let catalogue = self.clone();
            async move {
                let state = next.context().session()?.state();
                if is_about_the_name(&error)
                    && let Some(advice) =
                        catalogue.ask_for_advice(next.context(), &state.header().model).await
                {
                    error = error.with_advice(advice);
                }
                next.run(error).await
            }
        });
    }
}

fn is_about_the_name(error: &ModelError) -> bool {
    let message = error.message.to_lowercase();
    let is_not_found =
        error.status == Some(404) || NOT_FOUND.iter().any(|words| message.contains(words));
    error.kind == ErrorKind::BadRequest && message.contains("model") && is_not_found
}

fn advice(name: &str, retires: Option<String>, nearest: Vec<String>) -> Option<String> {
    let mut parts = Vec::new();
    if let Some(day) = retires {
        parts.push(format!("{name} is retired as of {day}"));
    }
    if !nearest.is_empty() {
        parts.push(format!("the nearest names are {}", nearest.join(", ")));
    }
    if parts.is_empty() { None } else { Some(parts.join(", and ")) }
}
