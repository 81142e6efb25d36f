//! Deleting and pruning free what no session needs, and nothing else.

use crate::guards::story;
use crate::{Desk, write_file};
use minidsh_testkit::{call, json, say};
use std::fs;
use std::time::{Duration, UNIX_EPOCH};

/// A session that has changed a file, and so has a checkpoint.
async fn session_with_checkpoint(desk: &Desk, id: &str) {
    desk.write("project/a", "old");
    story(desk, "permissions = 'edit'", id, vec![write_file("a", "new")]).await;
}

#[tokio::test]
async fn checkpoints_go_with_the_last_copy_whichever_that_is() {
    for original_goes_first in [true, false] {
        let desk = Desk::new();
        session_with_checkpoint(&desk, "s").await;
        let id = "s".parse().unwrap();
        let backup = desk.at("backup").display().to_string();
        desk.coding("").copy_session(&id, &backup).await.unwrap();
        let mut stores = [desk.coding(""), desk.coding(&format!("store = '{backup}'"))];
        if !original_goes_first {
            stores.reverse();
        }

        for (coding, are_kept) in stores.iter().zip([true, false]) {
            coding.delete_session(&id).await.unwrap();
            assert_eq!(desk.at("home/checkpoints/s").exists(), are_kept, "{original_goes_first}");
        }
    }
}

#[tokio::test]
async fn an_old_session_is_pruned_with_its_subagents_and_files() {
    let desk = Desk::new();
    let delegate = || vec![call("task", json!({"prompt": "Look."})), say("seen")];
    session_with_checkpoint(&desk, "old").await;
    story(&desk, "", "old", delegate()).await;
    desk.write("home/outputs/old/call_1.txt", &"x".repeat(100_000));
    story(&desk, "", "waiting", vec![write_file("b", "")]).await;
    story(&desk, "", "taken-up", delegate()).await;
    let logs = || fs::read_dir(desk.at("home/sessions")).unwrap().map(|log| log.unwrap().path());
    for log in logs().filter(|log| !log.ends_with("taken-up.jsonl")) {
        fs::File::options().write(true).open(log).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
    let coding = desk.coding("");

    let old = coding.old_sessions(Duration::from_secs(3600)).await.unwrap();

    let found: Vec<_> =
        old.iter().map(|session| (session.id.as_str(), session.is_waiting)).collect();
    assert_eq!(found, [("old", false), ("waiting", true)]);
    assert!(old[0].bytes > 100_000, "{} bytes", old[0].bytes);
    assert_eq!(logs().count(), 5);

    coding.prune(&old[0]).await.unwrap();
    assert_eq!(logs().count(), 3);
    assert!(!desk.at("home/checkpoints/old").exists() && !desk.at("home/outputs/old").exists());
}
