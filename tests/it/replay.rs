use crate::{counted, hanging, logged, scripted};
use minidsh::prelude::*;
use minidsh::replay::{Recording, ReplayError};
use minidsh::session::MemoryStore;
use minidsh::session_api::SessionRewind;
use minidsh_testkit::*;
use minidsh_tests::scenario;
use std::time::Duration;

async fn recording(agent: &Agent) -> Recording {
    let store = agent.context().get::<dyn minidsh::session_api::Store>().unwrap();
    Recording::from_store(&*store, agent.session().id()).await.unwrap()
}

async fn difference(recording: &Recording, today: Builder) -> String {
    match recording.replay(&today.into_scope().unwrap()).await {
        Ok(_) => "none".into(),
        Err(ReplayError::Diverged(at)) => format!("step {}, {}\n{}", at.step, at.what, at.diff),
        Err(other) => panic!("{other}"),
    }
}

#[tokio::test]
async fn a_replay_runs_no_tool_and_shows_what_has_changed() {
    let (pay, paid) = counted("pay");
    let bare = || Agent::builder().system("Be kind.\nBe brief.").tool(pay.clone());
    let today = || {
        bare().ask_before("pay").around(AfterTool, |(call, mut out), next| {
            out.text += "!";
            next.run((call, out))
        })
    };
    let agent = today()
        .model(ScriptedModel::new([call("pay", json!({"to": "A"})), say("done")]))
        .build()
        .await
        .unwrap();
    agent.run("go").await.and(agent.approve_all().await).unwrap();
    let recording = recording(&agent).await;
    assert_eq!(recording.replay(&today().into_scope().unwrap()).await.unwrap().answers, ["done"]);
    for (changed, expected) in [
        (
            today().system("Be kind.\nBe long."),
            "step 1, the system prompt\n--- recorded\n+++ today\n@@ -1,2 +1,2 @@\n Be kind.\n-Be brief.\n+Be long.\n",
        ),
        (today().tool(hanging("new")), "the tools on offer"),
        (bare(), "-needs an approval\n+needs no approval"),
        (today().guard(|_: &Call| Verdict::Deny("no".into())), "+Permission denied: no"),
        (
            today().around(BeforeTool, |call, next| next.run(call.with_args(json!({"to": "B"})))),
            "+  \"to\": \"B\"",
        ),
    ] {
        let found = difference(&recording, changed).await;
        assert!(found.contains(expected), "{found}");
    }
    assert_eq!(paid(), 1);

    let live = recording.with_live_tools();
    assert_eq!((&*difference(&live, today()).await, paid()), ("none", 2));
    assert!(difference(&live, bare().ask_before("pay")).await.contains("the result of pay"));
}

/// Parallel calls, approvals, subagents and compaction, with steering, cancels and crashes at random.
#[tokio::test(start_paused = true)]
async fn any_run_replays() {
    let mut kinds = std::collections::BTreeSet::new();
    for seed in 0..150 {
        let (mut rng, store) = (fastrand::Rng::with_seed(seed), MemoryStore::new());
        let open = async || {
            scenario::agent(seed).plugin(store.clone()).session("s").build().await.unwrap()
        };
        let mut agent = open().await;
        for _ in 0..8 {
            let (choice, kind) = (
                rng.usize(..6),
                ["tool/start", "step/start", "assistant/message", "tool/result"][rng.usize(..4)],
            );
            let (reached, waits, approved) =
                (logged(&agent, kind), !agent.waiting().is_empty(), rng.bool());
            let work = async {
                match () {
                    () if waits && approved => agent.approve_all().await,
                    () if waits => agent.deny_all("no").await,
                    () if approved => agent.resume().await,
                    () => agent.run("Go on.").await,
                }
            };
            let disturb = async {
                reached.await;
                match choice {
                    0 => return,
                    1 => agent.cancel().await.unwrap(),
                    2 => agent.steer("Mind you.").await.unwrap(),
                    _ => {}
                }
                std::future::pending().await
            };
            let crashed = tokio::select! { biased; () = disturb => true, done = work => done.map(|_| false).unwrap() };
            if crashed {
                drop(agent);
                tokio::time::sleep(Duration::from_secs(1)).await;
                agent = open().await;
            } else if choice == 3 && agent.session().state().turn().is_none() {
                agent
                    .session()
                    .append(SessionRewind::new(rng.u64(1..=agent.session().state().seq())))
                    .await
                    .unwrap();
            }
        }
        let recording = recording(&agent).await;
        kinds.extend(recording.records().iter().map(|record| record.event.kind().to_owned()));
        for recording in [recording.clone(), recording.with_live_tools()] {
            assert_eq!(
                difference(&recording, scenario::agent(seed)).await,
                "none",
                "seed {seed}:\n{}",
                events(agent.session()).await
            );
        }
    }
    for kind in [
        "approval/decision",
        "custom",
        "model/call",
        "session/rewind",
        "surface/replace",
        "tool/suspend",
        "turn/cancel",
    ] {
        assert!(kinds.contains(kind), "no run had a {kind}");
    }
}

#[tokio::test]
async fn a_change_that_only_a_subagent_sees_is_found_in_its_log() {
    let child = |prompt: &'static str| {
        minidsh::subagent::SubagentTool::default()
            .with_setup(move |ctx| ctx.add_section("own", Section::new(prompt)))
    };
    let agent = scripted([call("task", json!({"prompt": "Look."})), say("seen"), say("done")])
        .tool(child("Old."))
        .build()
        .await
        .unwrap();
    agent.run("go").await.unwrap();
    assert!(
        difference(&recording(&agent).await, Agent::builder().tool(child("New.")))
            .await
            .contains("-Old.\n+New.")
    );
}
