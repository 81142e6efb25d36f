//! Asking a server for its window and its models.

use super::with_preset;
use minidsh_llm_api::LlmAdapter;
use minidsh_test_support::provider::{Answer, Provider};
use serde_json::{Value, json};

/// The window that `preset` makes of `answers`, and the paths that it asked for.
async fn window(preset: &str, answers: &[Value]) -> (Option<u64>, Vec<String>) {
    let answers = answers.iter().cloned().chain([json!({})]);
    let provider = Provider::answering(answers.map(|body| Answer::error(200, body)));
    let window = with_preset(&provider.url, preset).served_window("qwen3").await.unwrap();
    (window, provider.seen().into_iter().map(|seen| seen.path).collect())
}

#[tokio::test]
async fn each_local_server_is_asked_in_its_own_way_and_no_other_server_is() {
    let properties = json!({"default_generation_settings": {"n_ctx": 8192}});
    let served = json!({"data": [{"id": "other", "max_model_len": 1}, {"id": "qwen3", "max_model_len": 32}]});
    let loaded = json!({"models": [{"name": "qwen3:latest", "context_length": 16}]});
    let idle = json!({"models": []});
    let cases = [
        ("llama.cpp", vec![properties], Some(8192), &["/props?model=qwen3"][..]),
        ("vllm", vec![served], Some(32), &["/v1/models"]),
        ("ollama", vec![loaded.clone()], Some(16), &["/api/ps"]),
        (
            "ollama",
            vec![idle, json!({}), loaded],
            Some(16),
            &["/api/ps", "/api/generate", "/api/ps"],
        ),
        ("openai", vec![], None, &[]),
    ];
    for (preset, answers, expected, expected_paths) in cases {
        let (window, paths) = window(preset, &answers).await;
        assert_eq!(window, expected, "{preset}");
        assert_eq!(paths, expected_paths, "{preset}");
    }
}

#[tokio::test]
async fn the_models_on_offer_are_listed() {
    let provider =
        Provider::answering([Answer::error(200, json!({"data": [{"id": "a"}, {"id": "b"}]}))]);
    let offered = with_preset(&provider.url, "groq").offered_models().await.unwrap();
    assert_eq!(offered.unwrap(), ["a", "b"]);
}
