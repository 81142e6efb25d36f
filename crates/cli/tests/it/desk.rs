//! What each test runs the command in.

use minidsh_test_support::provider::{Answer, Provider};
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_minidsh");

/// A folder with a `home` and a `project`, and the provider that the home's settings name.
pub(crate) struct Desk {
    root: tempfile::TempDir,
    pub(crate) provider: Provider,
}

impl Desk {
    /// The provider gives these answers in order, and then the last one for ever.
    pub(crate) fn new(answers: impl IntoIterator<Item = impl Into<Answer>>) -> Desk {
        Desk::with(Provider::answering(answers))
    }

    pub(crate) fn with(provider: Provider) -> Desk {
        let settings = format!("model = 'm'\nbase-url = '{}'\nsandbox = 'off'\n", provider.url);
        let desk = Desk { root: tempfile::tempdir().unwrap(), provider };
        desk.write("project/.git/HEAD", "");
        desk.write("home/config.toml", settings);
        desk
    }

    pub(crate) fn at(&self, path: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(path)
    }

    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), bytes).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.at(path)).ok()
    }

    /// `program`, in the project, with no input and none of the test's own variables.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("LANG", "C.UTF-8")
            .env("MINIDSH_HOME", self.at("home"))
            .current_dir(self.at("project"))
            .stdin(Stdio::null());
        command
    }

    pub(crate) fn minidsh(&self, args: &[&str]) -> Ended {
        finish(self.command(BINARY).args(args))
    }

    /// Runs a shell script, in which `$0` is the command.
    pub(crate) fn script(&self, script: &str) -> Ended {
        finish(self.command("bash").args(["-c", script, BINARY]))
    }

    /// The command's standard output, once it has exited with 0.
    #[track_caller]
    pub(crate) fn ok(&self, args: &[&str]) -> String {
        let ended = self.minidsh(args);
        assert_eq!(ended.code, 0, "{args:?}: {}", ended.err);
        ended.out
    }

    /// The last request's messages, as JSON.
    pub(crate) fn sent(&self) -> String {
        self.provider.seen().last().unwrap().body["messages"].to_string()
    }

    #[track_caller]
    pub(crate) fn assert_every_request_asked_for(&self, model: &str) {
        for (number, request) in self.provider.seen().iter().enumerate() {
            assert_eq!(request.body["model"], model, "request {number}");
        }
    }
}

/// How a process ended.
pub(crate) struct Ended {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ended {
    /// Asserts the exit status, and that standard error has these words.
    #[track_caller]
    pub(crate) fn is(&self, code: i32, words: &str) {
        assert_eq!(self.code, code, "the exit status, with: {}", self.err);
        assert_has(&self.err, words);
    }
}

pub(crate) fn finish(command: &mut Command) -> Ended {
    let output = command.output().unwrap();
    Ended {
        code: output.status.code().unwrap_or(-1),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is missing from: {text}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: &str, words: &str) {
    assert!(!text.contains(words), "{words:?} is in: {text}");
}

/// Waits for up to half a minute.
#[track_caller]
pub(crate) fn until(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(30) {
        std::thread::sleep(Duration::from_millis(10));
        if holds() {
            return;
        }
    }
    panic!("timed out waiting for {what}");
}
