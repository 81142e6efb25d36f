use minidsh::agent_loop::{Action, next};
use minidsh::message::History;
use minidsh::prelude::*;
use minidsh::session_api::*;
use minidsh_test_support::logs;
use minidsh_testkit::{check_history, json};

#[tokio::test]
async fn any_accepted_log_projects_to_a_valid_history_that_equals_a_fresh_fold() {
    let (mut calls, mut edits, mut rewinds) = (0, 0, 0);
    for seed in 0..40 {
        let agent = Agent::builder().build().await.unwrap();
        let (session, mut snapshots) = (agent.session(), vec![History::new(); 2]);
        logs::fill(session, seed, 500, async |state| {
            check_history(&state.derive_messages())
                .unwrap_or_else(|why| panic!("seed {seed}: {why}"));
            snapshots.resize(state.seq() as usize + 1, state.derive_messages());
            // Whatever the log, the loop's next batch is one that the grammar takes.
            if let Action::Record(batch) = next(state) {
                let mut after = state.clone();
                batch.into_iter().for_each(|event| {
                    after.apply(&Record::new(after.seq() + 1, 0, event)).unwrap()
                });
            }
        })
        .await;
        let records = session.records().await.unwrap();
        let fresh = State::fold(&records, |state, _| {
            assert_eq!(state.derive_messages(), snapshots[state.seq() as usize], "seed {seed}")
        });
        assert_eq!(fresh.unwrap(), *session.state(), "seed {seed}");
        for record in records {
            match record.event {
                Event::SessionRewind(rewind) => {
                    assert_eq!(
                        snapshots[record.seq as usize], snapshots[rewind.to as usize],
                        "seed {seed}"
                    );
                    rewinds += 1;
                }
                Event::ToolCalled(_) => calls += 1,
                Event::SurfaceReplace(_) => edits += 1,
                _ => {}
            }
        }
    }
    assert!(
        calls > 300 && edits > 30 && rewinds > 30,
        "the logs are too tame: {calls} {edits} {rewinds}"
    );
}

#[tokio::test]
async fn a_batch_that_breaks_a_rule_or_could_not_be_read_back_leaves_no_trace() {
    let agent = Agent::builder().build().await.unwrap();
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    for (batch, rule) in [
        (vec![TurnStart::new().into(), StepEnd::new().into()], "no step is open"),
        (vec![TurnStart::new().into(), Custom::new("deep", deep).into()], "nests deeper"),
        (vec![SessionConfig::new().prices(Prices::new(f64::NAN, 1.0)).into()], "not finite"),
    ] {
        let error = agent.session().append_all(batch).await.unwrap_err().to_string();
        assert!(error.contains(rule), "{error}");
        assert_eq!(
            (agent.session().state().seq(), agent.session().records().await.unwrap().len()),
            (1, 1)
        );
    }
}

#[tokio::test]
async fn an_unknown_record_is_read_and_copied_whole_but_only_an_ignorable_one_is_passed() {
    for (kind, ignorable) in [("job/start", true), ("job/start", false), ("turn/end", false)] {
        let (store, id) = (minidsh::session::MemoryStore::new(), "s".parse().unwrap());
        let open = |id: &str| Agent::builder().plugin(store.clone()).session(id).build();
        drop(open("s").await.unwrap());
        let future = json!({"seq": 2, "time": 0, "type": kind, "ignorable": ignorable, "reason": "new", "more": [1]});
        store.open(&id).await.unwrap().append(2, &[future.to_string().into()], true).await.unwrap();

        let fork = minidsh::session::fork(&store, &id, None).await.unwrap();
        let agent = open(fork.as_str()).await.unwrap();
        assert_eq!(json!(agent.session().records().await.unwrap()[1]), future);
        match agent.steer("go").await {
            Err(AgentError::Session(SessionError::UnknownEvent(named))) => {
                assert!(!ignorable && named == kind)
            }
            other => assert!(ignorable && other.is_ok()),
        }
    }
}
