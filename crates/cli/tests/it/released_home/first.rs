//! The home of the first release.

use super::ReleasedHome;

const SESSIONS: [&str; 4] = ["compacted", "edits", "mistakes", "waiting"];

#[test]
fn settings_and_trust_hold() {
    let home = ReleasedHome::restore("home-1");
    assert_eq!(home.setting("max-steps"), "30");
    assert_eq!(home.setting("deny"), r#"["read(secret.txt)"]"#);
    assert_eq!(home.setting("permissions"), r#""edit""#, "the project's file is trusted");

    home.write("project/.minidsh.toml", "permissions = \"all\"\n");
    assert_eq!(home.setting("permissions"), r#""ask""#, "another version of it is not");
}

#[test]
fn every_session_is_listed_and_whole() {
    let home = ReleasedHome::restore("home-1");
    let listed = home.ok(&["sessions", "list"]);
    for session in SESSIONS {
        assert!(listed.contains(session), "{session} is not in:\n{listed}");
        home.ok(&["sessions", "verify", session]);
    }
    assert!(home.ok(&["sessions", "show", "edits"]).contains("Changed to bravo."));
}

#[test]
fn a_session_goes_on_after_its_last_byte() {
    let home = ReleasedHome::restore("home-1");
    let stored = home.read("home/sessions/compacted.jsonl").unwrap();

    assert_eq!(home.ok(&["run", "--session", "compacted", "More."]), "done\n");

    let request = home.provider.seen()[0].body["messages"].to_string();
    assert!(request.contains("The user asked for stories"), "the summary is not in {request}");
    assert!(home.read("home/sessions/compacted.jsonl").unwrap().starts_with(&stored));
}

#[test]
fn checkpoints_rewind_the_files() {
    let home = ReleasedHome::restore("home-1");
    home.ok(&["sessions", "rewind", "edits", "--turn", "1"]);
    assert_eq!(home.read("project/notes.txt").as_deref(), Some("alpha\n"));
    assert_eq!(home.read("project/new.txt"), None);
}

#[test]
fn a_subagents_approval_is_answered() {
    let home = ReleasedHome::restore("home-1");
    assert_eq!(home.ok(&["approve", "waiting"]), "done\n");
    assert_eq!(home.read("project/paid.txt").as_deref(), Some(""), "the command has run");
}

#[test]
fn every_session_replays_until_the_user_changes_their_instructions() {
    let home = ReleasedHome::restore("home-1");
    for session in SESSIONS {
        home.ok(&["replay", session]);
    }

    home.write("project/AGENTS.md", "Write in French.\n");
    let failed = home.minidsh(&["replay", "edits"]);
    assert_eq!(failed.status.code(), Some(1));
    let error = String::from_utf8_lossy(&failed.stderr);
    assert!(error.contains("-Write in English.\n+Write in French."), "{error}");
}
