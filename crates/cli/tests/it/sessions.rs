use crate::Desk;
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

fn write(path: &str, content: &str) -> String {
    chat_calls("write_file", json!({"path": path, "content": content}))
}

/// The first turn changes `a`. The second changes it again, and has a subagent make `b` and `c`.
fn two_turns() -> Desk {
    let (task, done) = (chat_calls("task", json!({"prompt": "Write."})), || chat_says("done"));
    let desk = Desk::new([
        write("a", "one"),
        done(),
        write("a", "two"),
        task,
        write("b", "new"),
        write("c", "new"),
        done(),
    ]);
    desk.write("project/a", "zero");
    for prompt in ["first", "second"] {
        desk.ok(&["run", prompt, "--session", "s", "--permissions", "edit"]);
    }
    desk
}

fn files(desk: &Desk) -> String {
    ["a", "b", "c"]
        .map(|name| desk.read(&format!("project/{name}")).unwrap_or("-".into()))
        .join(" ")
}

#[test]
fn a_rewind_only_appends_restores_files_and_leaves_the_users_changes() {
    let desk = two_turns();
    let before = desk.read("home/sessions/s.jsonl").unwrap();
    desk.write("project/c", "mine");
    let said = desk.ok(&["sessions", "rewind", "s", "--turn", "1"]);
    assert!(said.contains("left c alone") && said.contains("shell commands"), "{said}");
    assert_eq!(files(&desk), "one - mine");
    desk.ok(&["run", "third", "--continue"]);
    assert!(desk.sent().contains("first") && !desk.sent().contains("second"));
    for (turn, expected) in [("2", "two new mine"), ("0", "zero - mine")] {
        desk.ok(&["sessions", "rewind", "s", "--turn", turn]);
        assert_eq!(files(&desk), expected);
    }
    assert!(desk.read("home/sessions/s.jsonl").unwrap().starts_with(&before));
    assert_eq!(desk.ok(&["replay", "s"]), "done\ndone\ndone\n");
    desk.minidsh(&["sessions", "rewind", "s", "--turn", "9"]).is(1, "no finished turn 9");
}

#[test]
fn a_rewind_that_crashed_at_any_point_is_finished_by_the_next_run() {
    for (records, files_done) in [(1, 0), (2, 0), (2, 1), (3, 1), (3, 2), (4, 3)] {
        let desk = two_turns();
        let lines = desk.read("home/sessions/s.jsonl").unwrap().lines().count() + records;
        desk.ok(&["sessions", "rewind", "s", "--turn", "1"]);
        desk.write(
            "home/sessions/s.jsonl",
            String::from_iter(
                desk.read("home/sessions/s.jsonl").unwrap().split_inclusive('\n').take(lines),
            ),
        );
        [("a", "two"), ("b", "new"), ("c", "new")][files_done..]
            .iter()
            .for_each(|(name, text)| desk.write(&format!("project/{name}"), text));
        desk.ok(&["resume", "s"]);
        assert_eq!(files(&desk), "one - -");
    }
}

#[test]
fn list_show_export_copy_and_delete() {
    let desk = two_turns();
    desk.write("home/sessions/broken.jsonl", "not\na log\n");
    let listed = desk.ok(&["sessions", "list"]);
    assert!(
        listed.lines().count() == 2
            && listed.contains("first")
            && listed.contains("damaged at line 1"),
        "{listed}"
    );
    assert!(desk.ok(&["sessions", "show", "s"]).contains("turn 2\nuser: second"));
    assert!(desk.ok(&["sessions", "export", "s", "--html"]).contains("second"));
    assert_eq!(desk.ok(&["sessions", "copy", "s", "--to", "../elsewhere"]).lines().count(), 2);
    for id in ["s", "broken"] {
        desk.ok(&["sessions", "delete", id]);
    }
    assert_eq!(
        ["sessions", "checkpoints"].map(|folder| desk
            .at("home")
            .join(folder)
            .read_dir()
            .unwrap()
            .count()),
        [0, 0]
    );
    assert_eq!(desk.ok(&["replay", "s", "--store", "../elsewhere"]), "done\ndone\n");
}
