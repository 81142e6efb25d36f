//! The home of the second release.

use super::ReleasedHome;

const SESSIONS: [&str; 4] = ["asking", "commands", "edited", "planned"];

fn home() -> ReleasedHome {
    ReleasedHome::restore("home-2")
}

#[test]
fn saved_rules_and_trust_in_hooks_hold() {
    let home = home();
    assert_eq!(home.ok(&["rules", "list"]), "allow shell(cargo test *)\n");
    let findings = String::from_utf8(home.minidsh(&["doctor"]).stdout).unwrap();
    assert!(findings.contains("PostToolUse"), "{findings}");
}

#[test]
fn every_session_is_whole_and_replays() {
    let home = home();
    for session in SESSIONS {
        home.ok(&["sessions", "verify", session]);
        home.ok(&["replay", session]);
    }
}

#[test]
fn what_commands_did_is_rewound() {
    let home = home();
    home.ok(&["sessions", "rewind", "commands", "--turn", "0"]);
    assert_eq!(home.read("project/notes.txt").as_deref(), Some("alpha\n"));
    assert_eq!(home.read("project/run.sh").as_deref(), Some("exit 0\n"));
    assert_eq!(home.read("project/made.txt"), None);
}

#[test]
fn a_question_is_answered() {
    let home = home();
    assert_eq!(home.ok(&["answer", "asking", "blue"]), "done\n");
    let request = home.provider.seen()[0].body["messages"].to_string();
    assert!(request.contains("The user answered: blue"), "{request}");
}
