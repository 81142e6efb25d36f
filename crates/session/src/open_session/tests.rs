use crate::snapshot::check_history;
use crate::test_sessions::{Append, WatchedStore, id, kinds, open, reply, stored, turn};
use crate::{MemoryStore, SessionLog};
use futures_util::future::join_all;
use futures_util::{FutureExt, TryStreamExt};
use minidsh_context::Scope;
use minidsh_eventbus::EventBus;
use minidsh_session_api::message::History;
use minidsh_session_api::{
    Custom, Delivery, EndReason, Event, InputQueued, Prices, Projection, Record, Session,
    SessionConfig, SessionError, SessionRewind, Sessions, State, StepEnd, StepStart, Store,
    ToolCalled, TurnCancel, TurnStart, USER,
};
use minidsh_test_support::logs;
use serde_json::json;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};

fn input(id: &str) -> InputQueued {
    InputQueued::new(id, "Hello", Delivery::NextTurn)
}

fn note(name: &str) -> Custom {
    Custom::new(name, 1)
}

/// The `seq` of each record that it was fed.
#[derive(Default)]
struct Seqs(Vec<u64>);

impl Projection for Seqs {
    fn apply(&mut self, record: &Record) {
        self.0.push(record.seq);
    }
}

async fn projected_seqs(session: &Arc<dyn Session>) -> Vec<u64> {
    session.project(|seqs: &Seqs| seqs.0.clone()).await.unwrap()
}

#[tokio::test]
async fn a_batch_that_breaks_a_rule_or_could_not_be_read_back_leaves_no_trace() {
    let mut deep = json!(1);
    for _ in 0..200 {
        deep = json!([deep]);
    }
    let session = open(&MemoryStore::new()).await;
    for (batch, rule) in [
        (vec![TurnStart::new().into(), StepEnd::new().into()], "no step is open"),
        (vec![TurnStart::new().into(), Custom::new("deep", deep).into()], "nests deeper"),
        (vec![SessionConfig::new().prices(Prices::new(f64::NAN, 1.0)).into()], "not finite"),
    ] {
        let error = session.append_all(batch).await.unwrap_err().to_string();
        assert!(error.contains(rule), "{error}");
        assert_eq!(session.state().seq(), 1, "{rule}");
        assert_eq!(kinds(&session).await, ["session/start"], "{rule}");
    }
}

#[tokio::test]
async fn a_call_must_be_in_one_batch_with_its_reply() {
    let session = open(&MemoryStore::new()).await;
    let call = |seq| Event::from(ToolCalled::new(ToolCalled::id_at(seq), "pay", json!({})));
    let batch = vec![TurnStart::new().into(), StepStart::new().into(), reply(), call(5)];
    session.append_all(batch).await.unwrap();

    let error = session.append(call(6)).await.unwrap_err().to_string();
    assert_eq!(error, "tool/call cannot be record 6: it belongs in one batch with its reply");
}

#[tokio::test]
async fn a_batch_is_one_write_and_is_synced_if_any_of_its_events_needs_that() {
    let store = WatchedStore::default();
    let session = open(&store).await;
    store.take_appends();

    session.append_all(vec![note("a").into(), note("b").into()]).await.unwrap();
    assert_eq!(store.take_appends(), [Append { records: 2, sync: false }]);

    session.append_all(vec![input("a").into(), note("c").into()]).await.unwrap();
    assert_eq!(store.take_appends(), [Append { records: 2, sync: true }]);

    session.append_all(Vec::new()).await.unwrap();
    assert_eq!(store.take_appends(), []);

    session.sync().await.unwrap();
    assert_eq!(store.take_appends(), [Append { records: 0, sync: true }]);
}

#[tokio::test]
async fn a_repeated_input_or_cancel_is_left_out_even_after_a_restart_but_is_synced() {
    let cancel = TurnCancel::new(USER, EndReason::Interrupted).id("stop".to_owned());
    let repeats: Vec<Event> = vec![input("order-1").into(), cancel.into()];
    let store = WatchedStore::default();
    let session = open(&store).await;
    session.append(TurnStart::new()).await.unwrap();
    session.append_all(repeats.clone()).await.unwrap();
    session.append_all(repeats.clone()).await.unwrap();
    assert_eq!(session.state().seq(), 4);
    drop(session);

    let session = open(&store).await;
    store.take_appends();
    session.append_all(repeats).await.unwrap();
    assert_eq!(store.take_appends(), [Append { records: 0, sync: true }]);

    session.append_all(vec![input("order-1").into(), input("order-2").into()]).await.unwrap();
    assert_eq!(session.state().seq(), 5);
}

#[tokio::test]
async fn an_id_that_was_made_from_a_seq_is_not_taken_for_a_senders() {
    let session = open(&MemoryStore::new()).await;
    session.append(input(&InputQueued::id_at(2))).await.unwrap();
    session.append(input("input_2")).await.unwrap();
    assert_eq!(session.state().queue().len(), 2);
}

#[tokio::test]
async fn no_one_learns_of_a_batch_that_the_store_did_not_take() {
    let store = WatchedStore::default();
    let ctx = Scope::new();
    ctx.provide::<dyn Store>(Arc::new(store.clone()));
    let observed = Arc::new(Mutex::new(Vec::new()));
    let sink = observed.clone();
    ctx.on(move |record: &Record, _| sink.lock().unwrap().push(record.seq));
    let session = SessionLog.open(&ctx, id().into()).await.unwrap();
    assert_eq!(projected_seqs(&session).await, [1]);

    store.set_failing(true);
    assert!(session.append(input("a")).await.is_err());
    assert_eq!(session.state().seq(), 1);
    assert_eq!(projected_seqs(&session).await, [1]);
    assert_eq!(*observed.lock().unwrap(), [1]);

    // Its id was not remembered either, so it can be sent again.
    store.set_failing(false);
    session.append(input("a")).await.unwrap();
    assert_eq!(*observed.lock().unwrap(), [1, 2]);
}

#[tokio::test]
async fn a_write_is_finished_even_if_its_caller_is_dropped() {
    let session = open(&WatchedStore::default()).await;
    let polled_once = session.append(TurnStart::new()).now_or_never();
    assert!(polled_once.is_none(), "the write has to wait");

    session.append(StepStart::new()).await.unwrap();
    assert_eq!(kinds(&session).await, ["session/start", "turn/start", "step/start"]);
}

#[tokio::test]
async fn appends_that_race_each_see_the_state_that_the_one_before_left() {
    let session = open(&WatchedStore::default()).await;
    let note_seq = |state: &State| vec![Custom::new("after", state.seq()).into()];
    for appended in join_all((0..5).map(|_| session.append_with(note_seq))).await {
        appended.unwrap();
    }

    let records = session.records().await.unwrap();
    assert_eq!(records.len(), 6);
    for record in &records[1..] {
        assert_eq!(record.event, Custom::new("after", record.seq - 1).into());
    }
}

#[tokio::test]
async fn a_closed_session_lets_go_of_its_log_and_can_still_be_read() {
    let store = MemoryStore::new();
    let session = open(&store).await;
    assert!(matches!(store.open(&id()).await, Err(SessionError::InUse(_))));

    session.close().await;
    let error = session.append(note("late")).await.unwrap_err().to_string();
    assert_eq!(error, "the session store failed to append: the session is closed");
    assert!(store.open(&id()).await.is_ok());
    assert_eq!(kinds(&session).await, ["session/start"]);
}

#[tokio::test]
async fn reading_begins_at_the_seq_that_is_asked_for() {
    let session = open(&MemoryStore::new()).await;
    session.append_all(vec![note("a").into(), note("b").into()]).await.unwrap();
    for (from, expected) in [(0, &[1, 2, 3][..]), (1, &[1, 2, 3]), (3, &[3]), (4, &[])] {
        let seqs: Vec<u64> =
            session.read(from).map_ok(|record| record.seq).try_collect().await.unwrap();
        assert_eq!(seqs, expected, "from {from}");
    }
}

#[tokio::test]
async fn a_rewind_takes_effect_at_once_and_removes_nothing_from_the_store() {
    let store = MemoryStore::new();
    let session = open(&store).await;
    session.append_all(turn("first")).await.unwrap();

    let batch = [vec![SessionRewind::new(1_u64).into()], turn("second")].concat();
    session.append_all(batch).await.unwrap();
    assert_eq!(session.derive_messages().len(), 2);
    assert_eq!(session.derive_messages()[0].content, "second");
    assert_eq!(stored(&store).await.len(), 14);
}

#[tokio::test]
async fn a_projection_is_folded_once_and_then_fed_each_new_record() {
    let session = open(&MemoryStore::new()).await;
    session.append(note("before")).await.unwrap();
    session.follow(Arc::new(Mutex::new(Seqs(vec![0])))).await.unwrap();
    session.append(note("after")).await.unwrap();

    // The 0 shows that this is the same projection, and not a new fold.
    assert_eq!(projected_seqs(&session).await, [0, 1, 2, 3]);
}

#[tokio::test]
async fn a_projection_that_panics_fails_its_reader_and_no_one_else() {
    #[derive(Default)]
    struct Fragile;

    impl Projection for Fragile {
        fn apply(&mut self, record: &Record) {
            assert_eq!(record.seq, 1, "this projection takes only one record");
        }
    }

    let session = open(&MemoryStore::new()).await;
    session.project(|_: &Fragile| ()).await.unwrap();
    assert_eq!(projected_seqs(&session).await, [1]);

    session.append(note("second")).await.unwrap();
    let read = AssertUnwindSafe(session.project(|_: &Fragile| ())).catch_unwind().await;
    assert!(read.is_err(), "the reader gets the panic");
    assert_eq!(projected_seqs(&session).await, [1, 2]);
}

#[tokio::test]
async fn any_accepted_log_has_a_valid_history_that_equals_a_fresh_fold() {
    let mut all_kinds = Vec::new();
    for seed in 0..40 {
        let session = open(&MemoryStore::new()).await;
        // The history after each record, by its `seq`. A new session has had one record.
        let mut histories = vec![History::new(); 2];
        logs::fill(&session, seed, 500, async |state| {
            assert_eq!(check_history(&state.derive_messages()), Ok(()), "seed {seed}");
            histories.resize(state.seq() as usize + 1, state.derive_messages());
        })
        .await;

        let records = session.records().await.unwrap();
        let history_at = |seq: u64| &histories[seq as usize];
        let fresh = State::fold(&records, |state, _| {
            assert_eq!(&state.derive_messages(), history_at(state.seq()), "seed {seed}");
        });
        assert_eq!(fresh.unwrap(), *session.state(), "seed {seed}");
        for record in &records {
            if let Event::SessionRewind(rewind) = &record.event {
                assert_eq!(history_at(record.seq), history_at(rewind.to), "seed {seed}");
            }
        }
        all_kinds.extend(kinds(&session).await);
    }

    for (kind, least) in [("tool/call", 300), ("surface/replace", 30), ("session/rewind", 30)] {
        let count = all_kinds.iter().filter(|logged| *logged == kind).count();
        assert!(count > least, "the logs are too tame: only {count} of {kind}");
    }
}
