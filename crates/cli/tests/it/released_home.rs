//! What the first release stored in a home still works. `tests/fixtures/README.md` lists what is in it.

use minidsh_test_support::provider::Provider;
use minidsh_test_support::streams::chat_says;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output, Stdio};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/home-1");

/// Trust and checkpoints hold absolute paths, so the home works only where it was written.
const PLACE: &str = "/tmp/minidsh-home-1";

const SESSIONS: [&str; 4] = ["compacted", "edits", "mistakes", "waiting"];

/// A fresh copy of the home and its project, and a provider that answers "done".
struct ReleasedHome {
    provider: Provider,
    /// Tests take turns at the one place, also across processes.
    _lock: File,
}

impl ReleasedHome {
    fn restore() -> Self {
        let lock = File::open("/tmp").unwrap();
        lock.lock().unwrap();
        if Path::new(PLACE).exists() {
            fs::remove_dir_all(PLACE).unwrap();
        }
        let copied = Command::new("cp").args(["-R", FIXTURE, PLACE]).status().unwrap();
        assert!(copied.success(), "the fixture cannot be copied");
        ReleasedHome { provider: Provider::answering([chat_says("done")]), _lock: lock }
    }

    fn minidsh(&self, args: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_minidsh"));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("MINIDSH_HOME", format!("{PLACE}/home"));
        command.current_dir(format!("{PLACE}/project")).stdin(Stdio::null());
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
        fs::read_to_string(Path::new(PLACE).join(path)).ok()
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(Path::new(PLACE).join(path), text).unwrap();
    }
}

impl Drop for ReleasedHome {
    fn drop(&mut self) {
        // Another user of the machine could not remove it.
        fs::remove_dir_all(PLACE).ok();
    }
}

#[test]
fn settings_and_trust_hold() {
    let home = ReleasedHome::restore();
    assert_eq!(home.setting("max-steps"), "30");
    assert_eq!(home.setting("deny"), r#"["read(secret.txt)"]"#);
    assert_eq!(home.setting("permissions"), r#""edit""#, "the project's file is trusted");

    home.write("project/.minidsh.toml", "permissions = \"all\"\n");
    assert_eq!(home.setting("permissions"), r#""ask""#, "another version of it is not");
}

#[test]
fn every_session_is_listed_and_whole() {
    let home = ReleasedHome::restore();
    let listed = home.ok(&["sessions", "list"]);
    for session in SESSIONS {
        assert!(listed.contains(session), "{session} is not in:\n{listed}");
        home.ok(&["sessions", "verify", session]);
    }
    assert!(home.ok(&["sessions", "show", "edits"]).contains("Changed to bravo."));
}

#[test]
fn a_session_goes_on_after_its_last_byte() {
    let home = ReleasedHome::restore();
    let stored = home.read("home/sessions/compacted.jsonl").unwrap();

    assert_eq!(home.ok(&["run", "--session", "compacted", "More."]), "done\n");

    let request = home.provider.seen()[0].body["messages"].to_string();
    assert!(request.contains("The user asked for stories"), "the summary is not in {request}");
    assert!(home.read("home/sessions/compacted.jsonl").unwrap().starts_with(&stored));
}

#[test]
fn checkpoints_rewind_the_files() {
    let home = ReleasedHome::restore();
    home.ok(&["sessions", "rewind", "edits", "--turn", "1"]);
    assert_eq!(home.read("project/notes.txt").as_deref(), Some("alpha\n"));
    assert_eq!(home.read("project/new.txt"), None);
}

#[test]
fn a_subagents_approval_is_answered() {
    let home = ReleasedHome::restore();
    assert_eq!(home.ok(&["approve", "waiting"]), "done\n");
    assert_eq!(home.read("project/paid.txt").as_deref(), Some(""), "the command has run");
}

#[test]
fn every_session_replays_until_the_user_changes_their_instructions() {
    let home = ReleasedHome::restore();
    for session in SESSIONS {
        home.ok(&["replay", session]);
    }

    home.write("project/AGENTS.md", "Write in French.\n");
    let failed = home.minidsh(&["replay", "edits"]);
    assert_eq!(failed.status.code(), Some(1));
    let error = String::from_utf8_lossy(&failed.stderr);
    assert!(error.contains("-Write in English.\n+Write in French."), "{error}");
}
