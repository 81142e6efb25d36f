//! The chat in a real terminal: tmux gives the pseudo-terminal, and reads the screen.

mod answers;
mod input;
mod screens;
mod sessions;
mod terminal;

use crate::desk::{BINARY, Desk, finish, until};
use minidsh_test_support::provider::Answer;
use std::time::Duration;

/// A shell on a tmux server of its own.
struct Terminal {
    desk: Desk,
}

impl Terminal {
    /// A chat in the session `s`, which is ready for a prompt. `variables` stand before the command.
    fn chat(answers: impl IntoIterator<Item = Answer>, variables: &str) -> Terminal {
        let terminal = Terminal::of(Desk::new(answers), 80);
        terminal.starts(variables, "--session s");
        terminal.sees("/help");
        terminal
    }

    fn of(desk: Desk, columns: u16) -> Terminal {
        let terminal = Terminal { desk };
        let columns = columns.to_string();
        let shell = format!("env PS1='$ ' M={BINARY} bash --norc --noprofile --noediting");
        terminal.tmux(&["-u", "new-session", "-d", "-x", &columns, "-y", "60", &shell]);
        terminal.sees("$");
        terminal
    }

    /// Starts the command. The screen is cleared first, and shows its exit status after.
    fn starts(&self, variables: &str, arguments: &str) {
        self.desk.write(
            "start",
            format!("printf '\\033[H\\033[2J'; echo $$ > ../pid; exec $M {arguments}"),
        );
        self.types(&format!("{variables} sh ../start; echo exit $?"));
    }

    fn tmux(&self, args: &[&str]) -> String {
        finish(self.desk.command("tmux").arg("-S").arg(self.desk.at("tmux")).args(args)).out
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"]).trim_end().to_owned()
    }

    fn screen_with_styles(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-e"])
    }

    /// What tmux says of the pane, for a format such as `#{cursor_flag}`.
    fn reports(&self, format: &str) -> String {
        self.tmux(&["display-message", "-p", format]).trim().to_owned()
    }

    #[track_caller]
    fn sees(&self, words: &str) {
        until(words, || self.screen().contains(words));
    }

    /// Waits for `words`, and then for all work to stop.
    #[track_caller]
    fn rests_at(&self, words: &str) {
        until(words, || {
            let screen = self.screen();
            screen.contains(words)
                && !screen.contains("esc cancels")
                && !screen.contains("type to steer")
        });
    }

    /// Waits until an approval takes keys.
    #[track_caller]
    fn is_asked(&self) {
        self.sees("press a key");
    }

    fn presses(&self, keys: &str) {
        for key in keys.split(' ') {
            self.tmux(&["send-keys", key]);
        }
    }

    fn writes(&self, text: &str) {
        self.tmux(&["send-keys", "-l", "--", text]);
    }

    fn types(&self, line: &str) {
        self.writes(line);
        self.presses("Enter");
    }

    fn pastes(&self, text: &str) {
        self.tmux(&["set-buffer", text, ";", "paste-buffer", "-p"]);
    }

    fn signal(&self, name: &str) {
        self.desk.script(&format!("kill -{name} $(cat ../pid)")).is(0, "");
    }

    fn requests(&self) -> usize {
        self.desk.provider.seen().len()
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
