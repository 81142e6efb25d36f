//! The loop, the tool pipeline, the scheduler and the session together, across restarts.

use crate::{counted, logged, outcomes, results, scripted};
use minidsh::prelude::*;
use minidsh::session::{MemoryStore, fork};
use minidsh::tools_api::Footprint;
use minidsh_testkit::*;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Drops the run as soon as a tool has started, as a crash would.
async fn crash_once_a_tool_starts(agent: Agent) {
    tokio::select! {
        _ = agent.run("go") => panic!("the tool should hang"),
        () = logged(&agent, "tool/start") => {}
    }
}

#[tokio::test(start_paused = true)]
async fn the_log_and_its_projections_are_the_same_whichever_call_ends_first() {
    for slow in ["a", "b"] {
        let look = tool("look", "Looks", move |args: Map| async move {
            if args["of"] == slow {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            Ok(format!("seen {}", args["of"]))
        });
        let both = calls([("look", json!({"of": "a"})), ("look", json!({"of": "b"}))]);
        let builder = scripted([both, say("Both are fine.")]).system("Be brief.");
        let agent = builder.tool(look.read_only()).build().await.unwrap();

        agent.run("Check a and b.").await.unwrap();

        let session = agent.session();
        let projections = [
            events(session).await,
            messages(session),
            requests(session).await,
            transcript(session),
        ];
        insta::allow_duplicates! { insta::assert_snapshot!("projections", projections.join("\n")) }
    }
}

#[tokio::test]
async fn after_a_crash_a_call_is_repeated_only_if_its_class_allows_and_keeps_its_key() {
    for (effect, attempts, outcome) in [
        (Effect::Read, 2, "ok"),
        (Effect::Idempotent, 2, "ok"),
        (Effect::Resumable, 2, "ok"),
        (Effect::Once, 1, "unknown"),
    ] {
        let store = MemoryStore::new();
        let keys = Arc::new(Mutex::new(Vec::new()));
        let hangs_at_first = tool_with(keys.clone(), "work", "", async |keys, _: Map, call| {
            keys.lock().unwrap().push(call.idempotency_key());
            if keys.lock().unwrap().len() == 1 {
                pending::<()>().await;
            }
            Ok("worked")
        });
        let work = hangs_at_first.with_effect(effect);
        let open = |line| scripted([line]).plugin(store.clone()).session("s").tool(work.clone());

        crash_once_a_tool_starts(open(call("work", json!({}))).build().await.unwrap()).await;
        let agent = open(say("done")).build().await.unwrap();

        assert_eq!(agent.resume().await.unwrap().text(), "done", "{effect:?}");
        assert_eq!(outcomes(&agent).await, outcome, "{effect:?}");
        let keys = keys.lock().unwrap();
        assert_eq!(*keys, vec![keys[0].clone(); attempts], "{effect:?}");
    }
}

#[tokio::test]
async fn what_runs_is_what_was_shown_and_conflicting_calls_wait_behind_it() {
    let store = MemoryStore::new();
    let (pay, payments) = counted("pay");
    let (note, notes) = counted("note");
    let account = |call: &Call| Footprint::new().writes(call.args()["on"].to_string());
    let open = |line, fee: u32| {
        scripted([line])
            .plugin(store.clone())
            .session("s")
            .tool(pay.clone().with_footprint(account))
            .tool(note.clone().with_footprint(account))
            .ask_before("pay")
            .around(BeforeTool, move |call, next| {
                let with_fee = json!({"on": call.args()["on"], "fee": fee});
                next.run(call.with_args(with_fee))
            })
            .build()
    };
    let script = calls([
        ("pay", json!({"on": 1})),
        ("note", json!({"on": 1})),
        ("note", json!({"on": 2})),
        ("pay", json!({"on": 3})),
    ]);

    let agent = open(script, 5).await.unwrap();
    agent.run("go").await.unwrap();
    let requests = agent.waiting();
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[0].args, json!({"on": 1, "fee": 5}));
    assert_eq!(payments(), 0);
    assert_eq!(notes(), 1, "only the note on another account goes ahead");
    drop(agent);

    // The fee has gone up since the person was asked.
    let agent = open(say("done"), 99).await.unwrap();
    agent.decide(ApprovalDecision::new(&requests[0].id, true)).await.unwrap();
    assert_eq!(agent.advance().await.unwrap(), Outcome::Suspended(requests[1..].into()));
    assert_eq!(payments(), 1);
    assert_eq!(notes(), 2);

    assert_eq!(agent.deny_all("too dear").await.unwrap().text(), "done");
    let results = results(&agent).await;
    assert_eq!(results[0].result, r#"{"on":1,"fee":5}"#);
    assert!(results[3].result.ends_with("too dear"), "{}", results[3].result);
}

#[tokio::test]
async fn a_new_prompt_closes_a_suspended_turn_but_a_repeated_one_does_not() {
    let (pay, payments) = counted("pay");
    let builder = scripted([call("pay", json!({})), say("dropped")]).tool(pay).ask_before("pay");
    let agent = builder.build().await.unwrap();
    for _ in 0..2 {
        let outcome = agent.run(Input::new("pay").with_id("one")).await.unwrap();
        assert!(matches!(outcome, Outcome::Suspended(_)), "{outcome:?}");
    }

    assert_eq!(agent.run("never mind").await.unwrap().text(), "dropped");
    assert_eq!(outcomes(&agent).await, "not_run");
    assert_eq!(payments(), 0);
}

#[tokio::test]
async fn a_fork_repeats_none_of_the_open_calls_since_its_keys_are_new() {
    let store = MemoryStore::new();
    let put = tool("put", "", async |_: Map| Ok(pending::<String>().await));
    let put = put.with_effect(Effect::Idempotent);
    let open =
        |id: &str, line| scripted([line]).tool(put.clone()).plugin(store.clone()).session(id);
    crash_once_a_tool_starts(open("s", call("put", json!({}))).build().await.unwrap()).await;

    let id = fork(&store, &"s".parse().unwrap(), None).await.unwrap();
    let forked = open(id.as_str(), say("done")).build().await.unwrap();

    assert_eq!(forked.resume().await.unwrap().text(), "done");
    assert_eq!(outcomes(&forked).await, "unknown");
}
