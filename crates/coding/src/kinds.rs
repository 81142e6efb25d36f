//! From an agent file to a kind of subagent.

use minidsh::models::Catalogue;
use minidsh::session_api::SessionConfig;
use minidsh::subagent::Kind;
use minidsh_skills::Document;

/// Claude Code's names for the latest model of each size.
const FAMILIES: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];

pub(crate) fn kind_of(file: &Document, catalogue: &Catalogue) -> Kind {
    let description = file.text("description").unwrap_or_default();
    let mut kind = Kind::new(&file.name(), &description, file.body());
    if let Some(tools) = file.list("tools") {
        kind = kind.with_tools(tools);
    }
    if let Some(tools) = file.list("disallowedtools") {
        // `Bash(rm *)` cannot be told from the rest of `Bash`, so all of that goes.
        kind = kind.without_tools(tools.iter().map(|tool| tool.split('(').next().unwrap_or(tool)));
    }
    let Some(wanted) = wanted_model(file) else { return kind };
    let catalogue = catalogue.clone();
    kind.with_settings(move |config| change_model(config, &catalogue, &wanted))
}

/// What of `file` is not heeded under `provider`.
pub(crate) fn remarks(file: &Document, catalogue: &Catalogue, provider: &str) -> Vec<String> {
    let name = file.name();
    let mut remarks = Vec::new();
    if let Some(wanted) = wanted_model(file)
        && model_for(catalogue, provider, &wanted).is_none()
    {
        remarks.push(format!("{name} has the session's model, since {provider} has no {wanted}"));
    }
    for tool in file.list("tools").unwrap_or_default().iter().filter(|tool| tool.contains('(')) {
        remarks.push(format!("{name} does not get {tool}; a tool is given whole or not at all"));
    }
    for key in ["permissionmode", "hooks", "mcpservers", "skills", "maxturns"] {
        if file.text(key).is_some() {
            remarks.push(format!("{name} runs as if it had no `{key}`"));
        }
    }
    remarks
}

fn wanted_model(file: &Document) -> Option<String> {
    file.text("model").filter(|model| !model.eq_ignore_ascii_case("inherit"))
}

/// None if `wanted` is another provider's.
fn model_for(catalogue: &Catalogue, provider: &str, wanted: &str) -> Option<String> {
    let family = wanted.to_lowercase();
    if FAMILIES.contains(&family.as_str()) {
        let current = catalogue
            .of_provider(provider)
            .into_iter()
            .filter(|model| !Catalogue::is_retired(model));
        return current.map(|model| model.name).filter(|name| name.contains(&family)).max();
    }
    let is_anothers =
        catalogue.find(provider, wanted).is_none() && catalogue.provider_for(wanted).is_some();
    if is_anothers { None } else { Some(wanted.to_owned()) }
}

fn change_model(config: &mut SessionConfig, catalogue: &Catalogue, wanted: &str) {
    let provider = config.model.provider.clone();
    let Some(name) = model_for(catalogue, &provider, wanted) else { return };
    let mut chosen = SessionConfig::new();
    catalogue.choose(&mut chosen, &provider, &name);
    config.model = chosen.model;
    config.rates.extend(chosen.rates);
    // Of a model that the catalogue lacks, the parent's figures are the best guess.
    config.context_window = chosen.context_window.or(config.context_window);
    config.prices = chosen.prices.or(config.prices);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_one_that_the_provider_has() {
        let catalogue = Catalogue::default();
        let haiku = model_for(&catalogue, "anthropic", "Haiku").unwrap();
        assert!(haiku.starts_with("claude-haiku-"), "{haiku}");
        assert_eq!(model_for(&catalogue, "ollama", "haiku"), None);
        assert_eq!(model_for(&catalogue, "ollama", &haiku), None);
        assert_eq!(model_for(&catalogue, "ollama", "my-own").as_deref(), Some("my-own"));
    }
}
