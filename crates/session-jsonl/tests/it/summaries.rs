//! Listing from the summaries beside the logs.

use minidsh_session::SessionLog;
use minidsh_session_api::context::Scope;
use minidsh_session_api::{
    Delivery, EndReason, Event, InputQueued, SessionContext, SessionId, SessionQuery,
    SessionStatus, Store, TurnEnd, TurnStart,
};
use minidsh_session_jsonl::JsonlStore;
use std::fs;

fn id() -> SessionId {
    "s".parse().unwrap()
}

async fn append(store: &JsonlStore, batch: Vec<Event>) {
    let ctx = Scope::new();
    ctx.mount(store.clone()).unwrap();
    ctx.mount(SessionLog).unwrap();
    let session = ctx.sessions().unwrap().open(&ctx, id().into()).await.unwrap();
    session.append_all(batch).await.unwrap();
    session.close().await;
}

async fn status(store: &JsonlStore) -> SessionStatus {
    store.find(&SessionQuery::new()).await.unwrap().sessions[0].status
}

#[tokio::test]
async fn a_summary_is_used_until_its_log_changes_and_goes_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = JsonlStore::new(folder.path());
    let summary = folder.path().join(".summaries");
    append(&store, vec![TurnStart::new().into(), TurnEnd::new(EndReason::Done).into()]).await;
    assert_eq!(status(&store).await, SessionStatus::Done);

    let forged = fs::read_to_string(&summary).unwrap().replace("done", "failed");
    fs::write(&summary, forged).unwrap();
    let restarted = || JsonlStore::new(folder.path());
    assert_eq!(status(&restarted()).await, SessionStatus::Failed, "the log is not read");
    fs::write(&summary, "[\n").unwrap();
    assert_eq!(status(&restarted()).await, SessionStatus::Done, "a damaged summary is made again");

    append(&store, vec![InputQueued::new("i", "Hello", Delivery::NextTurn).into()]).await;
    assert_eq!(status(&store).await, SessionStatus::Running);

    store.delete(&id()).await.unwrap();
    assert_eq!(fs::read_to_string(&summary).unwrap(), "[\n", "nothing of the session stays");
}

#[tokio::test]
async fn a_list_shows_what_another_process_wrote() {
    let folder = tempfile::tempdir().unwrap();
    let store = JsonlStore::new(folder.path());
    append(&store, vec![TurnStart::new().into()]).await;
    assert_eq!(status(&store).await, SessionStatus::Running);

    append(&JsonlStore::new(folder.path()), vec![TurnEnd::new(EndReason::Done).into()]).await;
    assert_eq!(status(&store).await, SessionStatus::Done);
}

#[tokio::test]
async fn in_a_large_folder_a_list_shows_this_stores_own_writes_at_once() {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..2001 {
        fs::write(folder.path().join(format!("empty-{number}.jsonl")), "").unwrap();
    }
    let store = JsonlStore::new(folder.path());
    let count = async |status| {
        store.find(&SessionQuery::new().with_status(status)).await.unwrap().sessions.len()
    };
    assert_eq!(count(SessionStatus::Running).await, 0);

    append(&store, vec![TurnStart::new().into()]).await;
    assert_eq!(count(SessionStatus::Running).await, 1);
    append(&store, vec![TurnEnd::new(EndReason::Done).into()]).await;
    assert_eq!(count(SessionStatus::Done).await, 1);
    store.delete(&id()).await.unwrap();
    assert_eq!(count(SessionStatus::Done).await, 0);
}

#[tokio::test]
async fn a_damaged_log_is_listed_as_unreadable() {
    let folder = tempfile::tempdir().unwrap();
    let store = JsonlStore::new(folder.path());
    append(&store, vec![TurnStart::new().into()]).await;
    append(&store, vec![TurnEnd::new(EndReason::Done).into()]).await;
    let log = fs::read_to_string(store.path(&id())).unwrap();
    fs::write(store.path(&id()), log.replace("turn/start", "turn/st@rt")).unwrap();

    assert_eq!(status(&store).await, SessionStatus::Unreadable);
}

#[tokio::test]
async fn a_poll_past_the_end_still_finds_what_is_appended() {
    let folder = tempfile::tempdir().unwrap();
    let store = JsonlStore::new(folder.path());
    append(&store, vec![TurnStart::new().into()]).await;
    let count_from =
        |seq| minidsh_session_jsonl::futures_util::StreamExt::count(store.read(&id(), seq));
    assert_eq!([count_from(3).await, count_from(3).await, count_from(2).await], [0, 0, 1]);

    append(&JsonlStore::new(folder.path()), vec![TurnEnd::new(EndReason::Done).into()]).await;
    assert_eq!(count_from(3).await, 1);
}
