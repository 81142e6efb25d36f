use crate::{counted, outcomes, scripted};
use futures_util::TryStreamExt;
use minidsh::prelude::*;
use minidsh::session::{MemoryStore, copy, fork, load, verify};
use minidsh::session_api::{SessionError, SessionId, Store};
use minidsh::session_jsonl::JsonlStore;
use minidsh_testkit::*;
use std::fs;
use tempfile::{TempDir, tempdir};

/// A store with the session `s`, of two turns, and its bytes.
async fn two_turns() -> (TempDir, JsonlStore, SessionId, Vec<u8>) {
    let (folder, id) = (tempdir().unwrap(), "s".parse().unwrap());
    let store = JsonlStore::new(folder.path().join("logs"));
    let agent = scripted([say("één"), say("two")])
        .plugin(store.clone())
        .session("s")
        .build()
        .await
        .unwrap();
    agent.run("first").await.and(agent.run("second").await).unwrap();
    let bytes = fs::read(store.path(&id)).unwrap();
    (folder, store, id, bytes)
}

#[tokio::test]
async fn both_stores_pass_the_suite() {
    suites::store(MemoryStore::new()).await;
    suites::store(JsonlStore::new(tempdir().unwrap().path())).await;
}

#[tokio::test]
async fn a_log_cut_at_any_byte_keeps_its_whole_batches_and_sets_the_rest_aside() {
    let (_folder, store, id, whole) = two_turns().await;
    for cut in (1..whole.len()).step_by(7).chain([whole.len() - 1]) {
        fs::write(store.path(&id), &whole[..cut]).unwrap();
        let before: Vec<_> =
            minidsh::session::decode(store.read(&id, 1), 1).try_collect().await.unwrap();
        let torn = verify(&store, &id).await.is_err();
        let agent = Agent::builder().plugin(store.clone()).session("s").build().await.unwrap();
        agent.steer("more").await.unwrap();
        let after = agent.session().records().await.unwrap();
        assert!(after.starts_with(&before) && verify(&store, &id).await.is_ok(), "cut at {cut}");
        let repair = after.iter().find_map(|record| {
            if let Event::SessionRepair(repair) = &record.event { Some(repair) } else { None }
        });
        assert_eq!(repair.is_some(), torn, "cut at {cut}");
        if let Some(repair) = repair {
            let aside =
                fs::read(store.path(&id).with_file_name(repair.detail.rsplit(' ').next().unwrap()))
                    .unwrap();
            assert!(whole[..cut].ends_with(&aside) && !aside.is_empty(), "cut at {cut}");
        }
    }
    store.delete(&id).await.unwrap();
    assert_eq!(fs::read_dir(store.path(&id).parent().unwrap()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_flipped_bit_names_its_line_and_changes_nothing_and_a_fork_rescues_what_is_before_it() {
    let (_folder, store, id, whole) = two_turns().await;
    let last_line = whole[..whole.len() - 1].iter().rposition(|byte| *byte == b'\n').unwrap();
    for at in (0..last_line).step_by(5) {
        let mut damaged = whole.clone();
        damaged[at] ^= 4;
        fs::write(store.path(&id), &damaged).unwrap();
        let expected = whole[..at].iter().filter(|byte| **byte == b'\n').count() as u64 + 1;
        match store.open(&id).await {
            Err(SessionError::Damaged { line, .. }) => assert_eq!(line, expected),
            Err(SessionError::NewerFormat { format: 5, .. }) => {}
            other => panic!("byte {at}: {:?}", other.map(drop)),
        }
        assert!(fs::read(store.path(&id)).unwrap() == damaged);
    }
    let rescued = load(&store, &fork(&store, &id, None).await.unwrap()).await.unwrap();
    assert_eq!(rescued.derive_messages()[1].content, "één");
}

#[tokio::test]
async fn a_missing_line_is_damage_and_a_newer_format_is_refused_by_name() {
    let (_folder, store, id, whole) = two_turns().await;
    let text = String::from_utf8(whole).unwrap();
    fs::write(store.path(&id), text.replacen(text.split_inclusive('\n').nth(2).unwrap(), "", 1))
        .unwrap();
    assert!(matches!(load(&store, &id).await, Err(SessionError::Damaged { line: 3, .. })));
    fs::write(store.path(&id), "{\"seq\":1,\"format\":2,\"framing\":\"new\"}\n").unwrap();
    assert!(store.open(&id).await.err().unwrap().to_string().contains("format 2"));
}

#[tokio::test]
async fn a_log_that_an_editor_or_git_has_saved_reads_the_same_and_goes_on() {
    let (_folder, store, id, whole) = two_turns().await;
    let (text, clean) = (String::from_utf8(whole).unwrap(), load(&store, &id).await.unwrap());
    for saved in [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\n\n"),
        text.trim_end().into(),
    ] {
        fs::write(store.path(&id), saved).unwrap();
        assert_eq!(verify(&store, &id).await.unwrap(), clean);
        scripted([say("three")])
            .plugin(store.clone())
            .session("s")
            .build()
            .await
            .unwrap()
            .run("third")
            .await
            .unwrap();
        assert_eq!(verify(&store, &id).await.unwrap().derive_messages().len(), 6);
    }
}

#[tokio::test]
async fn a_once_call_whose_start_may_have_been_torn_off_does_not_run_even_after_another_crash() {
    let (folder, (pay, paid)) = (tempdir().unwrap(), counted("pay"));
    let open = |script: Vec<_>| {
        scripted(script).tool(pay.clone()).jsonl(folder.path()).session("s").build()
    };
    open(vec![call("pay", json!({})), say("done")]).await.unwrap().run("go").await.unwrap();
    let file = folder.path().join("s.jsonl");
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, &text[..text.find("tool/start").unwrap()]).unwrap();
    drop(JsonlStore::new(folder.path()).open(&"s".parse().unwrap()).await.unwrap());
    let agent = open(vec![say("checked")]).await.unwrap();
    agent.resume().await.unwrap();
    assert_eq!((&*outcomes(&agent).await, paid()), ("unknown", 1));
}

#[tokio::test]
async fn a_fork_keeps_its_turns_under_a_new_uid_and_a_copy_keeps_every_byte() {
    let (_folder, store, id, _) = two_turns().await;
    let original = load(&store, &id).await.unwrap();
    for (turns, messages) in [(0, 0), (1, 2), (2, 4)] {
        let forked = load(&store, &fork(&store, &id, Some(turns)).await.unwrap()).await.unwrap();
        assert!(
            forked.derive_messages().len() == messages
                && forked.start().unwrap().uid != original.start().unwrap().uid
        );
    }
    assert!(matches!(fork(&store, &id, Some(3)).await, Err(SessionError::NoSuchTurn(3))));
    let memory = MemoryStore::new();
    assert_eq!(copy(&store, &memory, &id).await.unwrap(), original.seq());
    assert_eq!(
        memory.read(&id, 1).try_collect::<Vec<_>>().await.unwrap(),
        store.read(&id, 1).try_collect::<Vec<_>>().await.unwrap()
    );
    assert!(matches!(copy(&store, &memory, &id).await, Err(SessionError::Exists(_))));
}

#[cfg(unix)]
#[tokio::test]
async fn logs_are_private_and_an_id_is_never_a_path() {
    let (_folder, store, id, _) = two_turns().await;
    let mode = |path: &std::path::Path| {
        std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o777
    };
    assert_eq!((mode(&store.path(&id)), mode(store.path(&id).parent().unwrap())), (0o600, 0o700));
    for bad in ["", "..", "../x", "a/b", "a\\b", "-x", ".x", "a b", "a\0", &"x".repeat(129)] {
        assert!(bad.parse::<SessionId>().is_err(), "{bad:?}");
    }
}
