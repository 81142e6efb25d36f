use crate::desk::{Desk, assert_has, assert_lacks};
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

const LOG: &str = "home/sessions/s.jsonl";
/// The files that the second turn changes, and what it leaves in them.
const SECOND_TURN: [(&str, &str); 3] = [("a", "two"), ("b", "new"), ("c", "new")];

fn write(path: &str, content: &str) -> String {
    chat_calls("write_file", json!({"path": path, "content": content}))
}

/// The first turn changes `a`. The second changes it again, and has a subagent make `b` and `c`.
fn two_turns() -> Desk {
    let desk = Desk::new([
        write("a", "one"),
        chat_says("done"),
        write("a", "two"),
        chat_calls("task", json!({"prompt": "Write."})),
        write("b", "new"),
        write("c", "new"),
        chat_says("done"),
    ]);
    desk.write("project/a", "zero");
    for prompt in ["first", "second"] {
        desk.ok(&["run", prompt, "--session", "s", "--permissions", "edit"]);
    }
    desk
}

/// What `a`, `b` and `c` hold, with `-` for a missing one.
fn files(desk: &Desk) -> String {
    let read = |name| desk.read(&format!("project/{name}")).unwrap_or("-".into());
    ["a", "b", "c"].map(read).join(" ")
}

#[test]
fn a_rewind_only_appends_restores_files_and_leaves_the_users_changes() {
    let desk = two_turns();
    let log_before = desk.read(LOG).unwrap();
    desk.write("project/c", "mine");

    let printed = desk.ok(&["sessions", "rewind", "s", "--turn", "1"]);
    assert_has(&printed, "left c alone");
    assert_has(&printed, "shell commands");
    assert_eq!(files(&desk), "one - mine");

    desk.ok(&["run", "third", "--continue"]);
    assert_has(&desk.sent(), "first");
    assert_lacks(&desk.sent(), "second");

    for (turn, expected) in [("2", "two new mine"), ("0", "zero - mine")] {
        desk.ok(&["sessions", "rewind", "s", "--turn", turn]);
        assert_eq!(files(&desk), expected, "at turn {turn}");
    }
    assert!(desk.read(LOG).unwrap().starts_with(&log_before), "the log was rewritten");
    assert_eq!(desk.ok(&["replay", "s"]), "done\ndone\ndone\n");
    desk.minidsh(&["sessions", "rewind", "s", "--turn", "9"]).is(1, "no finished turn 9");
}

#[test]
fn a_rewind_that_crashed_at_any_point_is_finished_by_the_next_run() {
    // How many records the rewind had appended, and how many files it had restored.
    for (records, restored) in [(1, 0), (2, 0), (2, 1), (3, 1), (3, 2), (4, 3)] {
        let desk = two_turns();
        let lines = desk.read(LOG).unwrap().lines().count() + records;
        desk.ok(&["sessions", "rewind", "s", "--turn", "1"]);
        let cut_log: String = desk.read(LOG).unwrap().split_inclusive('\n').take(lines).collect();
        desk.write(LOG, cut_log);
        for (name, text) in &SECOND_TURN[restored..] {
            desk.write(&format!("project/{name}"), text);
        }

        desk.ok(&["resume", "s"]);

        assert_eq!(files(&desk), "one - -", "after {records} records and {restored} files");
    }
}

#[test]
fn the_list_has_a_damaged_log_and_subagents_only_when_asked() {
    let desk = two_turns();
    desk.write("home/sessions/broken.jsonl", "not\na log\n");

    let listed = desk.ok(&["sessions", "list"]);
    assert_eq!(listed.lines().count(), 2, "{listed}");
    assert_has(&listed, "first");
    assert_has(&listed, "damaged at line 1");

    assert_has(&desk.ok(&["sessions", "list", "--all", "--json"]), r#""parent":"s""#);
}

#[test]
fn a_session_is_shown_and_exported() {
    let desk = two_turns();
    let shown = desk.ok(&["sessions", "show", "s"]);
    assert_has(&shown, "turn 2\nuser: second");
    assert_has(&shown, " task Write.\n");
    assert_has(&desk.ok(&["sessions", "export", "s", "--html"]), "second");
}

#[test]
fn a_copy_replays_after_the_original_is_deleted() {
    let desk = two_turns();
    desk.write("home/sessions/broken.jsonl", "not\na log\n");

    assert_eq!(desk.ok(&["sessions", "copy", "s", "--to", "../elsewhere"]).lines().count(), 2);
    for id in ["s", "broken"] {
        desk.ok(&["sessions", "delete", id]);
    }

    assert_eq!(desk.ok(&["replay", "s", "--store", "../elsewhere"]), "done\ndone\n");
    desk.ok(&["sessions", "delete", "s", "--store", "../elsewhere"]);
    for folder in ["home/sessions", "home/checkpoints"] {
        assert_eq!(desk.at(folder).read_dir().unwrap().count(), 0, "{folder}");
    }
}

#[test]
fn a_rewind_that_cannot_restore_a_file_fails() {
    let desk = two_turns();
    std::fs::remove_dir_all(desk.at("home/checkpoints")).unwrap();

    let ended = desk.minidsh(&["sessions", "rewind", "s", "--turn", "0"]);

    ended.is(1, "not every file could be restored");
    assert_has(&ended.out, "left a alone: its earlier bytes were not saved");
    assert_eq!(files(&desk), "two - -");
}

#[test]
fn pruning_lists_first_and_spares_what_is_recent() {
    let desk = two_turns();
    desk.script("touch -t 200001010000 ../home/sessions/*").is(0, "");
    desk.ok(&["run", "go", "--session", "recent"]);
    let prune = ["sessions", "prune", "--older-than", "30d"];

    let listed = desk.ok(&[&prune[..], &["--dry-run"]].concat());
    assert_has(&listed, "Pruning 1 session frees about");
    assert!(desk.read(LOG).is_some(), "a dry run deleted the log");

    assert_eq!(desk.ok(&prune), listed);
    assert_eq!(desk.ok(&["sessions", "list", "--all"]).lines().count(), 1);
    assert_eq!(desk.at("home/checkpoints").read_dir().unwrap().count(), 0);
    desk.minidsh(&["sessions", "prune", "--older-than", "30"]).is(2, "unit");
}

#[test]
fn a_recording_is_made_redacted_and_updated_with_none_of_its_own_settings() {
    let desk = Desk::new(["Mail first@example.invalid.", "new"].map(chat_says));
    desk.write("project/AGENTS.md", "Use spaces.");
    desk.minidsh(&["replay", "made.jsonl", "--update"]).is(2, "with --prompt it is recorded");
    desk.minidsh(&["replay", "made.jsonl", "--update", "--prompt", "go"]).is(0, "tools really run");

    desk.write("home/sessions/s.jsonl", desk.read("project/made.jsonl").unwrap());
    desk.minidsh(&["sessions", "redact", "s", "--pattern", "(", "--to", "clean"]).is(2, "pattern");
    // The second pattern leaves the copy with a URL that no request could go to.
    let patterns = ["--pattern", r"\w+@example\.invalid", "--pattern", r"127\.0\.0\.1"];
    let copy = desk.ok(&[&["sessions", "redact", "s", "--to", "clean"], &patterns[..]].concat());
    assert_has(&desk.ok(&["replay", copy.trim()]), "Mail [redacted-");

    desk.write("project/AGENTS.md", "Use tabs.");
    desk.minidsh(&["replay", copy.trim()]).is(1, "+Use tabs.");
    desk.minidsh(&["replay", copy.trim(), "--ignore-prompt"]).is(0, "");
    desk.minidsh(&["replay", copy.trim(), "--update"]).is(0, "+new");
    desk.minidsh(&["replay", copy.trim(), "--update"]).is(0, "is up to date");
}

#[test]
fn a_rewind_covers_a_folder_that_is_called_as_the_store_is() {
    let command = json!({"command": "echo x > home/made"});
    let desk = Desk::new([chat_calls("shell", command), chat_says("Done.")]);
    desk.script("rm -r .git; git init -q; mkdir home").is(0, "");
    desk.ok(&["run", "go", "--session", "s", "--permissions", "all", "--store", "home"]);
    assert!(desk.read("project/home/made").is_some());

    desk.ok(&["sessions", "rewind", "s", "--turn", "0"]);
    assert_eq!(desk.read("project/home/made"), None);
}
