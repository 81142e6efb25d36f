//! What must hold of each parser for any input. `cargo xtask fuzz` looks for an input that breaks
//! it, and the tests run the inputs in `tests/fuzz`.

use futures_util::TryStreamExt;
use minidsh::llm::EchoModel;
use minidsh::llm_anthropic::Anthropic;
use minidsh::llm_openai::{ChatCompletions, Endpoint, Responses};
use minidsh::permission::{Mode, Permissions, Rule};
use minidsh::prelude::*;
use minidsh::session::{MemoryStore, decode, load};
use minidsh::session_api::Store;
use minidsh::{fs::MemoryFs, session_jsonl::JsonlStore, tools_api::Intent};
use minidsh_test_support::provider::{Answer, Provider};
use std::sync::{Arc, Mutex};
use tempfile::NamedTempFile;

/// The parsers, by name.
pub const PARSERS: [&str; 5] = ["chat", "responses", "anthropic", "log", "rules"];

/// What the checks share from input to input.
pub struct Parsers {
    stream: Arc<Mutex<Vec<u8>>>,
    provider: Provider,
    endpoint: Endpoint,
    file: NamedTempFile,
}

impl Default for Parsers {
    fn default() -> Self {
        let stream = Arc::new(Mutex::new(Vec::new()));
        let next = stream.clone();
        let provider = Provider::new(move |_, _| Answer {
            pieces: vec![std::mem::take(&mut *next.lock().unwrap())],
            ..Answer::default()
        });
        let (endpoint, file) =
            (Endpoint::new(&provider.url).unwrap(), NamedTempFile::new().unwrap());
        Parsers { stream, provider, endpoint, file }
    }
}

impl Parsers {
    /// Panics if `input` shows a fault in the parser `name`.
    pub async fn check(&self, name: &str, input: &[u8]) {
        let (agent, endpoint) = (Agent::builder().without_defaults(), self.endpoint.clone());
        match name {
            "chat" => {
                self.stream(agent.adapter(name, "m", ChatCompletions::new(endpoint)), input).await
            }
            "responses" => {
                self.stream(agent.adapter(name, "m", Responses::new(endpoint)), input).await
            }
            "anthropic" => {
                self.stream(agent.adapter(name, "m", Anthropic::new(endpoint)), input).await
            }
            "log" => self.log(agent, input).await,
            "rules" => rules(&String::from_utf8_lossy(input)).await,
            _ => panic!("the parsers are {}", PARSERS.join(", ")),
        }
    }

    /// A stream ends in a model error, or in a reply that can be logged, read back and sent again.
    async fn stream(&self, agent: Builder, input: &[u8]) {
        *self.stream.lock().unwrap() = input.into();
        let agent = agent.build().await.unwrap();
        match agent.run("one").await {
            Err(AgentError::Model(_)) => {}
            ended => _ = (ended.unwrap(), agent.run("two").await),
        }
        assert!(self.provider.take_seen().iter().all(|request| request.body.is_object()));
        let store = agent.context().get::<dyn Store>().unwrap();
        assert_eq!(load(&*store, agent.session().id()).await.unwrap(), *agent.session().state());
    }

    /// A file is read or refused. So are its lines taken as records, which no checksum then stops;
    /// and a log that opens can be resumed.
    async fn log(&self, agent: Builder, input: &[u8]) {
        std::fs::write(&self.file, input).unwrap();
        _ = decode(JsonlStore::read_file(self.file.path()), 1).try_collect::<Vec<_>>().await;

        // Numbered afresh, so that lines can be moved, dropped and repeated.
        let text = String::from_utf8_lossy(input);
        let fields = text.lines().filter_map(|line| line.split_once(r#""type":"#));
        let record = |(seq, (_, rest))| format!(r#"{{"seq":{seq},"time":0,"type":{rest}"#).into();
        let (store, records) = (MemoryStore::new(), Vec::from_iter((1..).zip(fields).map(record)));
        let id = "s".parse().unwrap();
        store.open(&id).await.unwrap().append(1, &records, false).await.unwrap();
        let agent = agent.model(EchoModel::new()).plugin(store.clone()).session("s");
        if let Ok(agent) = agent.build().await {
            match agent.resume().await {
                Err(AgentError::Session(error)) => {
                    assert!(agent.session().state().check_known().is_err(), "{error}")
                }
                _ => assert_eq!(load(&store, &id).await.unwrap(), *agent.session().state()),
            }
        }
    }
}

/// The first line is a rule, and the rest a command or a path. A deny rule never loosens a verdict,
/// and beats the same rule as an allow.
async fn rules(input: &str) {
    let (rule, subject) = input.split_once('\n').unwrap_or((input, ""));
    let Ok(rule) = rule.parse::<Rule>() else { return };
    assert_eq!(rule.to_string().parse::<Rule>().unwrap().to_string(), rule.to_string());
    let allowing = Permissions::new(Mode::Ask).allow(rule.clone());
    for intent in
        [Intent::Command(subject.into()), Intent::Write(format!("/workspace/{subject}").into())]
    {
        let strictness = async |permissions: Permissions| {
            let ctx = Scope::new();
            ctx.mount(MemoryFs::new()).and(ctx.mount(permissions)).unwrap();
            match Call::new(&ctx, "c", "shell", serde_json::json!({})).verdict(&intent).await {
                Verdict::Allow => 0,
                Verdict::Ask(_) => 1,
                _ => 2,
            }
        };
        let allowed = strictness(allowing.clone()).await;
        let denied = strictness(allowing.clone().deny(rule.clone())).await;
        assert!(denied >= allowed, "{intent:?}");
        // A line with no command in it is allowed by any rule, and denied by none.
        let unrelated = Permissions::new(Mode::Ask).allow("no_such_tool".parse().unwrap());
        assert!(denied > 0 || strictness(unrelated).await == 0, "{intent:?}");
    }
}
