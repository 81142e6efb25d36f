//! Settings from a TOML file, and errors that say where in it the mistake is.

use super::table::Setting;
use super::values::Settings;
use crate::error::CodingError;
use crate::providers::Providers;
use minidsh::permission::Rule;
use minidsh_instructions::text;
use serde::Deserialize;
use std::path::Path;

/// How alike a misspelt key and a real one must be, from 0 to 1, for that one to be suggested.
const MIN_LIKENESS: f64 = 0.75;

/// Each rule is held against each file that a search comes across.
const MAX_RULES: usize = 10_000;

struct Mistake {
    /// In bytes, from the start of the file.
    offset: usize,
    why: String,
}

/// Reads `file`, if it is there. Its paths start at its own folder.
pub(super) fn read(file: &Path, providers: &Providers) -> Result<Option<Settings>, CodingError> {
    let Some(source) = text::read_file(file)? else {
        return Ok(None);
    };
    match parse(&source, providers) {
        Ok(settings) if has_too_many_rules(&settings) => Err(CodingError::Settings(format!(
            "{} has more than {MAX_RULES} rules",
            file.display()
        ))),
        Ok(mut settings) => {
            settings.anchor(file.parent().unwrap_or(file));
            Ok(Some(settings))
        }
        Err(Mistake { offset, why }) => {
            let before = source.get(..offset).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            Err(CodingError::Settings(format!("{}, line {line}: {why}", file.display())))
        }
    }
}

fn parse(source: &str, providers: &Providers) -> Result<Settings, Mistake> {
    let mut settings: Settings = toml::from_str(source).map_err(|error| Mistake {
        offset: error.span().unwrap_or_default().start,
        why: explain(error.message().trim()),
    })?;
    if let Err(unknown) = settings.normalise_provider(&providers.with_endpoints(&settings)) {
        return Err(Mistake { offset: offset_of_provider(source), why: unknown.to_string() });
    }
    Ok(settings)
}

fn has_too_many_rules(settings: &Settings) -> bool {
    // One text may stand for many rules.
    let meant = settings.deny.iter().flat_map(Rule::probably_meant).take(MAX_RULES);
    settings.allow.len() + settings.deny.len() + meant.count() > MAX_RULES
}

fn offset_of_provider(source: &str) -> usize {
    #[derive(Deserialize)]
    struct OnlyProvider {
        provider: toml::Spanned<String>,
    }
    toml::from_str::<OnlyProvider>(source).map_or(0, |found| found.provider.span().start)
}

/// For an unknown key the parser lists every known one. The likeliest is of more use.
fn explain(message: &str) -> String {
    // The tables of an endpoint and of a model have few keys, and their own.
    let lists_the_settings = message.contains("`max-steps`, ");
    if !message.starts_with("unknown field") || !lists_the_settings {
        return message.to_owned();
    }
    let key = message.split('`').nth(1).unwrap_or_default();
    match likeliest_key(key) {
        Some(likely) => format!("there is no setting `{key}`; did you mean `{likely}`?"),
        None => format!("there is no setting `{key}`; `minidsh config` lists the settings"),
    }
}

fn likeliest_key(misspelt: &str) -> Option<&'static str> {
    let misspelt = misspelt.to_lowercase().replace('_', "-");
    let likeness = |key: &str| strsim::jaro_winkler(key, &misspelt);
    let keys = Setting::all().iter().map(Setting::key);
    let best = keys.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    if likeness(best) > MIN_LIKENESS { Some(best) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_explained_at_its_line() {
        let cases = [
            ("Max_Stesp = 3", "line 2: there is no setting `Max_Stesp`; did you mean `max-steps`?"),
            ("zzz = 3", "line 2: there is no setting `zzz`; `minidsh config` lists the settings"),
            (
                "provider = 'opnai'",
                "line 2: the providers are anthropic, google, openai-responses,",
            ),
            ("deny = ['shell', 'rm -rf']", "line 2: \"rm -rf\" is no rule"),
            (
                "endpoints.a.api-key = 'k'",
                "line 2: unknown field `api-key`, expected one of `protocol`",
            ),
            ("endpoints.a.protocol = 'Chat'", "line 2: missing field `base-url`"),
            ("endpoints.a.protocol = 'smoke'", "line 2: the protocols are chat, responses,"),
            ("sandbox = true", "line 2: invalid type: boolean `true`, expected a string"),
        ];
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config.toml");
        for (source, expected) in cases {
            std::fs::write(&file, format!("# notes\n{source}\n")).unwrap();
            let error = read(&file, &Providers::default()).unwrap_err();
            assert!(error.to_string().contains(expected), "{source}: {error}");
        }
    }
}
