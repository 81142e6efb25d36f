//! What must hold of each parser for any input. `cargo xtask fuzz` looks for an input that breaks
//! it, and the tests run the inputs in `tests/fuzz`.

use crate::files;
use futures_util::TryStreamExt;
use minidsh::fs::MemoryFs;
use minidsh::llm::{EchoModel, ScriptedModel};
use minidsh::llm_anthropic::Anthropic;
use minidsh::llm_api::LlmAdapter;
use minidsh::llm_google::Google;
use minidsh::llm_openai::{ChatCompletions, Endpoint, Responses};
use minidsh::mending::{MendArguments, ThinkTags};
use minidsh::message::ToolCall;
use minidsh::permission::{Mode, Permissions, Rule};
use minidsh::prelude::*;
use minidsh::session::{MemoryStore, decode, load};
use minidsh::session_api::Store;
use minidsh::session_jsonl::JsonlStore;
use minidsh::tools_api::Intent;
use minidsh_test_support::provider::{Answer, Provider};
use serde_json::json;
use std::sync::{Arc, Mutex};
use tempfile::NamedTempFile;

/// The parsers, by name.
pub const PARSERS: [&str; 11] = [
    "chat",
    "responses",
    "anthropic",
    "google",
    "mending",
    "log",
    "rules",
    "hooks",
    "skill",
    "cases",
    "markdown",
];

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[expect(dead_code, reason = "only its schema is of use")]
struct Look {
    path: String,
    lines: Option<Vec<u32>>,
}

/// What the checks share from input to input, since it is too slow to set up for each.
#[expect(missing_debug_implementations, reason = "no test prints it")]
pub struct Parsers {
    /// The body of the provider's next answer. Answering empties it.
    next_body: Arc<Mutex<Vec<u8>>>,
    provider: Provider,
    endpoint: Endpoint,
    log_file: NamedTempFile,
}

impl Default for Parsers {
    fn default() -> Self {
        let next_body = Arc::new(Mutex::new(Vec::new()));
        let shared_body = next_body.clone();
        let provider = Provider::new(move |_, _| {
            let body = std::mem::take(&mut *shared_body.lock().unwrap());
            Answer { pieces: vec![body], ..Answer::default() }
        });
        let endpoint = Endpoint::new(&provider.url).unwrap();
        let log_file = NamedTempFile::new().unwrap();
        Parsers { next_body, provider, endpoint, log_file }
    }
}

impl Parsers {
    /// Panics if `input` shows a fault in the parser `name`.
    pub async fn check(&self, name: &str, input: &[u8]) {
        let endpoint = self.endpoint.clone();
        match name {
            "chat" => self.check_stream(name, ChatCompletions::new(endpoint), input).await,
            "responses" => self.check_stream(name, Responses::new(endpoint), input).await,
            "anthropic" => self.check_stream(name, Anthropic::new(endpoint), input).await,
            "google" => self.check_stream(name, Google::new(endpoint), input).await,
            "mending" => self.check_mending(&String::from_utf8_lossy(input)).await,
            "hooks" => files::check_hooks(&String::from_utf8_lossy(input)),
            "skill" => files::check_skill(input),
            "cases" => files::check_cases(input),
            "markdown" => files::check_markdown(&String::from_utf8_lossy(input)),
            "log" => {
                self.check_log_file(input).await;
                check_log_records(&String::from_utf8_lossy(input)).await;
            }
            "rules" => check_rule(&String::from_utf8_lossy(input)).await,
            _ => panic!("the parsers are {}", PARSERS.join(", ")),
        }
    }

    /// A stream ends in a model error, or in a reply that can be logged, read back and sent again.
    async fn check_stream(&self, name: &str, adapter: impl LlmAdapter, input: &[u8]) {
        *self.next_body.lock().unwrap() = input.into();
        let builder = Agent::builder().without_defaults().adapter(name, "m", adapter);
        let agent = builder.build().await.unwrap();

        match agent.run("one").await {
            Ok(_) => {
                // This sends the reply back. Its own answer is empty, so how it ends is no matter.
                let _ = agent.run("two").await;
            }
            Err(AgentError::Model(_)) => {}
            Err(error) => panic!("a stream may fail only as a model error: {error}"),
        }

        for request in self.provider.take_seen() {
            assert!(request.body.is_object(), "a request is no JSON object: {}", request.body);
        }
        assert_log_reads_back(&agent).await;
    }

    /// `text` is both a reply and a call's arguments. Mended or not, they can be logged and read back.
    async fn check_mending(&self, text: &str) {
        let reply = Message::assistant(text).with_call(ToolCall::parse("c", "look", text));
        let model = ScriptedModel::new([reply, Message::assistant("Done.")]);
        let look = tool("look", "Looks", async |_: Look| Ok("seen"));
        let builder = Agent::builder().without_defaults().model(model).tool(look);
        let agent = builder.plugin(MendArguments).plugin(ThinkTags).build().await.unwrap();
        agent.run("one").await.unwrap();
        assert_log_reads_back(&agent).await;
    }

    /// A file is read or refused, without a panic.
    async fn check_log_file(&self, input: &[u8]) {
        std::fs::write(&self.log_file, input).unwrap();
        let records = decode(JsonlStore::read_file(self.log_file.path()), 1);
        let _ = records.try_collect::<Vec<_>>().await;
    }
}

/// The lines of `text`, taken as records, are refused or make a log that can be resumed.
///
/// Unlike a file, these are not stopped by a checksum, so a changed line reaches the grammar.
async fn check_log_records(text: &str) {
    let store = MemoryStore::new();
    let mut writer = store.open(&"s".parse().unwrap()).await.unwrap();
    writer.append(1, &renumbered_records(text), false).await.unwrap();
    drop(writer);

    let builder = Agent::builder().without_defaults().model(EchoModel::new());
    let Ok(agent) = builder.plugin(store).session("s").build().await else {
        return;
    };
    if let Err(AgentError::Session(error)) = agent.resume().await {
        let has_unknown_event = agent.session().state().check_known().is_err();
        assert!(has_unknown_event, "a log that opened cannot be resumed: {error}");
    } else {
        assert_log_reads_back(&agent).await;
    }
}

/// The lines that have a type, numbered afresh so that the fuzzer can move, drop and repeat them.
fn renumbered_records(text: &str) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    for line in text.lines() {
        if let Some((_, rest)) = line.split_once(r#""type":"#) {
            let seq = records.len() + 1;
            records.push(format!(r#"{{"seq":{seq},"time":0,"type":{rest}"#).into_bytes());
        }
    }
    records
}

async fn assert_log_reads_back(agent: &Agent) {
    let store = agent.context().get::<dyn Store>().unwrap();
    let stored = load(&*store, agent.session().id()).await.unwrap();
    assert_eq!(stored, *agent.session().state(), "the stored log folds to the live state");
}

/// A verdict without its reason, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strictness {
    Allow,
    Ask,
    Deny,
}

async fn strictness(permissions: Permissions, intent: &Intent) -> Strictness {
    let ctx = Scope::new();
    ctx.mount(MemoryFs::new()).unwrap();
    ctx.mount(permissions).unwrap();
    match Call::new(&ctx, "c", "shell", json!({})).verdict(intent).await {
        Verdict::Allow => Strictness::Allow,
        Verdict::Ask(_) => Strictness::Ask,
        _ => Strictness::Deny,
    }
}

/// The first line of `input` is a rule, and the rest is both a command and a path.
async fn check_rule(input: &str) {
    let (rule, subject) = input.split_once('\n').unwrap_or((input, ""));
    let Ok(rule) = rule.parse::<Rule>() else {
        return;
    };

    let printed = rule.to_string();
    let reparsed: Rule = printed.parse().unwrap();
    assert_eq!(reparsed.to_string(), printed, "a rule reads back as it is printed");

    check_deny_wins(&rule, &Intent::Command(subject.into())).await;
    check_deny_wins(&rule, &Intent::Write(format!("/workspace/{subject}").into())).await;
}

/// A deny rule never loosens a verdict, and beats the same rule as an allow.
async fn check_deny_wins(rule: &Rule, intent: &Intent) {
    let allowing = Permissions::new(Mode::Ask).allow(rule.clone());
    let also_denying = allowing.clone().deny(rule.clone());
    let without_deny = strictness(allowing, intent).await;
    let with_deny = strictness(also_denying, intent).await;
    assert!(with_deny >= without_deny, "denying loosened the verdict on {intent:?}");

    if with_deny == Strictness::Allow {
        // That is right only for a line with no command in it, which any rule allows and none denies.
        let unrelated = Permissions::new(Mode::Ask).allow("no_such_tool".parse().unwrap());
        let with_unrelated = strictness(unrelated, intent).await;
        assert_eq!(with_unrelated, Strictness::Allow, "an allow beat a deny on {intent:?}");
    }
}
