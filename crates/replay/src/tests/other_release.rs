//! The recordings here are made with stand-ins for the first release's parts, and then lose their
//! mark, as that release's logs have none. Today's parts are worded, and behave, differently.

use super::{assert_diverges, record, recording_of, replay};
use crate::Recording;
use async_trait::async_trait;
use minidsh::agent_api::BeforeRequest;
use minidsh::llm_api::{ErrorKind, ModelError, ModelResponse, StopReason, Usage};
use minidsh::message::{Release, ToolSpec};
use minidsh::prelude::*;
use minidsh::repeats::RepeatWatch;
use minidsh::session_api::{BuiltIn, UserMessage};
use minidsh::subagent::SubagentTool;
use minidsh::tools_api::{Guard, Intent};
use minidsh_testkit::{Scripted, ScriptedModel, call, fail, json, say};
use std::sync::Arc;

/// Applies `change` to every event of the recording, and of its subagents.
fn edited(mut recording: Recording, change: impl Fn(&mut Event)) -> Recording {
    let logs = &mut recording.logs;
    for log in logs.children.values_mut().chain([&mut logs.root]) {
        for record in Arc::make_mut(log) {
            change(&mut record.event);
        }
    }
    recording
}

fn unmarked(recording: Recording) -> Recording {
    edited(recording, |event| {
        if let Event::RequestHeader(header) = event {
            header.built_in = BuiltIn::default();
        }
    })
}

async fn record_first(agent: Builder, script: impl IntoIterator<Item = Scripted>) -> Recording {
    unmarked(record(agent, script).await)
}

fn has(recording: &Recording, kind: &str) -> bool {
    recording.records().iter().any(|record| record.event.kind() == kind)
}

fn with_section(agent: Builder, name: &str, section: Section) -> Builder {
    agent.context().add_section(name, section);
    agent
}

/// A tool of minidsh's own, which requires one argument.
struct OwnTool {
    spec: Arc<ToolSpec>,
    since: Release,
}

fn own_tool(name: &str, description: &str, argument: &str, since: Release) -> OwnTool {
    let parameters = json!({"type": "object", "required": [argument]});
    OwnTool { spec: Arc::new(ToolSpec::new(name, description, parameters)), since }
}

fn old_read() -> OwnTool {
    own_tool("read", "Reads.", "path", Release::FIRST)
}

fn new_read() -> OwnTool {
    own_tool("read", "Reads a file, page by page.", "file", Release::FIRST)
}

#[async_trait]
impl Tool for OwnTool {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(self.since)
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        Ok(ToolOutput::ok("text"))
    }
}

/// A guard of minidsh's own, which denies everything with this reason.
struct OwnGuard(&'static str);

#[async_trait]
impl Guard for OwnGuard {
    fn is_built_in(&self) -> bool {
        true
    }

    async fn check(&self, _: &Call, _: &Intent) -> Verdict {
        Verdict::Deny(self.0.into())
    }
}

/// Follows its script, and answers any number of requests for a summary beside it.
struct Summarising(ScriptedModel);

#[async_trait]
impl Model for Summarising {
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        if messages.iter().any(|message| message.content.contains("Write only the summary")) {
            return Ok(Message::assistant("summary").into());
        }
        self.0.complete(messages, tools).await
    }
}

fn look() -> impl Tool {
    tool("look", "Looks", async |()| Ok("nothing"))
}

#[tokio::test]
async fn built_in_sections_come_from_the_log_and_the_users_text_is_compared() {
    let agent = |date: &str, users: &str| {
        let facts = Section::new(date).built_in_since(Release::CURRENT).with_order(1);
        with_section(Agent::builder().system(users), "facts", facts)
    };
    let recording = record(agent("It is Monday.", "Use tabs.\nBe brief."), [say("done")]).await;

    replay(&recording, agent("It is Friday.", "Use tabs.\nBe brief.")).await.unwrap();
    assert_diverges(replay(&recording, agent("It is Friday.", "Use tabs.")).await, "-Be brief.");

    let left_out = Agent::builder().system("Use tabs.\nBe brief.");
    assert_diverges(replay(&recording, left_out).await, "-It is Monday.");
}

#[tokio::test]
async fn the_first_releases_role_is_known_and_newer_sections_are_left_out() {
    let first = with_section(Agent::builder(), "role", Section::new(crate::first_release::ROLE));
    let recording = record_first(first.system("Use tabs."), [say("done")]).await;
    let today = || {
        let role = Section::new("You are a better engineer.").built_in_since(Release::FIRST);
        let facts = Section::new("It is Friday.").built_in_since(Release::CURRENT);
        with_section(with_section(Agent::builder(), "role", role), "facts", facts)
    };

    replay(&recording, today().system("Use tabs.")).await.unwrap();
    assert_diverges(replay(&recording, today().system("Use spaces.")).await, "+Use spaces.");
    assert_diverges(replay(&recording, today()).await, "-Use tabs.");

    let own_role = with_section(today(), "role", Section::new("You are mine.")).system("Use tabs.");
    assert_diverges(replay(&recording, own_role).await, "+You are mine.");
}

#[tokio::test]
async fn built_in_tools_may_change_and_grow_in_number_but_the_users_may_not() {
    let recording =
        record_first(Agent::builder().tool(old_read()).tool(look()), [say("done")]).await;
    let newer = || own_tool("job_output", "Is new.", "job", Release::CURRENT);
    let today = || Agent::builder().tool(new_read()).tool(newer());

    replay(&recording, today().tool(look())).await.unwrap();

    let reworded = today().tool(tool("look", "Looks hard", async |()| Ok(())));
    assert_diverges(replay(&recording, reworded).await, "+    \"description\": \"Looks hard\"");

    let removed = Agent::builder().tool(look());
    assert_diverges(replay(&recording, removed).await, "-    \"name\": \"read\"");

    let added = today().tool(look()).tool(own_tool("shell", "Runs.", "command", Release::FIRST));
    assert_diverges(replay(&recording, added).await, "+    \"name\": \"shell\"");
}

#[tokio::test]
async fn in_a_recording_of_this_release_built_in_tools_are_compared() {
    let recording = record(Agent::builder().tool(old_read()), [say("done")]).await;
    assert_diverges(replay(&recording, Agent::builder().tool(new_read())).await, "page by page");
}

#[tokio::test]
async fn a_built_in_tool_may_take_other_arguments_than_it_did() {
    let script = [
        call("read", json!({"path": "taken then, refused today"})),
        call("read", json!({"file": "refused then, taken today"})),
        call("read", json!({})),
        call("no_such_tool", json!({})),
        say("done"),
    ];
    let recording = record_first(Agent::builder().tool(old_read()), script).await;
    let newer = own_tool("job_output", "Is new.", "job", Release::CURRENT);

    let today = Agent::builder().tool(new_read()).tool(newer);
    assert_eq!(replay(&recording, today).await.unwrap().answers, ["done"]);
}

#[tokio::test]
async fn the_users_guard_still_counts_for_a_built_in_tool() {
    let script = [call("read", json!({"path": "a", "file": "a"})), say("done")];
    let recording = record_first(Agent::builder().tool(old_read()), script).await;
    let today = || Agent::builder().tool(new_read());

    assert_diverges(replay(&recording, today().ask_before("read")).await, "+needs an approval");
    let denying = today().guard(OwnGuard("a new rule of the user's"));
    assert_diverges(replay(&recording, denying).await, "+(denied)");
}

#[tokio::test]
async fn a_built_in_guard_may_reword_its_denial_but_the_users_may_not() {
    let script = || [call("look", json!({})), say("done")];
    let agent = || Agent::builder().tool(look());

    let recording = record_first(agent().guard(OwnGuard("old words")), script()).await;
    replay(&recording, agent().guard(OwnGuard("new words"))).await.unwrap();
    assert_diverges(replay(&recording, agent()).await, "-does not run");

    let users = |reason: &'static str| agent().guard(move |_: &Call| Verdict::Deny(reason.into()));
    let recording = record_first(users("old words"), script()).await;
    assert_diverges(replay(&recording, users("new words")).await, "+Permission denied: new words");
}

#[tokio::test]
async fn a_persons_refusal_may_be_reworded() {
    let agent = || Agent::builder().tool(look()).ask_before("look");
    let model = ScriptedModel::new([call("look", json!({})), say("done")]);
    let first = agent().model(model).build().await.unwrap();
    first.run("Go.").await.unwrap();
    first.deny_all("no").await.unwrap();
    let recording = edited(recording_of(&first).await, |event| {
        if let Event::ToolResult(result) = event {
            result.result = "Refused, in older words.".into();
        }
    });

    assert_diverges(replay(&recording, agent()).await, "-Refused, in older words.");
    replay(&unmarked(recording), agent()).await.unwrap();
}

#[tokio::test]
async fn what_built_in_plugins_and_the_loop_said_comes_from_the_log() {
    let cut_off =
        ModelResponse::new(Message::assistant("half"), StopReason::MaxTokens, Usage::default());
    let looks = || call("look", json!({}));
    let script =
        ScriptedModel::new([looks(), looks(), cut_off.into(), looks(), looks(), say("done")]);
    let bare = || Agent::builder().without_defaults().tool(look());
    let first = bare().plugin(RepeatWatch::new(2, 9)).model(script).build().await.unwrap();
    first.run("Go.").await.unwrap();
    first.resume().await.unwrap();
    let recording = edited(unmarked(recording_of(&first).await), |event| {
        if let Event::UserMessage(message) = event
            && message.input.is_none()
        {
            message.content = format!("Older words of {}.", message.source);
        }
    });

    replay(&recording, bare().plugin(RepeatWatch::new(7, 9))).await.unwrap();
    assert_diverges(replay(&recording, bare()).await, "-Older words of repeats.");
}

#[tokio::test]
async fn the_users_plugin_is_compared() {
    let agent = |text: &'static str| {
        Agent::builder().around(BeforeRequest, move |header, next| async move {
            next.context().session()?.append(UserMessage::new(text, "mine")).await?;
            next.run(header).await
        })
    };
    let recording = record_first(agent("Old."), [say("done")]).await;

    replay(&recording, agent("Old.")).await.unwrap();
    assert_diverges(replay(&recording, agent("New.")).await, "+New.");
    assert_diverges(replay(&recording, Agent::builder()).await, "-Old.");
}

#[tokio::test]
async fn compactions_happen_where_they_did_and_with_their_recorded_words() {
    let long = || say("word ".repeat(900));
    let overflow = fail(ErrorKind::ContextOverflow, "too long");
    // One summary to make room beforehand, and one after an overflow.
    let script = [long(), long(), long(), overflow, say("done")];
    let first = Agent::builder()
        .model(Summarising(ScriptedModel::new(script)))
        .configure(|config| config.context_window = Some(3000))
        .build()
        .await
        .unwrap();
    for _ in 0..4 {
        first.run("Go on.").await.unwrap();
    }
    // With this window, today's compaction would do nothing before a request.
    let recording = edited(recording_of(&first).await, |event| {
        if let Event::SessionConfig(config) = event {
            config.context_window = Some(1_000_000);
        }
    });
    assert!(has(&recording, "surface/replace"), "nothing was compacted");
    assert_diverges(replay(&recording, Agent::builder()).await, "message 1 of the request");

    let recording = unmarked(recording);
    assert_eq!(replay(&recording, Agent::builder()).await.unwrap().answers.len(), 4);
    let without = Agent::builder().without_defaults();
    assert_diverges(replay(&recording, without).await, "message 1 of the request");
}

#[tokio::test]
async fn a_request_that_compaction_refused_to_send_replays() {
    let agent = || Agent::builder().system("word ".repeat(900));
    let first = agent()
        .model(ScriptedModel::new([say("never asked")]))
        .configure(|config| config.context_window = Some(500))
        .build()
        .await
        .unwrap();
    first.run("Go.").await.unwrap_err();
    let recording = recording_of(&first).await;
    assert!(!has(&recording, "request/header"), "the request was sent");

    replay(&recording, agent()).await.unwrap();
}

#[tokio::test]
async fn a_subagents_result_may_be_reworded_but_its_log_is_compared() {
    let agent = |prompt: &'static str| {
        let setup = move |child: &Context| child.add_section("own", Section::new(prompt));
        Agent::builder().tool(SubagentTool::default().with_setup(setup))
    };
    let script = [call("task", json!({"prompt": "Look."})), say("seen"), say("done")];
    let recording = edited(record_first(agent("Old."), script).await, |event| {
        if let Event::ToolResult(result) = event {
            result.result = "The subagent says: seen".into();
        }
    });

    replay(&recording, agent("Old.")).await.unwrap();
    assert_diverges(replay(&recording, agent("New.")).await, "-Old.\n+New.");
}
