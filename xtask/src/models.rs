//! `cargo xtask models`: writes the catalogue of models afresh.
//!
//! The figures are those that two packages on PyPI collect from the providers' own pages. LiteLLM has
//! the abilities and the limits. genai-prices often has a new model some days earlier.

use crate::commands::run;
use crate::metadata::Workspace;
use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

const CATALOGUE: &str = "crates/models/catalogue.jsonl";
const LITELLM_FILE: &str = "litellm/model_prices_and_context_window_backup.json";

/// LiteLLM's name for each provider, and ours.
const PROVIDERS: [(&str, &str); 7] = [
    ("anthropic", "anthropic"),
    ("openai", "openai"),
    ("gemini", "google"),
    ("deepseek", "deepseek"),
    ("xai", "xai"),
    ("mistral", "mistral"),
    ("groq", "groq"),
];

/// A model with one of these in its name is a trial, an alias of one, or made for other work.
const UNWANTED: [&str; 16] = [
    "ft:",
    "audio",
    "search",
    "realtime",
    "computer-use",
    "robotics",
    "tts",
    "beta",
    "exp",
    "healthcare",
    "-law",
    "guard",
    "voxtral",
    "omni",
    "gv2",
    "learnlm",
];

/// Our name for each price, and LiteLLM's.
const PRICES: [(&str, &str); 4] = [
    ("input", "input_cost_per_token"),
    ("output", "output_cost_per_token"),
    ("cache-read", "cache_read_input_token_cost"),
    ("cache-write", "cache_creation_input_token_cost"),
];

/// Our name for each ability, and LiteLLM's flag.
const ABILITIES: [(&str, &str); 5] = [
    ("tools", "supports_function_calling"),
    ("images", "supports_vision"),
    ("pdfs", "supports_pdf_input"),
    ("reasoning", "supports_reasoning"),
    ("always-reasons", "thinking_always_on"),
];

/// Entries by provider and name.
type Models = BTreeMap<(String, String), Value>;

pub(crate) fn refresh() -> Result<()> {
    let workspace = Workspace::current()?;
    let packages = workspace.target_directory.join("models");
    install(&packages)?;
    let litellm: Map<String, Value> =
        serde_json::from_slice(&fs::read(packages.join(LITELLM_FILE))?)?;
    let newer = read_genai_prices(&packages)?;

    let mut models: Models =
        litellm.iter().filter_map(|(key, theirs)| entry(key, theirs)).collect();
    for model in newer["models"].as_array().context("genai-prices has no models")? {
        models.extend(successor_entry(model, &models));
    }

    let mut lines = format!("{}\n", json!({"date": newer["date"], "sources": newer["sources"]}));
    for model in models.values() {
        lines += &format!("{model}\n");
    }
    fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(CATALOGUE), lines)?;
    println!("{CATALOGUE} has {} models; read its diff before you commit it", models.len());
    Ok(())
}

fn install(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    // Of LiteLLM only a file is read, so it needs none of its many dependencies.
    for packages in [&["--no-deps", "litellm"][..], &["genai-prices"]] {
        run(Command::new("python3")
            .args(["-m", "pip", "install", "--quiet", "--target"])
            .arg(folder)
            .args(packages))?;
    }
    Ok(())
}

fn read_genai_prices(packages: &Path) -> Result<Value> {
    let script = include_str!("models/genai_prices.py");
    let output =
        Command::new("python3").args(["-c", script]).env("PYTHONPATH", packages).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Our entry for LiteLLM's, if that is of a model which can be an agent.
fn entry(key: &str, theirs: &Value) -> Option<((String, String), Value)> {
    let (prefix, provider) =
        PROVIDERS.iter().find(|(name, _)| theirs["litellm_provider"] == *name)?;
    let name = key.strip_prefix(&format!("{prefix}/")).unwrap_or(key);
    let converses = theirs["mode"] == "chat" || theirs["mode"] == "responses";
    if !converses
        || theirs["supports_function_calling"] != true
        || UNWANTED.iter().any(|word| name.contains(word))
    {
        return None;
    }

    let mut ours = json!({
        "provider": provider,
        "name": name,
        "protocol": protocol(provider, theirs),
        "context-window": theirs["max_input_tokens"].as_f64()? as u64,
        "max-output-tokens": theirs["max_output_tokens"].as_f64()? as u64,
        "prices": prices(theirs, "")?,
    });
    if let Some(thousands) = long_threshold(theirs) {
        ours["long-above"] = (thousands * 1000).into();
        ours["long-prices"] = prices(theirs, &format!("_above_{thousands}k_tokens"))?;
    }
    ours["abilities"] = abilities(name, theirs).into();
    if let Some(day) = theirs.get("deprecation_date") {
        ours["retires"] = day.clone();
    }
    Some((((*provider).to_owned(), name.to_owned()), ours))
}

fn protocol(provider: &str, theirs: &Value) -> &'static str {
    // In Chat Completions, OpenAI's reasoning models lose their reasoning at each step, and the newer
    // ones take no tools. xAI has made it its legacy protocol.
    let reasons = theirs["supports_reasoning"] == true;
    match provider {
        "anthropic" => "anthropic",
        "google" => "google",
        "xai" => "responses",
        "openai" if reasons || theirs["mode"] == "responses" => "responses",
        _ => "chat",
    }
}

/// The prices of a million tokens whose keys end in `suffix`. None without those of input and output.
fn prices(theirs: &Value, suffix: &str) -> Option<Value> {
    let mut prices = Map::new();
    for (ours, key) in PRICES {
        if let Some(per_token) = theirs[format!("{key}{suffix}")].as_f64() {
            // Rounded, since the product is off in its last digit.
            prices.insert(ours.into(), ((per_token * 1e12).round() / 1e6).into());
        }
    }
    // DeepSeek charges a write as other input, and is listed with 0 for the write itself.
    prices.retain(|name, price| name != "cache-write" || *price != 0.0);
    if prices.contains_key("input") && prices.contains_key("output") {
        Some(prices.into())
    } else {
        None
    }
}

/// In thousands of tokens: the size above which a request is dearer.
fn long_threshold(theirs: &Value) -> Option<u64> {
    let mut keys = theirs.as_object()?.keys();
    keys.find_map(|key| {
        key.strip_prefix("output_cost_per_token_above_")?.strip_suffix("k_tokens")?.parse().ok()
    })
}

fn abilities(name: &str, theirs: &Value) -> Vec<&'static str> {
    let flagged = ABILITIES.iter().filter(|(_, flag)| theirs[flag] == true);
    let mut abilities: Vec<&str> = flagged.map(|(ours, _)| *ours).collect();
    // From Gemini 3 on, Google has only levels of thinking, and none for not thinking.
    let is_gemini_3 = name.starts_with("gemini-") && version(name).first() >= Some(&3);
    if abilities.contains(&"reasoning")
        && (theirs["supports_none_reasoning_effort"] == false || is_gemini_3)
    {
        abilities.push("always-reasons");
    }
    abilities.dedup();
    abilities
}

/// An entry for a model that only genai-prices has, if it is the next version of a known one.
fn successor_entry(model: &Value, known: &Models) -> Option<((String, String), Value)> {
    // Elsewhere a name has the model's size in it too, which would be taken for its version.
    let provider = model["provider"]
        .as_str()
        .filter(|name| ["anthropic", "openai", "google"].contains(name))?;
    let name = model["name"].as_str()?;
    let is_of_its_line = |(of, other): &&(String, String)| {
        of == provider
            && line(other) == line(name)
            && version(other).iter().all(|number| *number < 100)
    };
    let latest = known.keys().filter(is_of_its_line).max_by_key(|(_, other)| version(other))?;
    let is_next =
        version(name) > version(&latest.1) && version(name).iter().all(|number| *number < 100);
    let has_flat_prices =
        model["prices"]["input"].is_number() && model["prices"]["output"].is_number();
    if !is_next || !has_flat_prices || !model["context-window"].is_u64() {
        return None;
    }

    let mut ours = known[latest].as_object()?.clone();
    ours.retain(|key, _| !["long-above", "long-prices", "retires"].contains(&key.as_str()));
    for key in ["name", "context-window", "prices"] {
        ours.insert(key.into(), model[key].clone());
    }
    ours.entry("assumed-like").or_insert(latest.1.as_str().into());
    Some(((provider.to_owned(), name.to_owned()), ours.into()))
}

/// The name without its version, such as `claudesonnet`.
fn line(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).collect()
}

/// Its numbers. Those of a date are 100 or more.
fn version(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_models::Catalogue;
    use std::path::PathBuf;

    /// The manual, each crate's front page and examples, and the command's first words.
    fn pages() -> Vec<PathBuf> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let files_in = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
        };
        let mut pages = vec![root.join("README.md"), root.join("crates/coding/src/error.rs")];
        pages.extend(files_in(root.join("docs")));
        for folder in files_in(root.join("crates")) {
            pages.push(folder.join("src/lib.rs"));
            pages.extend(files_in(folder.join("examples")));
        }
        pages
    }

    #[test]
    fn every_model_that_the_docs_name_is_current() {
        let catalogue = Catalogue::default();
        let mut named = 0;
        for page in pages() {
            // Not every path is a text: there are images, folders, and a crate with no library.
            let Ok(text) = fs::read_to_string(&page) else { continue };
            let words = text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '.');
            for word in words.map(|word| word.trim_end_matches('.')) {
                if ["claude-", "gpt-", "gemini-", "grok-"]
                    .iter()
                    .any(|family| word.contains(family))
                {
                    let is_current = catalogue
                        .find("", word)
                        .is_some_and(|model| !Catalogue::is_retired(&model));
                    assert!(is_current, "{} names {word}", page.display());
                    named += 1;
                }
            }
        }
        assert!(named > 5, "only {named} names were found");
    }
}
