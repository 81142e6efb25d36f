//! What each method of the builder does, and the mistakes that it reports.

use crate::{answering, scripted};
use minidsh::context::Need;
use minidsh::fs_api::FileSystem;
use minidsh::llm_api::AsAdapter;
use minidsh::prelude::*;
use minidsh::session::MemoryStore;
use minidsh_testkit::{EchoModel, ScriptedModel, call, json, say, transcript};
use std::sync::{Arc, Mutex};

struct NeedsFiles;

impl Plugin for NeedsFiles {
    fn needs(&self) -> Vec<Need> {
        vec![Need::of::<dyn FileSystem>()]
    }

    fn mount(self, _: &Context) {}
}

/// Runs a turn in which the model calls `look`, and returns the result that it is given.
async fn result_of_look(change: impl FnOnce(Builder) -> Builder) -> String {
    let builder = scripted([call("look", json!({})), say("done")]).tool(answering("look", "seen"));
    let agent = change(builder).build().await.unwrap();
    agent.run("go").await.unwrap();
    agent.session().derive_messages()[2].content.clone()
}

#[tokio::test]
async fn mistakes_are_errors_of_the_build() {
    let double = tool("double", "", async |count: u32| Ok(2 * count));
    for (builder, words) in [
        (scripted([]).session("../x"), "not a session id"),
        (scripted([]).ask_before("refnud"), r#"`ask_before` names "refnud""#),
        (scripted([]).plugin(NeedsFiles), "FileSystem"),
        (scripted([]).tool(double), "must be an object: use a struct with named fields"),
        (Agent::builder().provider("opnai", "m"), r#"there is no provider "opnai""#),
    ] {
        let error = builder.build().await.expect_err(words);
        assert!(error.to_string().contains(words), "{words:?} is not in: {error}");
        assert_eq!(format!("{error:?}"), error.to_string(), "`unwrap` prints the same words");
    }
}

#[test]
fn the_first_mistake_is_the_one_reported() {
    let error = Agent::builder().provider("opnai", "m").session("../x").into_scope().unwrap_err();
    assert!(error.to_string().contains("opnai"), "{error}");
}

#[tokio::test]
async fn an_agent_with_no_model_says_so() {
    let agent = Agent::builder().build().await.unwrap();
    let error = agent.run("go").await.unwrap_err();
    assert!(error.to_string().contains("has no model"), "{error}");
}

#[tokio::test]
async fn the_model_is_sent_the_latest_system_prompt() {
    let model = EchoModel::new();
    let builder = Agent::builder().model(model.clone()).system("Be long.").system("Be brief.");

    builder.build().await.unwrap().run("Hi.").await.unwrap();

    assert_eq!(model.calls()[0].messages, [Message::system("Be brief."), Message::user("Hi.")]);
}

#[tokio::test]
async fn a_provider_may_be_an_adapter_that_the_context_has() {
    let builder = Agent::builder();
    builder.context().add_adapter("mine", AsAdapter::new(EchoModel::new()));
    let agent = builder.provider("mine", "small").build().await.unwrap();

    assert_eq!(agent.run("Hi.").await.unwrap().text(), "echo: Hi.");
    let model = agent.session().state().config().model.clone();
    assert_eq!(model.provider, "mine");
    assert_eq!(model.name, "small");
}

#[test]
fn a_built_in_provider_is_known_only_with_its_feature() {
    for (provider, has_feature) in [
        ("anthropic", cfg!(feature = "llm-anthropic")),
        ("openai", cfg!(feature = "llm-openai")),
        ("openai-responses", cfg!(feature = "llm-openai")),
        ("ollama", cfg!(feature = "llm-openai")),
    ] {
        // No session is opened, so nothing is sent.
        let scope = Agent::builder().provider(provider, "m").into_scope();
        assert_eq!(scope.is_ok(), has_feature, "{provider}");
    }
}

#[test]
fn an_adapter_that_the_context_has_is_not_replaced_by_a_built_in_one() {
    use minidsh::llm_api::LlmAdapter;

    let builder = Agent::builder();
    let mine: Arc<dyn LlmAdapter> = Arc::new(AsAdapter::new(EchoModel::new()));
    builder.context().add_named("ollama", mine.clone());

    let scope = builder.provider("ollama", "m").into_scope().unwrap();

    assert!(Arc::ptr_eq(&scope.named("ollama").unwrap(), &mine));
}

#[tokio::test]
async fn a_tool_may_take_no_arguments() {
    let now = tool("now", "", async |(): ()| Ok("noon"));
    let agent = scripted([call("now", json!({})), say("done")]).tool(now).build().await.unwrap();

    agent.run("go").await.unwrap();

    assert!(transcript(agent.session()).contains("tool: noon"));
}

#[tokio::test]
async fn a_later_tool_takes_the_place_of_one_with_its_name() {
    assert_eq!(result_of_look(|builder| builder.tool(answering("look", "newer"))).await, "newer");
}

#[tokio::test]
async fn a_guard_can_deny_a_call() {
    let deny = |_: &Call| Verdict::Deny("no".into());
    assert_eq!(result_of_look(|builder| builder.guard(deny)).await, "Permission denied: no");
}

#[tokio::test]
async fn a_handler_wraps_its_hook() {
    let with_handler = |builder: Builder| {
        builder.around(ExecuteTool, |call, next| async move {
            let output = next.run(call).await;
            ToolOutput::ok(output.text.to_uppercase())
        })
    };
    assert_eq!(result_of_look(with_handler).await, "SEEN");
}

#[tokio::test]
async fn ask_before_holds_only_the_named_tool() {
    let agent = scripted([call("look", json!({})), call("pay", json!({}))])
        .ask_before("pay")
        .tool(answering("look", "seen"))
        .tool(answering("pay", "paid"))
        .build()
        .await
        .unwrap();

    agent.run("go").await.unwrap();

    let waiting = agent.waiting();
    assert_eq!(waiting[0].name, "pay");
    assert_eq!(waiting[0].reason, "pay needs an approval");
}

#[tokio::test]
async fn a_named_session_goes_on_with_its_conversation_and_settings() {
    let store = MemoryStore::new();
    let builder = || Agent::builder().model(EchoModel::new()).plugin(store.clone()).session("s");
    let first = builder().workspace("/project").configure(|config| config.limits.steps = 7);
    first.build().await.unwrap().run("Hi.").await.unwrap();

    let second = builder().build().await.unwrap();

    assert_eq!(transcript(second.session()), "user: Hi.\nassistant: echo: Hi.\n");
    let state = second.session().state();
    assert_eq!(state.config().limits.steps, 7);
    assert_eq!(state.start().unwrap().workspace.as_deref(), Some("/project"));
}

#[test]
fn into_parts_gives_the_settings_with_the_changes_made_in_order() {
    let builder = Agent::builder()
        .adapter("mine", "small", AsAdapter::new(EchoModel::new()))
        .configure(|config| config.limits.steps = 7)
        .configure(|config| config.limits.steps *= 2);

    let (_, config) = builder.into_parts().unwrap();

    assert_eq!(config.model.provider, "mine");
    assert_eq!(config.limits.steps, 14);
}

#[tokio::test]
async fn agents_in_one_scope_share_its_tools_and_not_each_others() {
    let shared = Agent::builder().tool(answering("look", "seen")).into_scope().unwrap();
    let _sibling = Agent::builder_in(&shared).tool(answering("pay", "paid")).build().await.unwrap();
    let model = ScriptedModel::new([say("done")]);
    let agent = Agent::builder_in(&shared).model(model.clone()).build().await.unwrap();

    agent.run("go").await.unwrap();

    let offered: Vec<_> = model.calls()[0].tools.iter().map(|tool| tool.name.clone()).collect();
    assert_eq!(offered, ["look"]);
}

#[tokio::test]
async fn open_steps_run_in_order_and_before_the_changes() {
    let order = Arc::new(Mutex::new(Vec::new()));
    let note = |name: &'static str| {
        let order = order.clone();
        move || order.lock().unwrap().push(name)
    };
    let [change, first, second] = ["change", "first", "second"].map(note);

    let builder = Agent::builder()
        .configure(move |_| change())
        .on_open(async move |_| {
            first();
            Ok(())
        })
        .on_open(async move |_| {
            second();
            Ok(())
        });
    builder.build().await.unwrap();

    assert_eq!(*order.lock().unwrap(), ["first", "second", "change"]);
}

#[tokio::test]
async fn an_open_step_that_fails_ends_the_build() {
    let builder = Agent::builder().on_open(async |_| Err(AgentError::Plugin("no key".into())));
    assert_eq!(builder.build().await.unwrap_err().to_string(), "no key");
}

#[test]
fn a_builder_with_an_open_step_cannot_become_a_scope() {
    let error = Agent::builder().on_open(async |_| Ok(())).into_scope().unwrap_err();
    assert!(error.to_string().contains("needs a session"), "{error}");
}

#[cfg(all(feature = "session-jsonl", feature = "replay"))]
#[tokio::test]
async fn a_log_in_a_file_replays_until_the_prompt_changes() {
    let folder = tempfile::tempdir().unwrap();
    let builder = scripted([say("done")]).system("Be brief.").jsonl(folder.path()).session("s");
    builder.build().await.unwrap().run("go").await.unwrap();
    let log = folder.path().join("s.jsonl");

    Agent::builder().system("Be brief.").replay(&log).await.unwrap();

    let difference = Agent::builder().system("Be long.").replay(&log).await.unwrap_err();
    assert!(difference.to_string().contains("+Be long."), "{difference}");
}

#[tokio::test]
#[cfg(all(feature = "llm-anthropic", feature = "llm-openai"))]
async fn a_known_model_brings_its_provider_protocol_and_figures() {
    // Building sends nothing.
    let builders = [
        (Agent::builder().model_named("claude-sonnet-5-6"), "anthropic"),
        (Agent::builder().model_named("gpt-6.2-sol"), "openai-responses"),
    ];
    for (builder, provider) in builders {
        let state = builder.build().await.unwrap().session().state();
        let config = state.config();
        assert_eq!(config.model.provider, provider);
        assert_eq!(config.model.cache_key.as_ref(), Some(&state.start().unwrap().uid));
        assert!(config.context_window.is_some() && config.prices.is_some(), "{config:?}");
    }

    let error = Agent::builder().model_named("cluade-sonnet-5-6").build().await.unwrap_err();
    assert!(error.to_string().contains("the nearest names are claude-sonnet-5-6"), "{error}");
}

#[tokio::test]
#[cfg(feature = "llm-anthropic")]
async fn a_model_that_replaces_a_known_one_gets_no_cache_key() {
    let known = Agent::builder().model_named("claude-sonnet-5-6");
    let agent = known.model(ScriptedModel::new([say("unused")])).build().await.unwrap();

    assert_eq!(agent.session().state().config().model.cache_key, None);
}

fn with_token_limit(builder: Builder, tokens: u64) -> Builder {
    builder.configure(move |config| config.limits.tokens = Some(tokens))
}

#[tokio::test]
async fn a_shared_scope_gives_its_settings_to_every_agent_below_it() {
    let shared = with_token_limit(scripted([]), 10).into_scope().unwrap();
    let tenant = Agent::builder_in(&shared).system("Be brief.").into_scope().unwrap();

    let built = Agent::builder_in(&tenant).build().await.unwrap();
    let id: minidsh::session_api::SessionId = "opened".parse().unwrap();
    let opened = minidsh::agent_api::Agent::open(tenant.child(), id).await.unwrap();
    for session in [built.session(), opened.session()] {
        assert_eq!(session.state().config().limits.tokens, Some(10));
    }
}

#[tokio::test]
async fn an_agents_own_settings_win_over_shared_ones_and_are_logged_once() {
    let shared = with_token_limit(scripted([]), 10).into_scope().unwrap();
    for _ in 0..2 {
        let builder = with_token_limit(Agent::builder_in(&shared), 20);
        let agent = builder.session("s").build().await.unwrap();
        assert_eq!(agent.session().state().config().limits.tokens, Some(20));
        assert_eq!(agent.session().state().seq(), 2, "the start, and the settings");
        agent.close().await;
    }
}

#[tokio::test]
async fn a_plugin_may_need_a_default_service_and_a_later_store_still_counts() {
    use minidsh::context::Need;
    use minidsh::session::{MemoryStore, load};

    struct NeedsTools;

    impl Plugin for NeedsTools {
        fn needs(&self) -> Vec<Need> {
            vec![Need::of::<dyn minidsh::tools_api::Tools>()]
        }

        fn mount(self, _: &Context) {}
    }

    let store = MemoryStore::new();
    let agent = scripted([]).plugin(NeedsTools).plugin(store.clone()).build().await.unwrap();
    load(&store, agent.session().id()).await.expect("the session is in the store that was given");
}
