//! Services that speak Chat Completions, and where each differs.

use crate::Endpoint;
use minidsh_llm_http::IdForm;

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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Preset {
    name: &'static str,
    base_url: &'static str,
    key_variable: &'static str,
    pub(crate) max_tokens_field: &'static str,
    pub(crate) ids: IdForm,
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
}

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
    }
}

pub(crate) const OPENAI: Preset = Preset {
    max_tokens_field: "max_completion_tokens",
    ..usual("openai", "https://api.openai.com/v1", "OPENAI_API_KEY")
};

const ALL: &[Preset] = &[
    OPENAI,
    Preset {
        reasoning: Reasoning::Required,
        json_schema: false,
        ..usual("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY")
    },
    Preset {
        ids: IdForm::Word,
        ..usual("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY")
    },
    Preset {
        reasoning: Reasoning::Never,
        format_with_tools: false,
        foreign_signature: Some("skip_thought_signature_validator"),
        ..usual(
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            "GEMINI_API_KEY",
        )
    },
    Preset {
        max_tokens_field: "max_completion_tokens",
        reasoning: Reasoning::Never,
        format_with_tools: false,
        ..usual("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY")
    },
    Preset {
        ids: IdForm::Nine,
        stream_options: false,
        alternates: true,
        ..usual("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY")
    },
    Preset {
        max_tokens_field: "max_completion_tokens",
        ..usual("xai", "https://api.x.ai/v1", "XAI_API_KEY")
    },
    Preset { alternates: true, ..usual("ollama", "http://127.0.0.1:11434/v1", "OLLAMA_API_KEY") },
    Preset {
        alternates: true,
        format_with_tools: false,
        ..usual("llama.cpp", "http://127.0.0.1:8080/v1", "LLAMA_API_KEY")
    },
    Preset {
        ids: IdForm::Any,
        alternates: true,
        ..usual("vllm", "http://127.0.0.1:8000/v1", "VLLM_API_KEY")
    },
];

impl Preset {
    /// Every preset, `openai` first.
    pub fn all() -> &'static [Preset] {
        ALL
    }

    /// The preset of this name, in any letter case.
    pub fn named(name: &str) -> Option<Preset> {
        ALL.iter().copied().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    /// Such as `deepseek`.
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

    /// Its usual address, with the key from its variable.
    pub fn endpoint(&self) -> Endpoint {
        Endpoint::new(self.base_url)
            .expect("every preset has a valid URL")
            .with_key_from(self.key_variable)
    }
}
