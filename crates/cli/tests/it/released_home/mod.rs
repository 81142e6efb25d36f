//! What each release stored in a home still works. `tests/fixtures/README.md` lists what is in them.

mod first;
mod second;

use minidsh_test_support::provider::Provider;
use minidsh_test_support::streams::chat_says;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output, Stdio};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// A fresh copy of the home and its project, and a provider that answers "done".
struct ReleasedHome {
    /// Trust and checkpoints hold absolute paths, so a home works only where it was written.
    place: String,
    provider: Provider,
    /// Tests take turns at the one place, also across processes.
    _lock: File,
}

impl ReleasedHome {
    fn restore(name: &str) -> Self {
        let place = format!("/tmp/minidsh-{name}");
        let lock = File::open("/tmp").unwrap();
        lock.lock().unwrap();
        if Path::new(&place).exists() {
            fs::remove_dir_all(&place).unwrap();
        }
        let copied = Command::new("cp")
            .args(["-R", &format!("{FIXTURES}/{name}"), &place])
            .status()
            .unwrap();
        assert!(copied.success(), "the fixture cannot be copied");
        ReleasedHome { place, provider: Provider::answering([chat_says("done")]), _lock: lock }
    }

    fn minidsh(&self, args: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_minidsh"));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("MINIDSH_HOME", format!("{}/home", self.place));
        command.current_dir(format!("{}/project", self.place)).stdin(Stdio::null());
        // The stored settings name the port that the first stand-in had.
        command.args(args).args(["--base-url", &self.provider.url]).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn ok(&self, args: &[&str]) -> String {
        let output = self.minidsh(args);
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The value that `minidsh config` shows for a setting.
    fn setting(&self, name: &str) -> String {
        let shown = self.ok(&["config"]);
        let line = shown.lines().find(|line| line.starts_with(&format!("{name} "))).unwrap();
        line.split_whitespace().nth(1).unwrap().to_owned()
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(Path::new(&self.place).join(path)).ok()
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(Path::new(&self.place).join(path), text).unwrap();
    }
}

impl Drop for ReleasedHome {
    fn drop(&mut self) {
        // Another user of the machine could not remove it.
        fs::remove_dir_all(&self.place).ok();
    }
}
