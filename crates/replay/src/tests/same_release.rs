use super::{assert_diverges, record, recording_of, replay};
use crate::{Recording, ReplayError};
use minidsh::agent_api::BeforeRequest;
use minidsh::llm_api::ErrorKind;
use minidsh::prelude::*;
use minidsh::repeats::RepeatWatch;
use minidsh::session_api::{SessionError, TurnCancel, UserMessage};
use minidsh::subagent::SubagentTool;
use minidsh_testkit::{Map, ScriptedModel, call, fail, json, say};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Builds agents whose tool `pay` counts its runs.
#[derive(Default)]
struct Bank {
    payments: Arc<AtomicUsize>,
}

impl Bank {
    fn unguarded(&self) -> Builder {
        let pay = async |payments: Arc<AtomicUsize>, args: Map, _| {
            payments.fetch_add(1, Ordering::SeqCst);
            Ok(args)
        };
        let pay = tool_with(self.payments.clone(), "pay", "Pays", pay);
        Agent::builder().system("Be kind.\nBe brief.").tool(pay)
    }

    fn agent(&self) -> Builder {
        self.unguarded().ask_before("pay").around(AfterTool, |(call, mut output), next| {
            output.text.push('!');
            next.run((call, output))
        })
    }

    async fn record_a_payment(&self) -> Recording {
        record(self.agent(), [call("pay", json!({"to": "A"})), say("done")]).await
    }

    fn payments(&self) -> usize {
        self.payments.load(Ordering::SeqCst)
    }
}

#[tokio::test]
async fn an_unchanged_agent_passes_and_runs_no_tool() {
    let bank = Bank::default();
    let recording = bank.record_a_payment().await;

    assert_eq!(replay(&recording, bank.agent()).await.unwrap().answers, ["done"]);
    assert_eq!(bank.payments(), 1);
}

#[tokio::test]
async fn a_divergence_names_the_step_and_has_a_diff() {
    let bank = Bank::default();
    let recording = bank.record_a_payment().await;

    let changed = bank.agent().system("Be kind.\nBe long.");
    let Err(ReplayError::Diverged(divergence)) = replay(&recording, changed).await else {
        panic!("the changed prompt was not noticed");
    };
    assert_eq!(divergence.step, 1);
    assert_eq!(divergence.what, "the system prompt");
    let diff = "--- recorded\n+++ today\n@@ -1,2 +1,2 @@\n Be kind.\n-Be brief.\n+Be long.\n";
    assert_eq!(divergence.diff, diff);
}

#[tokio::test]
async fn each_kind_of_change_is_found_before_any_tool_runs() {
    let bank = Bank::default();
    let recording = bank.record_a_payment().await;

    let new_tool = bank.agent().tool(tool("new", "Is new", async |()| Ok(())));
    assert_diverges(replay(&recording, new_tool).await, "the tools on offer");

    let no_approval = bank.unguarded();
    assert_diverges(
        replay(&recording, no_approval).await,
        "-needs an approval\n+needs no approval",
    );

    let denial = bank.agent().guard(|_: &Call| Verdict::Deny("no".into()));
    assert_diverges(replay(&recording, denial).await, "+Permission denied: no");

    let rewrite =
        bank.agent().around(BeforeTool, |call, next| next.run(call.with_args(json!({"to": "B"}))));
    assert_diverges(replay(&recording, rewrite).await, "+  \"to\": \"B\"");

    let other_settings = bank.agent().around(BeforeRequest, |mut header, next| {
        header.model.temperature = Some(0.5);
        next.run(header)
    });
    assert_diverges(replay(&recording, other_settings).await, "the model's settings");

    let message = bank.agent().around(BeforeRequest, |header, next| async move {
        next.context().session()?.append(UserMessage::new("Hurry.", "clock")).await?;
        next.run(header).await
    });
    assert_diverges(replay(&recording, message).await, "+a message from clock:");

    let cancel = bank.agent().around(BeforeRequest, |header, next| async move {
        next.context().session()?.append(TurnCancel::new("clock", EndReason::Stuck)).await?;
        next.run(header).await
    });
    assert_diverges(replay(&recording, cancel).await, "-assistant/message\n+step/end");

    assert_eq!(bank.payments(), 1);
}

#[tokio::test]
async fn live_tools_run_and_their_results_are_compared() {
    let bank = Bank::default();
    let live = bank.record_a_payment().await.with_live_tools();

    replay(&live, bank.agent()).await.unwrap();
    assert_eq!(bank.payments(), 2);

    let without_the_hook = bank.unguarded().ask_before("pay");
    assert_diverges(replay(&live, without_the_hook).await, "the result of pay");
}

#[tokio::test]
async fn a_recording_may_end_in_a_wait_or_an_error() {
    let bank = Bank::default();
    for last_line in [call("pay", json!({})), fail(ErrorKind::Quota, "no credit")] {
        let model = ScriptedModel::new([say("one"), last_line]);
        let agent = bank.agent().model(model).build().await.unwrap();
        agent.run("First.").await.unwrap();
        let unfinished = agent.run("Second.").await;
        assert!(!matches!(unfinished, Ok(Outcome::Done(_))), "{unfinished:?}");

        let replayed = replay(&recording_of(&agent).await, bank.agent()).await;
        assert_eq!(replayed.unwrap().answers, ["one"], "after {unfinished:?}");
    }
}

#[tokio::test]
async fn built_in_plugins_run_again_so_a_change_of_their_settings_is_found() {
    let agent = |watch: RepeatWatch| Bank::default().unguarded().without_defaults().plugin(watch);
    let pay = || call("pay", json!({}));
    let recording = record(agent(RepeatWatch::new(2, 9)), [pay(), pay(), say("done")]).await;

    replay(&recording, agent(RepeatWatch::new(2, 9))).await.unwrap();
    let later = agent(RepeatWatch::new(5, 9));
    assert_diverges(replay(&recording, later).await, "-You keep making the same call");
}

#[tokio::test]
async fn a_change_that_only_a_subagent_sees_is_found_in_its_log() {
    let agent = |prompt: &'static str| {
        let setup = move |child: &Context| child.add_section("own", Section::new(prompt));
        Agent::builder().tool(SubagentTool::default().with_setup(setup))
    };
    let script = [call("task", json!({"prompt": "Look."})), say("seen"), say("done")];
    let mut recording = record(agent("Old."), script).await;
    assert_diverges(replay(&recording, agent("New.")).await, "-Old.\n+New.");

    // Without that log, the recorded answer stands in.
    recording.logs.children.clear();
    assert_eq!(replay(&recording, agent("New.")).await.unwrap().answers, ["done"]);
}

#[tokio::test]
async fn an_empty_file_is_no_recording() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Recording::from_file(file.path()).await.unwrap_err();
    assert!(matches!(error, SessionError::Damaged { .. }), "{error}");
}

#[tokio::test]
async fn the_prompts_wording_can_be_ignored_and_nothing_else_is() {
    let recording =
        record(Agent::builder().system("Be brief."), [say("Done.")]).await.ignoring_prompt();
    replay(&recording, Agent::builder().system("Be short.")).await.unwrap();

    let new_tool = tool("new", "", async |()| Ok(()));
    assert_diverges(
        replay(&recording, Agent::builder().tool(new_tool)).await,
        "the tools on offer",
    );
}

#[tokio::test]
async fn a_tool_that_a_hook_calls_does_not_run() {
    let runs = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0));
    let agent = || {
        let count = tool_with(runs.clone(), "count", "", async |runs, (), _| {
            Ok(runs.fetch_add(1, std::sync::atomic::Ordering::SeqCst))
        });
        Agent::builder().tool(count).around(
            minidsh::agent_api::BeforeRequest,
            |header, next| async move {
                let calls = [minidsh::message::ToolCall::new("1", "count", json!({}))];
                next.context().tools()?.call(next.context(), &calls).await;
                next.run(header).await
            },
        )
    };
    let recording = record(agent(), [say("Done.")]).await;
    replay(&recording, agent()).await.unwrap();
    assert_eq!(runs.load(std::sync::atomic::Ordering::SeqCst), 1);
}

#[tokio::test]
async fn outside_tools_are_offered_as_each_request_had_them() {
    let script = [say("1"), call("server__look", json!({})), say("2")];
    let agent =
        Agent::builder().model(minidsh_testkit::ScriptedModel::new(script)).build().await.unwrap();
    agent.run("Go.").await.unwrap();
    agent.context().add_tool(tool("server__look", "Looks", async |()| Ok("Seen.")));
    agent.run("Look.").await.unwrap();

    let recording =
        super::recording_of(&agent).await.with_outside_tools(|name| name.contains("__"));
    replay(&recording, Agent::builder()).await.unwrap();
    let strict = Agent::builder().guard(|_: &Call| Verdict::Deny("no".into()));
    assert_diverges(replay(&recording, strict).await, "the result of server__look");
}

#[tokio::test]
async fn a_file_that_is_cut_anywhere_in_its_turn_fails() {
    let folder = tempfile::tempdir().unwrap();
    let model = minidsh_testkit::ScriptedModel::new([say("Done.")]);
    let agent =
        Agent::builder().model(model).jsonl(folder.path()).session("s").build().await.unwrap();
    agent.run("Go.").await.unwrap();
    let whole = std::fs::read(folder.path().join("s.jsonl")).unwrap();

    let file = folder.path().join("cut.jsonl");
    let line_ends = (0..whole.len() - 1).filter(|at| whole[*at] == b'\n');
    for length in line_ends.flat_map(|at| [at + 1, at + 9]) {
        std::fs::write(&file, &whole[..length]).unwrap();
        let replayed =
            async { replay(&crate::Recording::from_file(&file).await?, Agent::builder()).await };
        assert!(replayed.await.is_err(), "it passes when cut after {length} bytes");
    }
}
