//! The chat in a real terminal: tmux gives the pseudo-terminal, and reads the screen.

use crate::desk::{BINARY, Desk, assert_has, assert_lacks, finish, until};
use minidsh_test_support::provider::Answer;
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;
use std::time::Duration;

/// A chat in the session `s`, on a tmux server of its own.
struct Terminal {
    desk: Desk,
}

impl Terminal {
    fn open(answers: impl IntoIterator<Item = Answer>, variables: &str) -> Terminal {
        let terminal = Terminal { desk: Desk::new(answers) };
        // The shell stays, so that the last screen can be read.
        let script = format!(
            "{variables} sh -c 'echo $$ > ../pid; exec {BINARY} --session s'; \
             echo exit $?; stty -a; sleep 60"
        );
        terminal.tmux(&["-u", "new-session", "-d", "-x", "60", "-y", "80", &script]);
        terminal.sees("/help");
        terminal
    }

    fn tmux(&self, args: &[&str]) -> String {
        finish(self.desk.command("tmux").arg("-S").arg(self.desk.at("tmux")).args(args)).out
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J"])
    }

    fn screen_with_styles(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-e"])
    }

    fn sees(&self, words: &str) {
        until(words, || self.screen().contains(words));
    }

    fn waits_at(&self, prompt: &str) {
        until(prompt, || {
            let screen = self.screen();
            let last_line = screen.trim_end().lines().last().unwrap_or_default();
            last_line.starts_with(prompt) && last_line.ends_with(['>', '?'])
        });
    }

    fn types(&self, line: &str) {
        self.tmux(&["send-keys", "-l", line]);
        self.tmux(&["send-keys", "Enter"]);
    }

    fn signal(&self, name: &str) {
        self.desk.script(&format!("kill -{name} $(cat ../pid)")).is(0, "");
    }

    fn asks(&self, line: &str) {
        self.waits_at(">");
        self.types(line);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.screen());
        }
        self.tmux(&["kill-server"]);
    }
}

fn slowly(stream: String, pause_ms: u64) -> Answer {
    Answer {
        pause: Duration::from_millis(pause_ms),
        pieces: stream.split_inclusive("\n\n").map(Vec::from).collect(),
        ..Answer::default()
    }
}

#[test]
#[ignore = "needs tmux"]
fn an_answer_a_paste_and_the_commands() {
    let answer =
        format!("# Title\n- **bold** and `code`\n{}\n\x1b]0;owned\x07\x1b[2J", "你好 ".repeat(20));
    let terminal = Terminal::open([chat_says(&answer).into(), chat_says("Short.").into()], "");
    terminal.waits_at(">");
    terminal.tmux(&["set-buffer", "one\n二", ";", "paste-buffer", "-p", ";", "send-keys", "Enter"]);
    terminal.sees("tokens in");
    assert_eq!(terminal.desk.provider.seen().len(), 1, "a paste is one prompt");
    assert_has(&terminal.desk.sent(), r"one\n二");

    let screen = terminal.screen();
    assert_has(&screen, "• bold and code");
    assert_eq!(screen.matches("你好").count(), 20, "{screen}");
    assert_has(&screen, r"\u{1b}]0;owned");
    assert_has(&terminal.screen_with_styles(), "\x1b[1mbold");

    for (command, words) in [
        ("/help", "/usage                  tokens, cache hits and the window"),
        ("/tools", "edit_file"),
        ("/resume", "nothing is owed"),
        ("/model other", "the model is openai other"),
        ("/compact", "shortened the conversation"),
        ("/rewind", "1  one 二"),
        ("/rewind 0", "Back at the end of turn 0"),
        ("/fork 1", "turn 1 ended with"),
        ("/nope", "not a command"),
        ("/exit", "exit 0"),
    ] {
        terminal.asks(command);
        terminal.sees(words);
    }
    assert_eq!(terminal.desk.provider.seen()[1].body["model"], "other");
}

#[test]
#[ignore = "needs tmux"]
fn approvals_show_what_runs_and_are_not_answered_by_earlier_keys() {
    let count = chat_calls("shell", json!({"command": "echo x >> count"}));
    let write = chat_calls("write_file", json!({"path": "a", "content": "new\n"}));
    let answers =
        [slowly(count.clone(), 100), count.into(), write.into(), chat_says("Finished.").into()];
    let terminal = Terminal::open(answers, "NO_COLOR=1");
    terminal.asks("go");
    until("the request", || !terminal.desk.provider.seen().is_empty());
    terminal.types("y");
    terminal.waits_at("[y]es");
    assert_has(&terminal.screen(), "    echo x >> count");
    assert_has(&terminal.screen(), "[a]lways for this command?");
    assert_eq!(terminal.desk.read("project/count"), None);

    terminal.types("a");
    terminal.sees("+new");
    terminal.waits_at("[y]es");
    assert_has(&terminal.screen(), "Approve write_file a?");
    terminal.types("n not that file");
    terminal.sees("Finished.");

    assert_eq!(terminal.desk.read("project/count").unwrap(), "x\nx\n");
    assert_eq!(terminal.desk.read("project/a"), None);
    assert_has(&terminal.desk.sent(), "not that file");
    assert_lacks(&terminal.screen_with_styles(), "\x1b");
}

#[test]
#[ignore = "needs tmux"]
fn typing_steers_and_ctrl_c_cancels_only_the_turn() {
    let answers = [
        slowly(chat_says("Thinking it over."), 300),
        slowly(chat_says(&"On and on. ".repeat(200)), 100),
        chat_says("Here.").into(),
    ];
    let terminal = Terminal::open(answers, "");
    terminal.asks("go");
    terminal.sees("Think");
    terminal.types("be quick");
    terminal.sees("On and on");
    assert_has(&terminal.desk.sent(), "be quick");

    terminal.tmux(&["send-keys", "C-c"]);
    terminal.sees("stopped: interrupted");
    terminal.asks("still there?");
    terminal.sees("Here.");
    assert_has(&terminal.desk.sent(), "On and on");

    terminal.waits_at(">");
    terminal.tmux(&["send-keys", "C-d"]);
    terminal.sees("exit 0");
}

#[test]
#[ignore = "needs tmux"]
fn a_signal_ends_the_chat_at_its_prompt_and_at_a_question() {
    for signal in ["INT", "TERM"] {
        for place in [">", "[y]es"] {
            let terminal =
                Terminal::open([chat_calls("shell", json!({"command": ">ran"})).into()], "");
            if place != ">" {
                terminal.asks("go");
            }
            terminal.waits_at(place);

            terminal.signal(signal);

            terminal.sees("exit 130");
            terminal.sees("icanon");
            assert_lacks(&terminal.screen(), "-icanon");
            assert_eq!(terminal.desk.read("project/ran"), None);
        }
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_question_waits_no_longer_than_the_time_limit() {
    let answers = [chat_calls("shell", json!({"command": ">ran"})).into()];
    let terminal = Terminal::open(answers, "MINIDSH_MAX_TIME=2");
    terminal.asks("go");

    terminal.sees("the time limit was reached");

    assert_has(&terminal.screen(), "[y]es");
    terminal.asks("/exit");
    terminal.sees("exit 0");
}

#[test]
#[ignore = "needs tmux"]
fn a_question_is_asked_until_the_answer_fits() {
    let question =
        chat_calls("ask_user", json!({"question": "Which?", "choices": ["red", "blue"]}));
    let terminal = Terminal::open([question.into(), chat_says("Finished.").into()], "NO_COLOR=1");
    terminal.asks("go");
    terminal.waits_at("Your answer?");
    assert_has(&terminal.screen(), "2. blue");

    terminal.types("green");
    terminal.sees("does not fit");
    terminal.waits_at("Your answer?");
    terminal.types("2");
    terminal.sees("Finished.");
    assert_has(&terminal.desk.sent(), "The user answered: blue");
}
