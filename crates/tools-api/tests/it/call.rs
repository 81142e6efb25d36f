use minidsh_session::SessionLog;
use minidsh_tools_api::context::Scope;
use minidsh_tools_api::eventbus::EventBus;
use minidsh_tools_api::session_api::{Custom, Event, Session, SessionContext, SessionSpec};
use minidsh_tools_api::{Call, CancellationToken, ToolProgress};
use serde_json::json;
use std::sync::Arc;
use std::task::{Context, Waker};

async fn new_session(ctx: &Scope) -> Arc<dyn Session> {
    ctx.mount(SessionLog).unwrap();
    ctx.sessions().unwrap().open(ctx, SessionSpec::default()).await.unwrap()
}

#[test]
fn arguments_that_do_not_fit_are_named() {
    #[derive(Debug, serde::Deserialize)]
    struct Order {
        counts: Vec<u8>,
    }
    let call = Call::new(&Scope::new(), "1", "order", json!({"counts": [1, 2]}));
    assert_eq!(call.parse::<Order>().unwrap().counts, [1, 2]);

    let error = call.with_args(json!({"counts": [1, "two"]})).parse::<Order>().unwrap_err();
    assert!(error.to_string().starts_with("invalid arguments: counts[1]: "), "{error}");
}

#[tokio::test]
async fn the_idempotency_key_is_made_of_the_sessions_uid_and_the_calls_id() {
    let ctx = Scope::new();
    let session = new_session(&ctx).await;
    let uid = session.state().start().unwrap().uid.clone();

    let call = Call::new(&ctx, "call_7", "pay", json!({}));
    assert_eq!(call.idempotency_key(), "call_7");
    assert_eq!(call.with_session(session).idempotency_key(), format!("{uid}-call_7"));
}

#[tokio::test]
async fn a_note_goes_to_the_log_if_there_is_one() {
    let ctx = Scope::new();
    let session = new_session(&ctx).await;
    let call = Call::new(&ctx, "1", "upload", json!({}));

    call.note("upload/part", json!(1)).await.unwrap();
    call.with_session(session.clone()).note("upload/part", json!(2)).await.unwrap();

    let records = session.records().await.unwrap();
    let events: Vec<Event> = records.into_iter().skip(1).map(|record| record.event).collect();
    assert_eq!(events, [Custom::new("upload/part", json!(2)).into()]);
}

#[tokio::test]
async fn progress_reaches_observers_with_the_calls_id() {
    let ctx = Scope::new();
    let mut events = ctx.subscribe::<ToolProgress>();
    Call::new(&ctx, "call_7", "build", json!({})).progress("compiling");
    drop(ctx);

    let progress = events.recv().await.unwrap().unwrap();
    assert_eq!(progress.id, "call_7");
    assert_eq!(progress.text, "compiling");
}

#[test]
fn a_call_is_cancelled_by_its_token() {
    let stop = CancellationToken::new();
    let call = Call::new(&Scope::new(), "1", "wait", json!({})).with_stop(stop.clone());
    let mut cancelled = std::pin::pin!(call.cancelled());
    let mut task = Context::from_waker(Waker::noop());

    assert!(cancelled.as_mut().poll(&mut task).is_pending());
    stop.cancel();
    assert!(cancelled.as_mut().poll(&mut task).is_ready());
}
