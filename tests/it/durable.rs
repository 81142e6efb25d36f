use crate::{counted, hanging, logged, outcomes, results, scripted, stopped};
use futures_util::{StreamExt, stream};
use minidsh::llm_api::{Chunk, ChunkStream, LlmAdapter, ModelResponse, Request, StopReason, Usage};
use minidsh::message::ToolCall;
use minidsh::prelude::*;
use minidsh::session::MemoryStore;
use minidsh::session_api::{Limits, Prices, Wait};
use minidsh::tools_api::Footprint;
use minidsh_testkit::*;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::Instant;

#[tokio::test(start_paused = true)]
async fn the_log_and_its_projections_are_the_same_whichever_call_ends_first() {
    for slow in ["a", "b"] {
        let wait = move |args: Map| async move {
            tokio::time::sleep(Duration::from_secs((args["of"] == slow).into())).await;
            Ok(format!("seen {}", args["of"]))
        };
        let script = [
            calls([("look", json!({"of": "a"})), ("look", json!({"of": "b"}))]),
            say("Both are fine."),
        ];
        let agent = scripted(script)
            .system("Be brief.")
            .tool(tool("look", "Looks", wait).read_only())
            .build()
            .await
            .unwrap();
        agent.run("Check a and b.").await.unwrap();
        let all = [
            events(agent.session()).await,
            messages(agent.session()),
            requests(agent.session()).await,
            transcript(agent.session()),
        ];
        insta::allow_duplicates! { insta::assert_snapshot!("projections", all.join("\n")) }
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
        let (store, keys) = (MemoryStore::new(), Arc::new(Mutex::new(Vec::new())));
        let work = tool_with(keys.clone(), "work", "", async |keys, _: Map, call| {
            keys.lock().unwrap().push(call.idempotency_key());
            let first = keys.lock().unwrap().len() == 1;
            Ok(if first { std::future::pending().await } else { "worked" })
        });
        let open = |line| {
            scripted([line])
                .plugin(store.clone())
                .session("s")
                .tool(work.clone().with_effect(effect))
                .build()
        };
        let agent = open(call("work", json!({}))).await.unwrap();
        tokio::select! { _ = agent.run("go") => panic!("it hangs"), () = logged(&agent, "tool/start") => {} }
        drop(agent);

        let agent = open(say("done")).await.unwrap();
        assert_eq!(
            (agent.resume().await.unwrap().text(), &*outcomes(&agent).await),
            ("done", outcome)
        );
        assert_eq!(agent.resume().await.unwrap(), Outcome::Idle);
        let keys = keys.lock().unwrap();
        assert!(
            keys.len() == attempts && keys.iter().all(|key| *key == keys[0]),
            "{effect:?}: {keys:?}"
        );
    }
}

#[tokio::test]
async fn what_runs_is_what_was_shown_and_conflicting_calls_wait_behind_it() {
    let (store, (pay, paid), (note, noted)) = (MemoryStore::new(), counted("pay"), counted("note"));
    let on = |call: &Call| Footprint::new().writes(call.args()["on"].to_string());
    let open = |line, fee: u32| {
        let builder = scripted([line]).plugin(store.clone()).session("s");
        let builder = builder
            .tool(pay.clone().with_footprint(on))
            .tool(note.clone().with_footprint(on))
            .ask_before("pay");
        builder
            .around(BeforeTool, move |call, next| {
                next.run(call.clone().with_args(json!({"on": call.args()["on"], "fee": fee})))
            })
            .build()
    };
    let script = calls(
        [("pay", 1), ("note", 1), ("note", 2), ("pay", 3)]
            .map(|(name, on)| (name, json!({"on": on}))),
    );
    let Outcome::Suspended(asks) = open(script, 5).await.unwrap().run("go").await.unwrap() else {
        panic!("it waits")
    };
    assert_eq!(
        (asks.len(), &asks[0].args, paid(), noted()),
        (2, &json!({"on": 1, "fee": 5}), 0, 1)
    );

    let agent = open(say("done"), 99).await.unwrap();
    agent.decide(ApprovalDecision::new(&asks[0].id, true)).await.unwrap();
    assert!(matches!(
        agent.decide(ApprovalDecision::new(&asks[0].id, false)).await,
        Err(AgentError::NotWaiting(_))
    ));
    assert_eq!(
        (agent.advance().await.unwrap(), paid(), noted()),
        (Outcome::Suspended(asks[1..].into()), 1, 2)
    );
    assert_eq!(agent.deny_all("too dear").await.unwrap().text(), "done");
    assert_eq!(agent.approve_all().await.unwrap(), Outcome::Idle);
    let results = results(&agent).await;
    assert!(
        results[0].result == r#"{"on":1,"fee":5}"# && results[3].result.ends_with("too dear"),
        "{results:?}"
    );
}

#[tokio::test]
async fn a_deny_beats_an_approval() {
    let (pay, paid) = counted("pay");
    let agent = scripted([call("pay", json!({})), say("done")])
        .tool(pay)
        .ask_before("pay")
        .build()
        .await
        .unwrap();
    agent.run("go").await.unwrap();
    agent.context().add_guard(|_: &Call| Verdict::Deny("frozen".into()));
    agent.approve_all().await.unwrap();
    assert_eq!((&*outcomes(&agent).await, paid()), ("denied", 0));
}

#[tokio::test]
async fn a_new_prompt_closes_a_suspended_turn_but_a_repeated_one_does_not() {
    let (pay, paid) = counted("pay");
    let agent = scripted([call("pay", json!({})), say("dropped")])
        .tool(pay)
        .ask_before("pay")
        .build()
        .await
        .unwrap();
    for _ in 0..2 {
        assert!(matches!(
            agent.run(Input::new("pay").with_id("one")).await.unwrap(),
            Outcome::Suspended(_)
        ));
    }
    assert_eq!(agent.run("never mind").await.unwrap().text(), "dropped");
    assert_eq!((&*outcomes(&agent).await, paid()), ("not_run", 0));
}

#[tokio::test]
async fn a_tool_that_waits_for_something_outside_is_asked_again_on_resume() {
    let (job, runs) = counted("job");
    let agent =
        scripted([call("job", json!({})), say("done")]).tool(job.with_effect(Effect::Resumable));
    let agent = agent.around(ExecuteTool, move |call, next| {
        let (running, runs) = (next.run(call), runs.clone());
        async move {
            Some(running.await)
                .filter(|_| runs() > 1)
                .unwrap_or(ToolOutput::suspended(Wait::External("a build".into())))
        }
    });
    let agent = agent.build().await.unwrap();
    assert_eq!(
        (agent.run("go").await.unwrap(), agent.advance().await.unwrap()),
        (Outcome::Suspended(vec![]), Outcome::Suspended(vec![]))
    );
    assert_eq!(agent.resume().await.unwrap().text(), "done");
}

struct Stalls;

impl LlmAdapter for Stalls {
    fn stream(&self, _: Request) -> ChunkStream {
        stream::iter([Ok(Chunk::Delta(Delta::Text("Well, ".into())))])
            .chain(stream::pending())
            .boxed()
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_keeps_the_partial_text_and_holds_the_queue_until_a_resume() {
    let agent = Agent::builder().adapter("stalls", "m", Stalls).build().await.unwrap();
    let interrupt = async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        agent.follow_up("later").await.unwrap();
        agent.cancel().await.unwrap();
    };
    assert_eq!(tokio::join!(agent.run("go"), interrupt).0.unwrap().text(), "Well, ");
    agent.context().add_adapter(
        "stalls",
        minidsh::llm_api::AsAdapter::new(ScriptedModel::new([say("yes."), say("Later, then.")])),
    );
    agent.resume().await.unwrap();
    insta::assert_snapshot!(transcript(agent.session()), @r"
    user: go
    assistant: Well,
    user: Your last reply was cut off. Go on from where it stopped.
    assistant: yes.
    user: later
    assistant: Later, then.
    ");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_during_tools_takes_under_a_second() {
    let agent = scripted([calls([("hang", json!({})), ("hang", json!({}))])])
        .tool(hanging("hang"))
        .build()
        .await
        .unwrap();
    let (started, began) = (logged(&agent, "tool/start"), Instant::now());
    let (outcome, _) = tokio::join!(agent.run("go"), async {
        started.await;
        agent.cancel().await
    });
    assert_eq!(
        (stopped(outcome.unwrap()), &*outcomes(&agent).await),
        (EndReason::Interrupted, "unknown not_run")
    );
    assert!(began.elapsed() < Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn steering_joins_the_next_step_and_a_follow_up_the_next_turn() {
    let script = [call("note", json!({})).after(Duration::from_secs(2)), say("one"), say("two")];
    let agent = scripted(script).tool(counted("note").0).build().await.unwrap();
    let meanwhile = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        agent.follow_up("afterwards").await.and(agent.steer("quickly").await)
    };
    tokio::try_join!(agent.run("go"), meanwhile).unwrap();
    let expected = "user: go\nassistant calls note {}\ntool: {}\nuser: quickly\nassistant: one\nuser: afterwards\nassistant: two\n";
    assert_eq!(transcript(agent.session()), expected);
}

#[tokio::test(start_paused = true)]
async fn each_limit_stops_the_turn_and_can_be_resumed() {
    let limits: [(fn(&mut Limits), _); 4] = [
        (|limits| limits.steps = 2, EndReason::StepLimit),
        (|limits| limits.tokens = Some(2000), EndReason::TokenLimit),
        (|limits| limits.cost = Some(0.002), EndReason::CostLimit),
        (|limits| limits.time_ms = Some(2500), EndReason::TimeLimit),
    ];
    for (limit, reason) in limits {
        let step = |count| {
            Message::assistant("").with_call(ToolCall::new("c", "work", json!({"count": count})))
        };
        let steps = (0..3).map(|count| {
            ModelResponse::new(step(count), StopReason::ToolUse, Usage::new(1000, 10)).into()
        });
        let work = tool("work", "", async |_: Map| {
            tokio::time::sleep(Duration::from_secs(1)).await;
            Ok(())
        });
        let agent = scripted(steps.chain([say("done")])).tool(work).configure(move |config| {
            config.prices = Some(Prices::new(1.0, 5.0));
            limit(&mut config.limits);
        });
        let agent = agent.build().await.unwrap();
        assert_eq!(stopped(agent.run("go").await.unwrap()), reason);
        assert_eq!(
            (agent.resume().await.unwrap().text(), agent.session().state().spent().usage.total()),
            ("done", 3030)
        );
    }
}

#[tokio::test]
async fn a_call_repeated_to_no_effect_is_pointed_out_and_then_stopped() {
    let (look, runs) = counted("look");
    let agent = scripted(vec![call("look", json!({})); 7].into_iter().chain([say("done")]))
        .tool(look)
        .build()
        .await
        .unwrap();
    assert_eq!((stopped(agent.run("go").await.unwrap()), runs()), (EndReason::Stuck, 6));
    assert_eq!(transcript(agent.session()).matches("same call").count(), 1);
    assert_eq!(agent.resume().await.unwrap().text(), "done");
}

#[tokio::test]
async fn a_dropped_agent_gives_back_all_that_it_held() {
    let (held, shared) = (Arc::new(()), Agent::builder().into_scope().unwrap());
    let holds = tool_with(held.clone(), "holds", "", async |_, _: Map, _| Ok(()));
    let model = ScriptedModel::new([call("holds", json!({})), say("done")]);
    let agent = Agent::builder_in(&shared).model(model).tool(holds).build().await.unwrap();
    agent.run("go").await.unwrap();
    let (session, state) =
        (Arc::downgrade(agent.session()), Arc::downgrade(&agent.session().state()));
    drop(agent);
    assert_eq!((Arc::strong_count(&held), session.strong_count(), state.strong_count()), (1, 0, 0));
}

#[tokio::test]
async fn neither_a_limit_of_nothing_nor_a_wait_for_nothing_makes_the_loop_spin() {
    for wait in [Wait::EarlierCall, Wait::Approvals(Vec::new())] {
        let agent = scripted([call("job", json!({}))])
            .tool(counted("job").0.read_only())
            .configure(|config| config.limits.tokens = Some(0));
        let agent = agent
            .around(ExecuteTool, move |_, _| {
                std::future::ready(ToolOutput::suspended(wait.clone()))
            })
            .build()
            .await
            .unwrap();
        assert_eq!(
            (stopped(agent.run("go").await.unwrap()), &*outcomes(&agent).await),
            (EndReason::TokenLimit, "error")
        );
    }
}

#[tokio::test]
async fn a_closed_agent_lets_go_of_its_log_and_a_fork_repeats_none_of_its_open_calls() {
    let store = MemoryStore::new();
    let open = |id: &str, line| {
        scripted([line])
            .tool(hanging("put").with_effect(Effect::Idempotent))
            .plugin(store.clone())
            .session(id)
            .build()
    };
    let agent = open("s", call("put", json!({}))).await.unwrap();
    let started = logged(&agent, "tool/start");
    let (ended, ()) = tokio::join!(agent.run("go"), async {
        started.await;
        agent.close().await
    });
    assert!(matches!(ended, Err(AgentError::Closed)) && open("s", say("")).await.is_ok());
    let fork = minidsh::session::fork(&store, agent.session().id(), None).await.unwrap();
    let fork = open(fork.as_str(), say("done")).await.unwrap();
    assert_eq!((fork.resume().await.unwrap().text(), &*outcomes(&fork).await), ("done", "unknown"));
}

#[tokio::test]
async fn only_so_many_inputs_may_wait() {
    let agent = scripted([]).build().await.unwrap();
    for _ in 0..10_000 {
        agent.follow_up("more").await.unwrap();
    }
    let refused = agent.follow_up("more").await.unwrap_err().to_string();
    assert!(refused.contains("cannot be record"), "{refused}");
}
