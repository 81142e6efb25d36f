//! Approvals and questions.

use super::{Terminal, slowly};
use crate::desk::{assert_has, assert_lacks, until};
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

#[test]
#[ignore = "needs tmux"]
fn one_key_says_always_and_no_takes_a_reason() {
    let count = chat_calls("shell", json!({"command": "echo x >> count"}));
    let write = chat_calls("write_file", json!({"path": "a", "content": "new\n"}));
    let terminal =
        Terminal::chat([count.clone(), count, write, chat_says("Finished.")].map(Into::into), "");
    terminal.types("go");
    terminal.is_asked();
    assert_has(&terminal.screen(), "Always, for this command");
    assert_eq!(terminal.reports("#{pane_title}"), "Waiting for you");

    terminal.presses("a");
    terminal.sees("+new");
    terminal.is_asked();
    terminal.presses("n");
    terminal.sees("why not?");
    terminal.types("not that file");
    terminal.rests_at("Finished.");

    assert_eq!(terminal.desk.read("project/count").unwrap(), "x\nx\n");
    assert_eq!(terminal.desk.read("project/a"), None);
    assert_has(&terminal.desk.sent(), "not that file");
    assert_ne!(terminal.reports("#{pane_title}"), "Waiting for you");
}

#[test]
#[ignore = "needs tmux"]
fn keys_of_a_message_that_was_begun_earlier_answer_nothing() {
    let touch = chat_calls("shell", json!({"command": ">ran"}));
    let terminal = Terminal::chat([slowly(touch, 200), chat_says("Finished.").into()], "");
    terminal.types("go");
    terminal.writes("and ");
    terminal.sees("Send or clear your message first");
    terminal.types("yay");
    terminal.is_asked();
    terminal.presses("Enter");
    terminal.writes("also ");
    terminal.pastes("y");
    terminal.sees("┃ also y");

    assert_has(&terminal.screen(), "queued: and yay");
    assert_eq!(terminal.desk.read("project/ran"), None);
}

#[test]
#[ignore = "needs tmux"]
fn esc_cancels_and_the_next_key_is_kept() {
    let terminal = Terminal::chat([chat_calls("shell", json!({"command": ">ran"})).into()], "");
    terminal.types("go");
    terminal.is_asked();
    terminal.presses("Escape");
    terminal.rests_at("stopped: interrupted");
    terminal.writes("next");
    terminal.sees("┃ next");
    assert_eq!(terminal.desk.read("project/ran"), None);
}

#[test]
#[ignore = "needs tmux"]
fn a_command_is_edited_in_the_box_and_other_arguments_in_the_editor() {
    let answers = [
        chat_calls("shell", json!({"command": "echo x > wrong"})),
        chat_calls("write_file", json!({"path": "a", "content": "old\nlines\n"})),
        chat_says("Finished."),
    ];
    let terminal = Terminal::chat(answers.map(Into::into), "EDITOR='sed -i s/old/new/'");
    terminal.types("go");
    terminal.is_asked();
    terminal.presses("e");
    terminal.sees("Enter runs this");
    terminal.presses("C-w");
    terminal.types("right");
    terminal.sees("+old");
    terminal.is_asked();
    terminal.presses("e");
    terminal.rests_at("Finished.");

    assert_eq!(terminal.desk.read("project/wrong"), None);
    assert_eq!(terminal.desk.read("project/right").unwrap(), "x\n");
    assert_eq!(terminal.desk.read("project/a").unwrap(), "new\nlines\n");
}

#[test]
#[ignore = "needs tmux"]
fn shift_tab_changes_the_mode() {
    let write = chat_calls("write_file", json!({"path": "a", "content": ""}));
    let terminal = Terminal::chat([write.into(), chat_says("Finished.").into()], "");
    terminal.presses("BTab");
    terminal.sees("· edit");
    terminal.types("go");
    terminal.rests_at("Finished.");
    assert_lacks(&terminal.screen(), "Approve");
}

#[test]
#[ignore = "needs tmux"]
fn a_question_shows_its_choices_and_is_asked_until_the_answer_fits() {
    let question =
        chat_calls("ask_user", json!({"question": "Which?", "choices": ["red", "blue"]}));
    let terminal = Terminal::chat([question.into(), chat_says("Finished.").into()], "");
    terminal.types("go");
    terminal.sees("type your answer");
    assert_has(&terminal.screen(), "2  blue");

    terminal.types("green");
    terminal.sees("does not fit");
    terminal.presses("2");
    terminal.rests_at("Finished.");
    assert_has(&terminal.desk.sent(), "The user answered: blue");
}

#[test]
#[ignore = "needs tmux"]
fn a_question_waits_no_longer_than_the_time_limit() {
    let terminal = Terminal::chat(
        [chat_calls("shell", json!({"command": ">ran"})).into()],
        "MINIDSH_MAX_TIME=2",
    );
    terminal.types("go");
    terminal.sees("the time limit was reached");
    assert_has(&terminal.screen(), "Approve shell?");
}

#[test]
#[ignore = "needs tmux"]
fn an_approval_that_was_left_waiting_is_asked_again() {
    let answers = [chat_calls("shell", json!({"command": ">ran"})), chat_says("Finished.")];
    let terminal = Terminal::chat(answers.map(Into::into), "");
    terminal.types("go");
    terminal.is_asked();
    terminal.presses("C-d");
    terminal.sees("exit 0");

    terminal.starts("", "--continue");
    terminal.is_asked();
    terminal.presses("Down Enter");
    until("the command", || terminal.desk.read("project/ran").is_some());
}

#[test]
#[ignore = "needs tmux"]
fn always_is_saved_from_a_run_too() {
    let answers =
        [chat_calls("shell", json!({"command": "cargo test -q"})), chat_says("Finished.")];
    let terminal = Terminal::of(crate::desk::Desk::new(answers), 80);
    terminal.starts("", "run go");
    terminal.sees("[a]lways for shell(cargo test *)");
    terminal.types("a");
    terminal.sees("exit 0");
    assert_eq!(terminal.desk.ok(&["rules", "list"]), "allow shell(cargo test *)\n");
}
