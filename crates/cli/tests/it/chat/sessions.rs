//! The first run, and going from one session to another.

use super::Terminal;
use crate::desk::{Desk, assert_has, assert_lacks};
use minidsh_test_support::provider::Answer;
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

#[test]
#[ignore = "needs tmux"]
fn a_new_session_the_picker_and_the_last_turns() {
    let answers = [
        chat_calls("shell", json!({"command": "echo printed"})),
        chat_says("About tea."),
        chat_says("Other."),
    ];
    let terminal = Terminal::chat(answers.map(Into::into), "MINIDSH_PERMISSIONS=all");
    terminal.types("the first prompt");
    terminal.rests_at("About tea.");
    terminal.types("/new");
    terminal.types("the second prompt");
    terminal.rests_at("Other.");
    assert_lacks(&terminal.desk.sent(), "first");

    terminal.presses("C-l");
    terminal.types("/sessions");
    terminal.sees("s  the first prompt");
    terminal.presses("Enter");
    terminal.rests_at("About tea.");
    assert_has(&terminal.screen(), "› the first prompt\n\n✓ shell echo printed\n    printed");
}

#[test]
#[ignore = "needs tmux"]
fn a_rewind_says_what_will_change_and_undoes_a_command() {
    let answers = [chat_calls("shell", json!({"command": "echo x > made"})), chat_says("Done.")];
    let desk = Desk::new(answers);
    desk.script("rm -r .git; git init -q").is(0, "");
    let terminal = Terminal::of(desk, 80);
    terminal.starts("", "--permissions all 'make it'");
    terminal.rests_at("Done.");
    terminal.types("/diff");
    terminal.rests_at("+x");

    terminal.types("/rewind");
    terminal.sees("turn 1  make it");
    terminal.presses("Enter");
    terminal.sees("will remove made");
    assert!(terminal.desk.read("project/made").is_some());
    terminal.presses("Enter");
    terminal.rests_at("Back at the end of turn 0");
    assert_eq!(terminal.desk.read("project/made"), None);
}

#[test]
#[ignore = "needs tmux"]
fn each_report_and_a_compaction_say_something() {
    let summary = "The user said go, and the assistant gave a long answer about the word long.";
    let terminal =
        Terminal::chat([chat_says(&"long ".repeat(300)).into(), chat_says(summary).into()], "");
    terminal.types("go");
    terminal.rests_at("long long");
    for (command, words) in [
        ("/help", "ctrl-o"),
        ("/tools", "edit_file"),
        ("/context", "window"),
        ("/mcp", "there are no MCP servers"),
        ("/permissions", "the mode is ask"),
        ("/resume", "nothing is owed"),
        ("/compact be brief", "shortened the conversation from about"),
    ] {
        terminal.presses("C-l");
        terminal.types(command);
        terminal.rests_at(words);
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_first_run_offers_the_servers_models_and_saves_the_choice() {
    let models = json!({"data": [{"id": "large"}, {"id": "small"}]}).to_string();
    let desk = Desk::new([Answer::from(models), chat_says("Hello.").into()]);
    let settings = format!("# mine\nbase-url = '{}'\nsandbox = 'off'\n", desk.provider.url);
    desk.write("home/config.toml", &settings);
    let terminal = Terminal::of(desk, 80);
    terminal.starts("", "'say hello'");
    terminal.sees("openai small");
    terminal.types("sm");
    terminal.sees("without asking");
    terminal.presses("Down Enter");
    terminal.rests_at("Hello.");

    let choice = "provider = \"openai\"\nmodel = \"small\"\npermissions = \"edit\"\n";
    assert_eq!(terminal.desk.read("home/config.toml").unwrap(), settings + choice);
}

#[test]
fn a_single_word_or_no_terminal_opens_no_chat() {
    let desk = Desk::new([chat_says("Hello.")]);
    desk.minidsh(&["sesions"]).is(2, "sessions");
    desk.minidsh(&["fix the bug"]).is(2, "needs a terminal");
    desk.minidsh(&["fix the bug", "run"]).is(2, "unrecognized subcommand");
    assert!(desk.provider.seen().is_empty());
}

#[test]
fn a_prefix_or_continue_stands_for_an_id_but_not_to_create_or_delete() {
    let desk = Desk::new([chat_calls("shell", json!({"command": ">ran"})), chat_says("Hello.")]);
    desk.minidsh(&["run", "go", "--session", "first"]).is(3, "waiting");
    desk.ok(&["approve", "--continue"]);
    assert!(desk.read("project/ran").is_some());
    assert_has(&desk.ok(&["sessions", "verify", "fi"]), "session first is whole");
    assert_eq!(desk.ok(&["replay", "-c"]), "Hello.\n");

    desk.minidsh(&["sessions", "delete", "fi"]).is(1, "no session");
    desk.minidsh(&["sessions", "show"]).is(2, "name a session");
    desk.ok(&["run", "go", "--session", "fir"]);
    assert_has(&desk.ok(&["sessions", "verify", "fir"]), "session fir is whole");
    desk.minidsh(&["resume", "fi"]).is(2, "could be any of these");
}
