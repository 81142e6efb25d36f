//! The input box.

use super::{Terminal, slowly};
use crate::desk::{assert_has, assert_lacks, until};
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

#[test]
#[ignore = "needs tmux"]
fn a_message_may_have_many_lines_and_a_folded_paste() {
    let terminal = Terminal::chat([chat_says("Fine.").into()], "");
    terminal.writes("one");
    terminal.presses("C-j");
    terminal.types("二\\");
    terminal.writes("three");
    terminal.presses("M-Enter");
    terminal.pastes(&"line\n".repeat(30));
    terminal.sees("[paste 1: 30 lines]");
    terminal.types("end");
    terminal.rests_at("Fine.");

    assert_eq!(terminal.requests(), 1);
    assert_has(&terminal.desk.sent(), &format!(r"one\n二\nthree\n{}end", r"line\n".repeat(30)));
}

#[test]
#[ignore = "needs tmux"]
fn earlier_messages_are_recalled_searched_and_edited_outside() {
    let terminal = Terminal::chat([chat_says("Fine.").into()], "EDITOR='sed -i s/first/edited/'");
    terminal.types("the first");
    terminal.rests_at("Fine.");
    terminal.types("/exit");
    terminal.sees("exit 0");

    terminal.starts("EDITOR='sed -i s/first/edited/'", "");
    terminal.rests_at("· ask");
    terminal.presses("Up");
    terminal.sees("┃ /exit");
    terminal.presses("C-u C-r");
    terminal.types("fir");
    terminal.sees("┃ the first");
    terminal.presses("C-g");
    terminal.sees("┃ the edited");
}

#[test]
#[ignore = "needs tmux"]
fn commands_and_paths_are_completed_and_a_pdf_is_attached() {
    let terminal = Terminal::chat([chat_says("Fine.").into()], "");
    terminal.desk.write("project/deep/down/report.pdf", "%PDF-1.7");
    terminal.types("/usa");
    terminal.rests_at("0 tokens in");

    terminal.writes("read @repo");
    terminal.sees("› deep/down/report.pdf");
    terminal.presses("Tab Enter");
    terminal.rests_at("Fine.");
    assert_has(&terminal.desk.sent(), "read @deep/down/report.pdf");
    assert_has(&terminal.desk.sent(), "data:application/pdf;base64,");
}

#[test]
#[ignore = "needs tmux"]
fn a_shell_line_runs_and_goes_with_the_next_message_unless_it_is_private() {
    let terminal = Terminal::chat([chat_says("Fine.").into()], "");
    terminal.types("!echo sha$()red");
    terminal.types("!!seq 101 130");
    terminal.rests_at("18 earlier lines");
    terminal.presses("C-o");
    terminal.sees("\n101\n");
    terminal.types("see?");
    terminal.rests_at("Fine.");

    assert_has(&terminal.desk.sent(), "shared");
    assert_lacks(&terminal.desk.sent(), "129");
}

#[test]
#[ignore = "needs tmux"]
fn during_a_turn_a_line_steers_and_a_command_runs_or_waits() {
    let wait = chat_calls("shell", json!({"command": "until [ -e go ]; do sleep 0.05; done"}));
    let terminal =
        Terminal::chat([wait.into(), chat_says("Fine.").into()], "MINIDSH_PERMISSIONS=all");
    terminal.types("go");
    terminal.sees("shell until");
    for line in ["be quick", "/model other", "/jobs", "/nope"] {
        terminal.types(line);
    }
    terminal.sees("no job has been started");
    assert_has(&terminal.screen(), "queued: be quick\n  queued: /model other");
    terminal.sees("/nope is not a command");
    terminal.sees("┃ /nope");

    terminal.desk.write("project/go", "");
    terminal.rests_at("the model is openai other");
    assert_has(&terminal.screen(), "› be quick");
    assert_has(&terminal.desk.sent(), "be quick");
    assert_lacks(&terminal.desk.sent(), "/model");
    terminal.desk.assert_every_request_asked_for("m");
}

#[test]
#[ignore = "needs tmux"]
fn ctrl_c_cancels_only_the_turn_and_keeps_what_was_said() {
    let answers = [slowly(chat_says(&"On and on. ".repeat(200)), 100), chat_says("Here.").into()];
    let terminal = Terminal::chat(answers, "");
    terminal.types("go");
    terminal.sees("On and on");
    terminal.presses("C-c");
    terminal.rests_at("stopped: interrupted");
    terminal.types("still there?");
    terminal.rests_at("Here.");
    assert_has(&terminal.desk.sent(), "On and on");

    terminal.presses("C-c C-c");
    until("the exit", || terminal.screen().contains("exit 0"));
}

#[test]
#[ignore = "needs tmux"]
fn esc_gives_steering_back_and_runs_nothing_that_was_queued() {
    let sleep = chat_calls("shell", json!({"command": "sleep 60"}));
    let terminal = Terminal::chat([sleep.into()], "MINIDSH_PERMISSIONS=all");
    terminal.types("go");
    terminal.sees("shell sleep");
    terminal.types("be quick");
    terminal.types("!touch ran");
    terminal.sees("queued: !touch");
    terminal.presses("BTab");
    terminal.sees("all → ask");
    terminal.presses("Escape");

    terminal.rests_at("┃ be quick\n  m · ask");
    assert_has(&terminal.screen(), "not run: !touch ran");
    assert_lacks(&terminal.screen(), "queued");
    assert_eq!(terminal.desk.read("project/ran"), None);
}
