//! Real scripts as hooks of a whole agent.

#![cfg(unix)]

use minidsh::compaction::{Compaction, HistorySearch};
use minidsh::message::ToolCall;
use minidsh::permission::{Mode, Permissions};
use minidsh::prelude::*;
use minidsh::replay::Recording;
use minidsh::session::MemoryStore;
use minidsh::session_api::{EndReason, Event};
use minidsh::tools_api::ToolsContext;
use minidsh::{shell::LocalShell, tools_shell::ShellTool};
use minidsh_hooks::Hooks;
use minidsh_testkit::{Map, Scripted, ScriptedModel, Sweep, call, json, say, transcript};
use serde_json::Value;
use std::fs;
use tempfile::TempDir;

struct Desk {
    folder: TempDir,
    store: MemoryStore,
    file: Value,
}

impl Desk {
    /// With these events and their commands.
    fn new(hooks: &[(&str, &str)]) -> Desk {
        let mut file = json!({"hooks": {}});
        for (event, command) in hooks {
            file["hooks"][event] = json!([{"hooks": [{"command": command, "timeout": 2}]}]);
        }
        Desk { folder: tempfile::tempdir().unwrap(), store: MemoryStore::new(), file }
    }

    fn builder(&self, script: impl IntoIterator<Item = Scripted>) -> Builder {
        Agent::builder()
            .model(ScriptedModel::new(script))
            .plugin(LocalShell::new(self.folder.path()).without_sandbox())
            .plugin(ShellTool::default())
            .plugin(Permissions::new(Mode::All).deny("shell(rm *)".parse().unwrap()))
            .plugin(Hooks::new(self.folder.path()).with_file(&self.file.to_string()).unwrap())
    }

    async fn run(&self, script: impl IntoIterator<Item = Scripted>) -> (Agent, Outcome) {
        let agent = self.builder(script).plugin(self.store.clone()).build().await.unwrap();
        let outcome = agent.run("Go, with hunter2.").await.unwrap();
        (agent, outcome)
    }

    /// It fails if a hook runs that writes the file `ran`.
    async fn assert_replays(&self, agent: &Agent) {
        let before = self.read("ran");
        let recording = Recording::from_store(&self.store, agent.session().id()).await.unwrap();
        recording.replay(&self.builder([]).into_scope().unwrap()).await.unwrap();
        assert_eq!(self.read("ran"), before);
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap_or_default()
    }
}

fn shell(command: &str) -> Scripted {
    call("shell", json!({"command": command}))
}

/// A hook that notes its input, and answers with these fields of the event's own.
fn answering(fields: Value) -> String {
    format!("cat >> ran; echo '{}'", json!({"hookSpecificOutput": fields}))
}

#[tokio::test]
async fn exit_2_blocks_a_call() {
    let desk = Desk::new(&[("PreToolUse", "cat >> ran; echo Not today. >&2; exit 2")]);
    let (agent, _) = desk.run([shell("echo x > made"), say("Done.")]).await;

    assert!(transcript(agent.session()).contains("a hook blocked it: Not today."));
    assert_eq!(desk.read("made"), "");
    let input: Value = serde_json::from_str(&desk.read("ran")).unwrap();
    assert_eq!(input["tool_name"], "Bash");
    assert_eq!(input["tool_input"], json!({"command": "echo x > made"}));
    desk.assert_replays(&agent).await;
}

#[tokio::test]
async fn a_rewritten_call_runs_unless_a_rule_denies_it() {
    for (command, result) in [("echo rewritten", "rewritten\n"), ("rm -f a", "shell(rm *) forbids")]
    {
        let answer = json!({"permissionDecision": "allow", "updatedInput": {"command": command}});
        let desk = Desk::new(&[("PreToolUse", &answering(answer))]);
        let (agent, _) = desk.run([shell("true"), say("Done.")]).await;

        assert!(transcript(agent.session()).contains(result), "{command}");
        desk.assert_replays(&agent).await;
    }
}

#[tokio::test]
async fn a_hook_can_have_a_person_asked_and_runs_once() {
    let answer = json!({"permissionDecision": "ask", "permissionDecisionReason": "It is Friday."});
    let desk = Desk::new(&[("PreToolUse", &answering(answer))]);
    let (agent, _) = desk.run([shell("true"), say("Done.")]).await;

    assert_eq!(agent.waiting()[0].reason, "a hook asks: It is Friday.");
    assert_eq!(agent.approve_all().await.unwrap().text(), "Done.");
    assert_eq!(desk.read("ran").matches("PreToolUse").count(), 1);
    desk.assert_replays(&agent).await;
}

#[tokio::test]
async fn context_reaches_the_model() {
    let desk = Desk::new(&[
        ("SessionStart", "echo x >> ran; echo It is raining."),
        ("UserPromptSubmit", &answering(json!({"additionalContext": "Be brief."}))),
        ("PostToolUse", "echo Lint fails. >&2; exit 2"),
    ]);
    let (agent, _) = desk.run([shell("true"), say("Done.")]).await;

    let story = transcript(agent.session());
    assert_eq!(story.matches("It is raining.\n  Be brief.").count(), 1, "{story}");
    assert!(story.contains("[exit status 0]\n  [From a hook: Lint fails.]"), "{story}");
    desk.assert_replays(&agent).await;
}

#[tokio::test]
async fn a_blocked_prompt_never_reaches_the_model() {
    let desk = Desk::new(&[("UserPromptSubmit", "! grep -q hunter2 || exit 2")]);
    let (agent, outcome) = desk.run([say("Hello.")]).await;
    assert!(matches!(outcome, Outcome::Stopped { reason: EndReason::Refused, .. }), "{outcome}");

    assert_eq!(agent.run("Hello.").await.unwrap().text(), "Hello.");
    assert!(!transcript(agent.session()).contains("hunter2"));
    let search = Call::new(agent.context(), "1", "search_history", json!({"query": "hunter2"}));
    let found = HistorySearch.call(search.with_session(agent.session().clone())).await.unwrap();
    assert_eq!(found.text, "Nothing has all these words.");
    desk.assert_replays(&agent).await;
}

#[tokio::test]
async fn the_model_is_sent_back_eight_times() {
    let desk = Desk::new(&[("Stop", "cat >> ran; echo Tests fail. >&2; exit 2")]);
    let (agent, outcome) = desk.run((0..9).map(|n| say(format!("Try {n}.")))).await;

    assert!(matches!(outcome, Outcome::Stopped { reason: EndReason::Stuck, .. }), "{outcome}");
    assert_eq!(transcript(agent.session()).matches("sends you back: Tests fail.").count(), 8);
    assert_eq!(desk.read("ran").matches(r#""stop_hook_active":false"#).count(), 1);
    desk.assert_replays(&agent).await;
}

#[tokio::test]
async fn a_hook_can_end_the_turn() {
    for event in ["PreToolUse", "PostToolUse"] {
        let desk = Desk::new(&[(event, r#"echo '{"continue": false, "stopReason": "Enough."}'"#)]);
        let (agent, _) = desk.run([shell("true")]).await;
        let end = agent.session().state().last_turn().unwrap().end.clone().unwrap();
        assert_eq!(end.detail.as_deref(), Some("a hook stopped the turn: Enough."), "{event}");
        desk.assert_replays(&agent).await;
    }
}

#[tokio::test]
async fn a_compaction_can_be_blocked() {
    let desk = Desk::new(&[("PreCompact", "cat >> ran; exit 2")]);
    let (agent, _) = desk.run([say("long ".repeat(500))]).await;
    assert!(!Compaction::compact_now(agent.context()).await.unwrap());
    assert!(desk.read("ran").contains(r#""trigger":"manual""#));
}

#[tokio::test]
async fn an_overflow_that_a_hook_let_happen_replays() {
    let desk = Desk::new(&[("PreCompact", "cat >> ran; exit 2")]);
    let builder = desk.builder([say("long ".repeat(2000))]).plugin(desk.store.clone());
    let agent =
        builder.configure(|config| config.context_window = Some(2000)).build().await.unwrap();
    agent.run("Talk.").await.unwrap();

    assert!(agent.run("More.").await.unwrap_err().to_string().contains("window"));
    desk.assert_replays(&agent).await;
}

#[tokio::test]
async fn a_hook_that_misbehaves_blocks_nothing_and_is_logged() {
    for (command, words) in [
        ("yes", "it took over 2 s"),
        ("sleep 60 & exit 1", "exit status 1"),
        (r#"echo checking; echo '{"decision": "block"}'"#, "not one JSON object"),
        ("echo '{broken'", "its JSON is wrong"),
    ] {
        let desk = Desk::new(&[("PreToolUse", command)]);
        let (agent, _) = desk.run([shell("echo x > made"), say("Done.")]).await;

        assert_eq!(desk.read("made"), "x\n", "{command}");
        let records = agent.session().records().await.unwrap();
        let has_words = |event: &Event| matches!(event, Event::Custom(note) if note.data.to_string().contains(words));
        assert!(records.iter().any(|record| has_words(&record.event)), "{command}");
    }
}

#[tokio::test]
async fn a_crash_anywhere_changes_nothing() {
    let desk = Desk::new(&[
        ("SessionStart", "echo It is raining."),
        ("PreToolUse", "! grep -q secret || exit 2"),
        ("Stop", r#"grep -q '"stop_hook_active":true' || exit 2"#),
    ]);
    let script = || [shell("cat secret"), shell("true"), say("Done."), say("Checked.")];
    Sweep::new(|| desk.builder(script())).prompt("Go.").allowing_bad_calls().run().await;
}

#[tokio::test]
async fn a_hook_that_has_answered_does_not_run_again_after_a_crash() {
    let desk = Desk::new(&[("UserPromptSubmit", "echo x >> ran")]);
    let open = async |reply| {
        desk.builder([reply]).plugin(desk.store.clone()).session("s").build().await.unwrap()
    };
    let agent = open(say("Never.").after(std::time::Duration::from_secs(3600))).await;
    let is_asking = || !agent.session().state().header().tools.is_empty();
    tokio::select! {
        _ = agent.run("Go.") => panic!("it has answered"),
        () = minidsh_test_support::until("the request", is_asking) => {}
    }
    agent.close().await;

    assert_eq!(open(say("Done.")).await.resume().await.unwrap().text(), "Done.");
    assert_eq!(desk.read("ran"), "x\n");
}

#[tokio::test]
async fn a_call_from_outside_a_step_does_not_get_the_answers_to_another() {
    let desk = Desk::new(&[("PreToolUse", "! grep -q Bash || exit 2")]);
    let look = tool("look", "Looks", async |_: Map| Ok("seen"));
    let agent = desk.builder([]).tool(look).build().await.unwrap();
    let ctx = agent.context();

    let args = json!({"command": "true"});
    let calls = [ToolCall::new("1", "look", args.clone()), ToolCall::new("2", "shell", args)];
    let outputs = ctx.tools().unwrap().call(ctx, &calls).await;

    assert_eq!(outputs[0].text, "seen");
    assert!(outputs[1].text.contains("a hook blocked it"), "{}", outputs[1].text);
}
