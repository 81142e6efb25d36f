//! A file whose last write was cut short.

use crate::fixture::Fixture;
use minidsh_session::verify;
use minidsh_session_api::llm_api::{StopReason, Usage};
use minidsh_session_api::serde_json::json;
use minidsh_session_api::{
    AssistantMessage, Custom, Effect, Event, Record, SessionError, StepStart, Store, ToolCalled,
    ToolStart, TurnStart,
};
use std::fs;

/// The file that the log's `session/repair` names, if it has one.
fn file_set_aside(records: &[Record]) -> Option<&str> {
    records.iter().find_map(|record| match &record.event {
        Event::SessionRepair(repair) => repair.detail.rsplit(' ').next(),
        _ => None,
    })
}

#[tokio::test]
async fn a_log_cut_at_any_byte_keeps_its_whole_batches_and_sets_the_rest_aside() {
    let log = Fixture::two_turns().await;
    let whole = log.bytes();
    for cut in (1..whole.len()).step_by(7).chain([whole.len() - 1]) {
        log.overwrite(&whole[..cut]);
        let before = log.records().await;
        // The start is a batch of one record, and the others have three.
        assert!(before.is_empty() || before.len() % 3 == 1, "cut at {cut}: part of a batch");
        let was_torn = verify(&log.store, &log.id).await.is_err();

        log.open_session().await.append(Custom::new("note", 1)).await.unwrap();
        let after = log.records().await;
        assert!(after.starts_with(&before), "cut at {cut}: records were lost");
        assert!(verify(&log.store, &log.id).await.is_ok(), "cut at {cut}: it is not mended");

        assert_eq!(file_set_aside(&after).is_some(), was_torn, "cut at {cut}");
        if let Some(name) = file_set_aside(&after) {
            let tail = fs::read(log.folder().join(name)).unwrap();
            assert!(!tail.is_empty(), "cut at {cut}: nothing was set aside");
            assert!(whole[..cut].ends_with(&tail), "cut at {cut}: other bytes were set aside");
        }
    }

    log.store.delete(&log.id).await.unwrap();
    assert_eq!(log.file_names(), [""; 0], "the tails go with their log");
}

#[tokio::test]
async fn a_batch_is_torn_from_its_first_line_if_its_last_is_missing_or_bad() {
    let log = Fixture::two_turns().await;
    let text = log.text();
    let without_last_line: String = text.split_inclusive('\n').take(12).collect();
    for last_line in ["", "{\"seq\":13", "garbage\n", "garbage\n\n"] {
        log.overwrite(format!("{without_last_line}{last_line}"));
        match verify(&log.store, &log.id).await {
            Err(SessionError::TornTail { line: 11, .. }) => {}
            other => panic!("{last_line:?}: {other:?}"),
        }
    }
}

#[tokio::test]
async fn a_tail_is_found_again_until_an_append_takes_its_place_and_then_nothing_is_left_of_it() {
    let log = Fixture::two_turns().await;
    let whole = log.text();
    let torn = format!("{whole}{}", "x".repeat(1000));
    log.overwrite(&torn);

    let found = log.store.open(&log.id).await.unwrap().torn_tail().unwrap();
    let expected =
        "an unfinished write of 1000 bytes from line 14 was set aside as s.jsonl~torn-14-";
    assert!(found.starts_with(expected), "{found}");
    assert_eq!(log.text(), torn);

    let mut writer = log.store.open(&log.id).await.unwrap();
    writer.append(14, &[], true).await.unwrap();
    assert_eq!(writer.torn_tail(), Some(found));
    assert_eq!(log.file_names().len(), 2, "the same tail is set aside once");

    writer.append(14, &[br#"{"a":1}"#.to_vec()], true).await.unwrap();
    assert_eq!(writer.torn_tail(), None);
    let added = log.text().split_off(whole.len());
    assert!(added.starts_with(r#"{"a":1,"#), "{added:?}");
    assert!(added.ends_with("}\n"), "{added:?}");
}

#[tokio::test]
async fn a_once_call_whose_start_may_have_been_torn_off_cannot_start_even_after_another_crash() {
    let log = Fixture::empty();
    let start = ToolStart::new("call_5", Effect::Once);
    let session = log.open_session().await;
    let batch = vec![
        TurnStart::new().into(),
        StepStart::new().into(),
        AssistantMessage::new("", StopReason::ToolUse, Usage::new(9, 5)).into(),
        ToolCalled::new("call_5", "pay", json!({})).into(),
    ];
    session.append_all(batch).await.unwrap();
    session.append(start.clone()).await.unwrap();
    drop(session);

    let text = log.text();
    log.overwrite(&text[..text.find("tool/start").unwrap()]);
    // The next process dies after it has opened the file, and before it has logged the repair.
    drop(log.store.open(&log.id).await.unwrap());

    let error = log.open_session().await.append(start).await.unwrap_err().to_string();
    assert!(error.ends_with("a `once` call never starts twice"), "{error}");
}
