//! The first run in a terminal, and `minidsh --setup`: choosing a model and a mode, and saving them.

use crate::exit::usage_error;
use crate::{output, text};
use anyhow::Result;
use minidsh::agent_api::front_end::{Menu, MenuItem};
use minidsh_coding::{Coding, OfferedModel};

const NOTHING_FOUND: &str = "no key is in the environment, and no local server answers. \
    Set one such as ANTHROPIC_API_KEY, or start Ollama or llama.cpp";

/// Asks, saves the answers, and gives `coding` with them.
pub(crate) async fn choose(coding: &Coding) -> Result<Coding> {
    let models = coding.find_models().await?;
    if models.is_empty() {
        // This says how to name a model by hand.
        coding.check_model()?;
        return Err(usage_error(NOTHING_FOUND));
    }
    let item = |model: &OfferedModel| {
        MenuItem::new(format!("{} {}", model.provider, model.name), model.describe(), "")
    };
    let model = &models[ask("Which model?", models.iter().map(item).collect()).await?];

    let mut mode = None;
    // A flag is for one run, and `all` must not become the rule by accident.
    if coding.given_settings().permissions.is_none() {
        let modes = Coding::modes();
        let items = modes.iter().map(|mode| MenuItem::new(&mode.name, &mode.detail, "")).collect();
        mode = Some(modes[ask("What may it do without asking?", items).await?].name.parse()?);
    }

    let coding = coding.save_choice(model, mode)?;
    let file = coding.home().config_file().display();
    output::print(text::plain(&format!("Saved {} {} in {file}\n", model.provider, model.name)));
    Ok(coding)
}

async fn ask(question: &str, items: Vec<MenuItem>) -> Result<usize> {
    output::written().await;
    let chosen = minidsh_chat::choose(Menu::new(question, items)).await?;
    chosen.ok_or_else(|| usage_error("nothing was chosen, and nothing is saved"))
}
