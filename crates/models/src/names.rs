//! The names of providers and models, as different services spell them.

/// After a provider's name, this asks for the Responses protocol.
pub(crate) const RESPONSES_SUFFIX: &str = "-responses";

/// The providers that serve their own models under their own names.
const MAKERS: [&str; 6] = ["anthropic", "openai", "google", "deepseek", "xai", "mistral"];
/// What these serve has no list price, and has whatever window their owner chose.
const LOCAL_SERVERS: [&str; 3] = ["llama.cpp", "ollama", "vllm"];

const SUGGESTIONS: usize = 3;
/// From 0 to 1. Names that are less alike are not worth suggesting.
const MIN_LIKENESS: f64 = 0.55;

/// The service behind a provider's name, whichever protocol that asks for.
pub(crate) fn service(provider: &str) -> String {
    let provider = provider.to_lowercase();
    match provider.strip_suffix(RESPONSES_SUFFIX).unwrap_or(&provider) {
        "gemini" => "google".to_owned(),
        other => other.to_owned(),
    }
}

pub(crate) fn is_maker(provider: &str) -> bool {
    MAKERS.contains(&service(provider).as_str())
}

/// Whether `provider` is `llama.cpp`, `ollama` or `vllm`, whose window only the server knows.
pub fn is_local(provider: &str) -> bool {
    LOCAL_SERVERS.contains(&service(provider).as_str())
}

/// The maker's own name for a model that a gateway calls `name`, such as OpenRouter's
/// `anthropic/claude-sonnet-5.6`, Bedrock's `us.anthropic.claude-sonnet-5-6` or Vertex's `NAME@DATE`.
pub(crate) fn at_its_maker(name: &str) -> String {
    let name = name.rsplit('/').next().unwrap_or(name);
    let name = name.split('@').next().unwrap_or(name);
    match name.find("claude-") {
        Some(start) => name[start..].replace('.', "-"),
        None => name.to_owned(),
    }
}

/// The word that all of a maker's models begin with, such as `claude`.
pub(crate) fn family(name: &str) -> &str {
    name.split('-').next().unwrap_or(name)
}

/// Whether the name has the date of a snapshot, which is a part of four or more digits.
pub(crate) fn is_dated(name: &str) -> bool {
    name.split('-').any(|part| part.len() >= 4 && part.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The few of `names` that are most like `wanted`, the likest first.
pub(crate) fn nearest(wanted: &str, names: Vec<String>) -> Vec<String> {
    let wanted = wanted.to_lowercase();
    let mut scored: Vec<(f64, String)> = Vec::new();
    for name in names {
        let score = likeness(&wanted, &name.to_lowercase());
        if score >= MIN_LIKENESS && scored.iter().all(|(_, known)| *known != name) {
            scored.push((score, name));
        }
    }
    // Of names that are as alike, the later version is the better advice.
    scored.sort_by(|(a_score, a_name), (b_score, b_name)| {
        b_score.total_cmp(a_score).then_with(|| b_name.cmp(a_name))
    });
    scored.into_iter().take(SUGGESTIONS).map(|(_, name)| name).collect()
}

/// The words say which line of models is meant, and so count for more than the version.
fn likeness(a: &str, b: &str) -> f64 {
    let letters = |name: &str| name.chars().filter(|c| c.is_alphabetic()).collect::<String>();
    let of_words = strsim::normalized_damerau_levenshtein(&letters(a), &letters(b));
    let of_all = strsim::normalized_damerau_levenshtein(a, b);
    (2.0 * of_words + of_all) / 3.0
}
