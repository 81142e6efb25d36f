//! Services that speak Chat Completions, and where each differs.

use crate::local::LocalServer;
use crate::optional::{CACHE_MARKS, LIMIT_NAME, OWN_REASONING, STREAM_OPTIONS};
use minidsh_llm_api::ModelConfig;
use minidsh_llm_http::{Endpoint, IdForm, SdkVariables};

/// Whether a model gets its reasoning back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reasoning {
    /// In the field that it came in.
    Echo,
    /// Likewise, and a reply is refused without the field, even another model's.
    Required,
    /// The field is refused.
    Never,
}

/// A service that speaks Chat Completions: its address, its key's variable, and its differences.
///
/// The presets are `openai`, `deepseek`, `openrouter`, `gemini`, `groq`, `mistral`, `xai`, `ollama`,
/// `llama.cpp` and `vllm`.
///
/// ```
/// use minidsh_llm_openai::{ChatCompletions, Preset};
///
/// let preset = Preset::named("Ollama").expect("a known preset");
/// assert_eq!(preset.base_url(), "http://127.0.0.1:11434/v1");
/// assert_eq!(preset.key_variable(), "OLLAMA_API_KEY");
/// let adapter = ChatCompletions::from(preset);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Preset {
    name: &'static str,
    base_url: &'static str,
    key_variable: &'static str,
    /// Its name for the limit on a reply's tokens.
    pub(crate) max_tokens_field: &'static str,
    /// The call ids that it accepts.
    pub(crate) ids: IdForm,
    /// Whether it takes its reasoning back.
    pub(crate) reasoning: Reasoning,
    /// Whether it takes `stream_options`.
    pub(crate) stream_options: bool,
    /// Whether it takes a JSON Schema for the answer, and not only "some JSON".
    pub(crate) json_schema: bool,
    /// Whether it takes a format for the answer together with tools.
    pub(crate) format_with_tools: bool,
    /// Whether a user message may follow only a reply, as many chat templates insist.
    pub(crate) alternates: bool,
    /// What stands in for the signature that it wants on another model's calls.
    pub(crate) foreign_signature: Option<&'static str>,
    /// Whether it takes `prompt_cache_key`.
    pub(crate) cache_key: bool,
    /// Whether it passes on marks that say how much of a request Claude is to cache.
    pub(crate) cache_marks: bool,
    /// Which server it is, if it is one that can be asked for its window.
    pub(crate) local: Option<LocalServer>,
    variables: SdkVariables,
}

/// A service that does everything as most do. Each preset below lists only where it differs.
const fn usual(name: &'static str, base_url: &'static str, key_variable: &'static str) -> Preset {
    Preset {
        name,
        base_url,
        key_variable,
        max_tokens_field: "max_tokens",
        ids: IdForm::Short,
        reasoning: Reasoning::Echo,
        stream_options: true,
        json_schema: true,
        format_with_tools: true,
        alternates: false,
        foreign_signature: None,
        cache_key: false,
        cache_marks: false,
        local: None,
        variables: SdkVariables::NONE,
    }
}

pub(crate) const OPENAI: Preset = Preset {
    max_tokens_field: "max_completion_tokens",
    cache_key: true,
    variables: SdkVariables::with_url("OPENAI_BASE_URL", ""),
    ..usual("openai", "https://api.openai.com/v1", "OPENAI_API_KEY")
};

const DEEPSEEK: Preset = Preset {
    reasoning: Reasoning::Required,
    json_schema: false,
    ..usual("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY")
};

const OPENROUTER: Preset = Preset {
    ids: IdForm::Word,
    cache_key: true,
    cache_marks: true,
    ..usual("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY")
};

const GEMINI: Preset = Preset {
    reasoning: Reasoning::Never,
    format_with_tools: false,
    foreign_signature: Some("skip_thought_signature_validator"),
    ..usual("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY")
};

const GROQ: Preset = Preset {
    max_tokens_field: "max_completion_tokens",
    reasoning: Reasoning::Never,
    format_with_tools: false,
    ..usual("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY")
};

const MISTRAL: Preset = Preset {
    ids: IdForm::Nine,
    stream_options: false,
    alternates: true,
    cache_key: true,
    ..usual("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY")
};

const XAI: Preset = Preset {
    max_tokens_field: "max_completion_tokens",
    ..usual("xai", "https://api.x.ai/v1", "XAI_API_KEY")
};

// A local server may run any model's chat template, so for these three the roles always alternate.

const OLLAMA: Preset = Preset {
    alternates: true,
    local: Some(LocalServer::Ollama),
    ..usual("ollama", "http://127.0.0.1:11434/v1", "OLLAMA_API_KEY")
};

const LLAMA_CPP: Preset = Preset {
    alternates: true,
    format_with_tools: false,
    local: Some(LocalServer::LlamaCpp),
    ..usual("llama.cpp", "http://127.0.0.1:8080/v1", "LLAMA_API_KEY")
};

const VLLM: Preset = Preset {
    ids: IdForm::Any,
    alternates: true,
    local: Some(LocalServer::Vllm),
    ..usual("vllm", "http://127.0.0.1:8000/v1", "VLLM_API_KEY")
};

const ALL: &[Preset] =
    &[OPENAI, DEEPSEEK, OPENROUTER, GEMINI, GROQ, MISTRAL, XAI, OLLAMA, LLAMA_CPP, VLLM];

impl Preset {
    /// The preset as it holds for `model`, and without what its server has refused.
    pub(crate) fn for_model(mut self, model: &ModelConfig) -> Preset {
        // A router such as OpenRouter names a model by its maker, and passes on the maker's needs.
        let maker = model.name.trim_start_matches('~').split('/').next().unwrap_or_default();
        self.alternates |= maker == "mistralai";
        self.cache_marks &= maker == "anthropic" && CACHE_MARKS.is_taken_by(model);

        self.stream_options &= STREAM_OPTIONS.is_taken_by(model);
        if !OWN_REASONING.is_taken_by(model) {
            self.reasoning = Reasoning::Never;
        }
        if !LIMIT_NAME.is_taken_by(model) {
            self.max_tokens_field = match self.max_tokens_field {
                "max_tokens" => "max_completion_tokens",
                _ => "max_tokens",
            };
        }
        self
    }

    /// Every preset, `openai` first.
    pub fn all() -> &'static [Preset] {
        ALL
    }

    /// The preset of this name, in any letter case.
    pub fn named(name: &str) -> Option<Preset> {
        ALL.iter().copied().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    /// Its name, such as `deepseek`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Where the service usually is.
    pub fn base_url(&self) -> &'static str {
        self.base_url
    }

    /// The environment variable that holds its key, and no other service's.
    pub fn key_variable(&self) -> &'static str {
        self.key_variable
    }

    /// The other variables that its official SDK reads.
    pub fn sdk_variables(&self) -> SdkVariables {
        self.variables
    }

    /// Its usual address, with the key from its variable. For `openai`, the address in
    /// `OPENAI_BASE_URL` comes first.
    pub fn endpoint(&self) -> Endpoint {
        self.variables.endpoint(self.base_url, self.key_variable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn every_preset_has_a_valid_url_and_a_name_and_key_of_its_own() {
        let mut key_variables = HashSet::new();
        for preset in Preset::all() {
            let name = preset.name();
            assert!(Endpoint::new(preset.base_url()).is_ok(), "{name}");
            assert_eq!(Preset::named(&name.to_uppercase()), Some(*preset));
            assert!(key_variables.insert(preset.key_variable()), "{name}");
        }
        assert_eq!(Preset::all()[0].name(), "openai");
        assert_eq!(Preset::named("unheard-of"), None);
    }
}
