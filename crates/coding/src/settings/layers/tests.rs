use super::*;
use serde_json::json;

fn values(json: Value) -> Values {
    json.as_object().unwrap().clone()
}

fn layers(file: Value, environment: Value, given: Value) -> Layers {
    let mut layers = Layers {
        layers: Vec::new(),
        providers: Providers::default(),
        user: Settings::default(),
        untrusted_file: None,
        project_servers: None,
    };
    layers.push(Source::File("config.toml".into()), values(file));
    layers.push(Source::Environment, values(environment));
    layers.push(Source::Caller, values(given));
    layers
}

#[track_caller]
fn check(layers: Layers, expected: Value) {
    assert_eq!(Value::from(layers.resolve().unwrap().to_values()), expected);
}

#[test]
fn the_higher_layer_wins_and_lists_add_up() {
    let layers = layers(
        json!({"max-steps": 9, "max-time": 9, "max-tokens": 9, "deny": ["a", "b"]}),
        json!({"max-steps": 8, "max-time": 8}),
        json!({"max-steps": 7, "deny": ["b", "c"]}),
    );
    check(layers, json!({"max-steps": 7, "max-time": 8, "max-tokens": 9, "deny": ["a", "b", "c"]}));
}

#[test]
fn another_provider_gets_nothing_of_the_one_below() {
    let file = json!({"provider": "vllm", "model": "m", "header": ["k: v"], "max-steps": 9});
    let other = layers(file.clone(), json!({}), json!({"provider": "ollama"}));
    check(other, json!({"provider": "ollama", "max-steps": 9}));

    let same = layers(file.clone(), json!({}), json!({"provider": "vllm"}));
    check(same, file);
}

#[test]
fn work_that_goes_on_keeps_the_sessions_settings_unless_the_caller_differs() {
    let logged = values(json!({"permissions": "ask", "max-steps": 5, "of-a-later-release": 1}));
    let layers = layers(json!({}), json!({"permissions": "all"}), json!({"max-steps": 7}));
    let layers = layers.with_session(logged, SessionRole::Whole);
    check(layers, json!({"permissions": "ask", "max-steps": 7}));
}

#[test]
fn a_new_prompt_keeps_only_the_sessions_model_and_only_over_the_files() {
    let logged = json!({"model": "logged", "reasoning-effort": "low", "permissions": "all"});
    let layers = layers(json!({"model": "file"}), json!({"reasoning-effort": "high"}), json!({}));
    let layers = layers.with_session(values(logged), SessionRole::ModelOnly);
    check(layers, json!({"model": "logged", "reasoning-effort": "high"}));
}

#[test]
fn another_model_drops_the_logged_window_and_keeps_a_files_prices() {
    let logged = values(json!({"model": "old", "context-window": 1000}));
    let layers = layers(json!({"prices": "1,2,1,1"}), json!({}), json!({"model": "new"}));
    let layers = layers.with_session(logged, SessionRole::Whole);
    check(layers, json!({"model": "new", "prices": "1,2,1,1"}));
}

#[test]
fn a_logged_value_that_is_not_understood_is_no_mistake_of_the_users() {
    let logged = values(json!({"provider": "of-a-later-release"}));
    let layers = layers(json!({}), json!({}), json!({})).with_session(logged, SessionRole::Whole);
    let error = layers.resolve().unwrap_err();
    assert!(matches!(error, CodingError::SessionSettings(_)), "{error}");
}

#[test]
fn the_report_names_sources_and_hides_secrets() {
    let file = json!({"deny": ["a"], "header": ["k: secret"], "store": "postgres://secret"});
    let report = layers(file, json!({"deny": ["b"]}), json!({})).report();
    let cases = [
        ("deny", r#"["a","b"] from config.toml, the environment"#),
        ("header", "(hidden) from config.toml"),
        ("store", "(hidden) from config.toml"),
        ("max-steps", "200 from default"),
        ("model", "(unset) from default"),
    ];
    for (key, expected) in cases {
        let row = report.iter().find(|row| row.key == key).unwrap();
        assert_eq!(format!("{} from {}", row.value, row.sources.join(", ")), expected, "{key}");
    }
}

#[test]
fn a_model_named_alone_chooses_its_provider() {
    let claude = json!({"model": "claude-sonnet-5-6"});
    let cases = [
        (json!({}), claude.clone(), Some("anthropic")),
        (json!({"provider": "deepseek", "header": ["a: b"]}), claude.clone(), Some("anthropic")),
        (json!({"model": "gpt-4.1", "header": ["a: b"]}), claude.clone(), Some("anthropic")),
        (json!({"provider": "openrouter"}), claude.clone(), Some("openrouter")),
        (json!({"provider": "ollama"}), json!({"model": "deepseek-r1"}), Some("ollama")),
        (json!({"base-url": "http://127.0.0.1:1"}), claude.clone(), None),
        (claude, json!({"provider": "xai"}), Some("xai")),
        (json!({}), json!({"model": "m"}), None),
    ];
    for (file, given, provider) in cases {
        let settings = layers(file.clone(), json!({}), given.clone()).resolve().unwrap();
        assert_eq!(settings.provider.as_deref(), provider, "{given} over {file}");
        assert!(settings.model.is_some() && settings.header.is_empty(), "{settings:?}");
    }
}
