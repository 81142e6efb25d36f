//! The command, driven from outside against a stand-in provider on loopback.
#![cfg(unix)]

mod chat;
mod config;
mod mcp;
mod run;
mod sessions;

use minidsh_test_support::provider::{Answer, Provider};
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const BINARY: &str = env!("CARGO_BIN_EXE_minidsh");

/// A home, a project and a provider.
struct Desk {
    root: tempfile::TempDir,
    provider: Provider,
}

struct Ended {
    code: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new(answers: impl IntoIterator<Item = impl Into<Answer>>) -> Desk {
        Desk::with(Provider::answering(answers))
    }

    fn with(provider: Provider) -> Desk {
        let desk = Desk { root: tempfile::tempdir().unwrap(), provider };
        desk.write("project/.git/HEAD", "");
        desk.write(
            "home/config.toml",
            format!("model = \"m\"\nbase-url = \"{}\"\nsandbox = \"off\"\n", desk.provider.url),
        );
        desk
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(path)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), bytes).unwrap();
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.at(path)).ok()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("LANG", "C.UTF-8");
        command
            .env("MINIDSH_HOME", self.at("home"))
            .current_dir(self.at("project"))
            .stdin(Stdio::null());
        command
    }

    fn minidsh(&self, args: &[&str]) -> Ended {
        finish(self.command(BINARY).args(args))
    }

    /// Its standard output, once it has exited with 0.
    fn ok(&self, args: &[&str]) -> String {
        let ended = self.minidsh(args);
        assert_eq!(ended.code, 0, "{args:?}: {}", ended.err);
        ended.out
    }

    /// The last request's messages.
    fn sent(&self) -> String {
        self.provider.seen().last().unwrap().body["messages"].to_string()
    }
}

fn finish(command: &mut Command) -> Ended {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ended { code: output.status.code().unwrap_or(-1), out, err }
}

impl Ended {
    #[track_caller]
    fn is(&self, code: i32, words: &str) {
        assert!(
            self.code == code && self.err.contains(words),
            "exit {} with: {}",
            self.code,
            self.err
        );
    }
}

fn until(what: &str, holds: impl Fn() -> bool) {
    let held = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        holds()
    });
    assert!(held, "timed out waiting for {what}");
}
