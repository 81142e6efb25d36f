use crate::test_sessions::{append_raw, id, open, open_named, reply, stored, turn};
use crate::{MemoryStore, fork, load};
use minidsh_session_api::{
    Custom, Effect, EndReason, Event, SessionError, State, StepStart, Store, ToolCalled,
    ToolOutcome, ToolResult, ToolStart, TurnEnd, TurnStart,
};
use serde_json::json;

async fn two_turns() -> MemoryStore {
    let store = MemoryStore::new();
    open(&store).await.append_all([turn("first"), turn("second")].concat()).await.unwrap();
    store
}

async fn forked_state(store: &MemoryStore, turns: Option<u64>) -> State {
    let fork_id = fork(store, &id(), turns).await.unwrap();
    load(store, &fork_id).await.unwrap()
}

#[tokio::test]
async fn a_fork_keeps_the_turns_that_were_asked_for_and_leaves_the_original_alone() {
    let store = two_turns().await;
    let before = stored(&store).await;
    for (turns, messages) in [(Some(0), 0), (Some(1), 2), (Some(2), 4), (None, 4)] {
        let state = forked_state(&store, turns).await;
        assert_eq!(state.derive_messages().len(), messages, "{turns:?}");
        assert_eq!(state.seq(), 1 + 3 * messages as u64, "{turns:?}");
    }
    assert_eq!(stored(&store).await, before);
}

#[tokio::test]
async fn a_fork_has_a_new_uid_and_names_its_original() {
    let store = two_turns().await;
    let original = load(&store, &id()).await.unwrap();
    let fork_id = fork(&store, &id(), None).await.unwrap();
    let forked = load(&store, &fork_id).await.unwrap();

    let start = forked.start().unwrap();
    assert_eq!(start.id, fork_id.as_str());
    assert_ne!(start.uid, original.start().unwrap().uid);
    assert_eq!(start.forked_from.as_deref(), Some("s"));
}

#[tokio::test]
async fn a_turn_that_was_resumed_is_kept_up_to_its_last_end() {
    let store = MemoryStore::new();
    let batch = vec![
        TurnStart::new().into(),
        TurnEnd::new(EndReason::Error).into(),
        TurnStart::new().resumes(1).into(),
        TurnEnd::new(EndReason::Done).into(),
        TurnStart::new().into(),
    ];
    open(&store).await.append_all(batch).await.unwrap();
    assert_eq!(forked_state(&store, Some(1)).await.seq(), 5);
}

#[tokio::test]
async fn there_must_be_something_to_fork() {
    let forked = fork(&two_turns().await, &id(), Some(3)).await;
    assert!(matches!(forked, Err(SessionError::NoSuchTurn(3))), "{forked:?}");

    let store = MemoryStore::new();
    drop(store.open(&id()).await.unwrap());
    let forked = fork(&store, &id(), None).await;
    assert!(matches!(forked, Err(SessionError::NotFound(_))), "{forked:?}");

    append_raw(&store, &json!({"not": "a record"})).await;
    let forked = fork(&store, &id(), None).await;
    assert!(matches!(forked, Err(SessionError::Damaged { line: 1, .. })), "{forked:?}");
}

#[tokio::test]
async fn a_fork_rescues_what_is_before_damage() {
    for bad in [json!({"not": "a record"}), json!({"seq": 14, "time": 0, "type": "step/end"})] {
        let store = two_turns().await;
        append_raw(&store, &bad).await;
        append_raw(&store, &json!({"seq": 15, "time": 0, "type": "turn/start"})).await;
        assert_eq!(forked_state(&store, None).await.seq(), 13, "{bad}");
    }
}

#[tokio::test]
async fn in_a_fork_from_the_middle_of_a_step_only_a_read_may_run_again() {
    let store = MemoryStore::new();
    let mut batch = vec![TurnStart::new().into(), StepStart::new().into(), reply()];
    for seq in 5..=8 {
        batch.push(ToolCalled::new(ToolCalled::id_at(seq), "work", json!({})).into());
    }
    batch.push(ToolStart::new("call_5", Effect::Read).into());
    batch.push(ToolStart::new("call_6", Effect::Idempotent).into());
    batch.push(ToolResult::new("call_7", ToolOutcome::Denied, "no").into());
    // The original stays open, and may still run `call_8`.
    let original = open(&store).await;
    original.append_all(batch).await.unwrap();

    let state = forked_state(&store, None).await;
    let calls = &state.step().unwrap().calls;
    let outcomes: Vec<_> =
        calls.iter().map(|call| call.result.as_ref().map(|result| result.outcome)).collect();
    let unknown = Some(ToolOutcome::Unknown);
    assert_eq!(outcomes, [None, unknown, Some(ToolOutcome::Denied), unknown]);
    assert!(calls[0].in_doubt, "the fork has a repair");
}

#[tokio::test]
async fn an_unknown_record_is_read_and_copied_whole_but_only_an_ignorable_one_is_passed() {
    for (kind, ignorable) in [("job/start", true), ("job/start", false), ("turn/end", false)] {
        let store = MemoryStore::new();
        drop(open(&store).await);
        let later = json!({
            "seq": 2, "time": 0, "type": kind, "ignorable": ignorable, "reason": "new", "more": [1]
        });
        append_raw(&store, &later).await;

        let fork_id = fork(&store, &id(), None).await.unwrap();
        let session = open_named(&store, fork_id).await;
        let record = &session.records().await.unwrap()[1];
        assert!(matches!(record.event, Event::Unknown(_)), "{record:?}");
        assert_eq!(json!(record), later);

        match session.append(Custom::new("note", 1)).await {
            Ok(()) if ignorable => {}
            Err(SessionError::UnknownEvent(named)) if !ignorable => assert_eq!(named, kind),
            other => panic!("after {later}: {other:?}"),
        }
    }
}
