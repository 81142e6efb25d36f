use crate::{Ability, Catalogue, FitServer, ModelInfo};
use minidsh::llm_api::{
    AsAdapter, ChunkStream, ErrorKind, Inquiry, LlmAdapter, ModelError, Request,
};
use minidsh::prelude::*;
use minidsh::session_api::{Prices, SessionConfig};
use minidsh_agent_api::Notice;
use minidsh_testkit::{Scripted, ScriptedModel, say};
use std::sync::mpsc;

const CLAUDE: &str = "claude-sonnet-5-6";
const GPT: &str = "gpt-6.2-sol";

#[test]
fn every_built_in_model_has_its_figures() {
    assert!(!Catalogue::provenance().sources.is_empty());
    let all = Catalogue::default().all();
    assert!(all.len() > 50, "only {} models", all.len());
    for model in all {
        let is_whole = model.protocol.is_some()
            && model.context_window.is_some()
            && model.max_output_tokens.is_some();
        assert!(is_whole && model.prices.is_some() && model.can(Ability::Tools), "{model:?}");
    }
}

#[test]
fn a_name_chooses_its_provider_and_protocol() {
    let cases = [
        (CLAUDE, Some("anthropic")),
        (GPT, Some("openai-responses")),
        ("gpt-4.1", Some("openai")),
        ("gemini-3.8-flash", Some("google")),
        ("claude-yet-to-come", Some("anthropic")),
        ("gpt-99", Some("openai-responses")),
        ("qwen3", None),
    ];
    for (name, provider) in cases {
        assert_eq!(Catalogue::default().provider_for(name).as_deref(), provider, "{name}");
    }
}

#[test]
fn a_gateways_name_finds_the_makers_entry_but_a_local_servers_does_not() {
    let cases = [
        ("openrouter", "anthropic/claude-sonnet-5.6", Some(CLAUDE)),
        ("bedrock", "us.anthropic.claude-sonnet-5-6", Some(CLAUDE)),
        ("openai", CLAUDE, Some(CLAUDE)),
        ("openrouter", "anthropic/claude-sonnet-5.6:free", None),
        ("ollama", CLAUDE, None),
    ];
    for (provider, name, expected) in cases {
        let found = Catalogue::default().find(provider, name).map(|model| model.name);
        assert_eq!(found.as_deref(), expected, "{provider} {name}");
    }
}

#[test]
fn a_misspelt_or_retired_name_gets_the_nearest() {
    let catalogue = Catalogue::default();
    assert_eq!(catalogue.nearest("claude-sonet-5-6")[0], CLAUDE);
    assert!(catalogue.nearest("claude-3-5-sonnet-20241022")[0].starts_with("claude-sonnet-"));
    assert_eq!(catalogue.nearest("qwen3"), [""; 0]);

    let advice = catalogue.advice_on_name("anthropic", "claude-sonnet-4-5").unwrap();
    assert!(
        advice.contains("retired as of 2026-11-30, and the nearest names are claude-sonnet"),
        "{advice}"
    );
    assert_eq!(catalogue.advice_on_name("anthropic", CLAUDE), None);
}

#[test]
fn a_change_of_model_replaces_the_catalogues_figures_and_keeps_the_users() {
    let mut added = ModelInfo::new("acme", "large");
    added.context_window = Some(9000);
    let catalogue = Catalogue::default().with(added);
    let own_prices = Prices::new(1.0, 2.0);
    let mut config = SessionConfig::new().prices(own_prices);

    catalogue.choose(&mut config, "anthropic", CLAUDE);
    assert_eq!(config.model.max_output_tokens, Some(64_000));
    catalogue.choose(&mut config, "acme", "large");

    assert_eq!(config.model.max_output_tokens, None);
    assert_eq!(config.context_window, Some(9000));
    assert_eq!(config.prices, Some(own_prices));
}

/// A scripted server with a window of 4,096 tokens, and one model.
struct Local(AsAdapter);

impl LlmAdapter for Local {
    fn stream(&self, request: Request) -> ChunkStream {
        self.0.stream(request)
    }

    fn offered_models(&self) -> Inquiry<Vec<String>> {
        Box::pin(async { Ok(Some(vec!["qwen3:8b".into()])) })
    }

    fn served_window(&self, _: &str) -> Inquiry<u64> {
        Box::pin(async { Ok(Some(4096)) })
    }
}

async fn agent(provider: &str, model: &str, script: Vec<Scripted>) -> Agent {
    let adapter = Local(AsAdapter::new(ScriptedModel::new(script)));
    let builder = Agent::builder().adapter(provider, model, adapter);
    builder.plugin(FitServer).plugin(Catalogue::default()).build().await.unwrap()
}

fn refusal(message: &str, field: Option<&str>) -> Scripted {
    let mut error = ModelError::new(ErrorKind::BadRequest, message);
    error.refused_field = field.map(Box::from);
    error.into()
}

#[tokio::test]
async fn the_settings_take_the_servers_window_and_lose_what_it_refuses() {
    let refused = || refusal("unknown field", Some("store"));
    let agent = agent("ollama", "qwen3", vec![refused(), say("Hi"), refused()]).await;

    assert_eq!(agent.run("Hello").await.unwrap().text(), "Hi");

    let state = agent.session().state();
    assert_eq!(state.config().context_window, Some(4096));
    assert_eq!(state.header().model.left_out, ["store"]);
    assert!(agent.run("Again").await.is_err(), "one field was left out twice");
}

#[tokio::test]
async fn a_model_that_is_not_found_gets_the_servers_nearest() {
    let agent = agent("ollama", "qwen:8b", vec![refusal("model 'qwen:8b' not found", None)]).await;
    let error = agent.run("Hello").await.unwrap_err().to_string();
    assert!(error.ends_with("the nearest names are qwen3:8b"), "{error}");
}

#[tokio::test]
async fn the_user_hears_of_a_block_that_the_model_will_not_see() {
    let agent = agent("deepseek", "deepseek-v4-pro", vec![say("Hi")]).await;
    let (sender, heard) = mpsc::channel();
    agent.context().on(move |notice: &Notice, _| sender.send(notice.to_string()).unwrap());
    let video = serde_json::from_str(r#"{"type": "video"}"#).unwrap();

    agent
        .run(Input::new("Look").with_block(Block::pdf("a.pdf", "")).with_block(video))
        .await
        .unwrap();

    let expected = [
        "a.pdf is sent, but deepseek-v4-pro is not known to take such files",
        "a block of type \"video\" is not sent: this release does not know it",
    ];
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), expected);
}
