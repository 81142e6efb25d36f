//! The terminal is left as it was found.

use super::Terminal;
use crate::desk::{Desk, assert_has, assert_lacks, until};
use minidsh::agent_api::Agent;
use minidsh::agent_api::front_end::FrontEndContext;
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

const PLAYS_THE_PROGRAM: &str = "MINIDSH_TEST_PANICKING_CHAT";

impl Terminal {
    #[track_caller]
    fn assert_is_as_found(&self) {
        self.types("stty -a | grep -o -- '-*icanon' | tr a-z A-Z");
        self.sees("ICANON");
        assert_lacks(&self.screen(), "-ICANON");
        assert_lacks(&self.screen(), "┃");
        assert_eq!(self.reports("#{cursor_flag} #{wrap_flag}"), "1 1");
        assert_ne!(self.reports("#{pane_title}"), "Waiting for you");
    }
}

#[test]
#[ignore = "needs tmux"]
fn after_a_signal_at_the_prompt_in_a_turn_and_at_a_question() {
    for (signal, mode, place) in
        [("INT", "ask", ""), ("TERM", "all", "shell sleep"), ("HUP", "ask", "press a key")]
    {
        let sleep = chat_calls("shell", json!({"command": "sleep 60"}));
        let terminal = Terminal::chat([sleep.into()], &format!("MINIDSH_PERMISSIONS={mode}"));
        if !place.is_empty() {
            terminal.types("go");
            terminal.sees(place);
        }
        terminal.signal(signal);
        terminal.sees("exit 130");
        terminal.assert_is_as_found();
    }
}

#[test]
#[ignore = "needs tmux"]
fn during_a_suspend_and_the_chat_goes_on_after_it() {
    let terminal = Terminal::chat([chat_says("Hello.").into()], "");
    terminal.writes("a draft");
    terminal.presses("C-z");
    terminal.sees("Stopped");
    terminal.assert_is_as_found();

    terminal.types("fg");
    terminal.sees("┃ a draft");
    terminal.presses("Enter");
    terminal.rests_at("Hello.");

    terminal.signal("STOP");
    until("the shell", || terminal.screen().matches("Stopped").count() == 2);
    terminal.types("clear; fg");
    terminal.sees("start\n\n┃");
    terminal.writes("no line end");
    terminal.presses("C-w");
    terminal.sees("┃ no line\n");
}

/// The test starts itself in the terminal, as a program whose status line panics.
#[test]
#[ignore = "needs tmux"]
fn after_a_panic_whose_message_is_shown() {
    if std::env::var_os(PLAYS_THE_PROGRAM).is_some() {
        return chat_until_a_panic();
    }
    let terminal = Terminal::of(Desk::new([chat_says("")]), 80);
    let tests = std::env::current_exe().unwrap();
    let arguments = "--ignored --nocapture after_a_panic_whose";
    terminal.starts(&format!("{PLAYS_THE_PROGRAM}=1 M={}", tests.display()), arguments);
    terminal.sees("/help");
    terminal.types("go");
    terminal.sees("exit 101");
    assert_has(&terminal.screen(), "the status line broke");
    terminal.assert_is_as_found();
}

#[tokio::main(flavor = "current_thread")]
async fn chat_until_a_panic() {
    let builder = minidsh::Agent::builder().model(minidsh::llm::EchoModel::new());
    builder.context().add_status_item(|agent: &Agent| {
        assert!(agent.session().state().last_turn().is_none(), "the status line broke");
        None
    });
    minidsh_chat::chat(builder.build().await.unwrap()).await.unwrap();
}

#[test]
#[ignore = "needs tmux"]
fn a_chat_whose_terminal_is_closed_ends() {
    let terminal = Terminal::chat([chat_says("Hello.").into()], "");
    terminal.tmux(&["kill-server"]);
    let state = "ps -o stat= -p $(cat ../pid)";
    until("the end", || matches!(terminal.desk.script(state).out.chars().next(), None | Some('Z')));
}
