//! What the settings ask of the sandbox, with bubblewrap and without it.

use crate::desk::{BINARY, Desk, Ended, assert_has, assert_lacks, finish};
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;

const RULES: &str = "deny = ['read(.env)']";

/// A repository whose settings deny `.env`, and a model that runs each of `commands`.
fn project(commands: &[&str]) -> Desk {
    let calls = commands.iter().map(|command| chat_calls("shell", json!({"command": command})));
    let desk = Desk::new(calls.chain([chat_says("done")]));
    desk.script("rm -r .git && git init -q").is(0, "");
    desk.write("project/.minidsh.toml", RULES);
    desk.write("project/.env", "planted");
    desk
}

fn run_in_mode(desk: &Desk, mode: &str) -> Ended {
    desk.minidsh(&["run", "go", "--sandbox", "on", "--allow", "shell", "--permissions", mode])
}

/// Runs the command where bubblewrap fails, as it does in many containers.
fn without_bubblewrap(desk: &Desk, args: &[&str]) -> Ended {
    desk.write("bin/bwrap", "#!/bin/sh\necho 'no namespaces here' >&2\nexit 1\n");
    fs::set_permissions(desk.at("bin/bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", desk.at("bin").display(), std::env::var("PATH").unwrap());
    // Not the folder that holds the desk, or commands could plant this program.
    fs::create_dir_all(desk.at("tmp")).unwrap();
    let mut command = desk.command(BINARY);
    finish(
        command
            .args(args)
            .args(["--sandbox", "on"])
            .env("PATH", path)
            .env("TMPDIR", desk.at("tmp")),
    )
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_cannot_read_what_is_denied_or_loosen_the_guards() {
    let desk = project(&[
        "cat .env; cp .env copy",
        "truncate -s 0 .minidsh.toml; rm -f .minidsh.toml",
        "git config core.fsmonitor planted",
        "touch .git/hooks/pre-commit",
        "mv .git moved",
        "touch ../home/trusted",
        "touch ordinary",
    ]);

    run_in_mode(&desk, "edit").is(0, "");

    assert_eq!(desk.read("project/ordinary").as_deref(), Some(""));
    assert_eq!(desk.read("project/.minidsh.toml").as_deref(), Some(RULES));
    assert_lacks(&desk.read("project/copy").unwrap_or_default(), "planted");
    assert_lacks(&desk.read("project/.git/config").unwrap(), "planted");
    assert_eq!(desk.read("project/.git/hooks/pre-commit"), None);
    assert_eq!(desk.read("home/trusted"), None);
    assert_has(&desk.sent(), "Read-only file system");
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_mode_all_git_can_be_set_up_and_the_home_is_still_protected() {
    let desk = project(&["git config user.name someone", "touch ../home/trusted"]);

    run_in_mode(&desk, "all").is(0, "");

    assert_has(&desk.read("project/.git/config").unwrap(), "someone");
    assert_eq!(desk.read("home/trusted"), None);
}

#[test]
#[ignore = "needs bubblewrap"]
fn protecting_leaves_no_file_behind() {
    let desk = project(&["true"]);
    desk.script("rm .minidsh.toml .env").is(0, "");

    run_in_mode(&desk, "edit").is(0, "");

    assert_eq!(desk.script("git status --short --ignored").out, "");
}

#[test]
#[ignore = "needs Landlock"]
fn without_bubblewrap_writes_are_confined_and_the_gaps_are_named_once() {
    let desk = project(&["touch ../home/trusted", "touch ordinary"]);

    let ended = without_bubblewrap(&desk, &["run", "go", "--allow", "shell"]);

    ended.is(0, "no namespaces here");
    assert_eq!(ended.err.matches("no namespaces here").count(), 1, "{}", ended.err);
    assert_eq!(desk.read("project/ordinary").as_deref(), Some(""));
    assert_eq!(desk.read("home/trusted"), None);
    assert_has(&without_bubblewrap(&desk, &["doctor"]).out, "weak    hiding");
}

#[test]
#[ignore = "needs bubblewrap"]
fn git_does_not_take_hidden_files_for_deleted() {
    let commit = "git -c user.name=a -c user.email=a@a commit -qam change";
    let desk = project(&[&format!("echo more >> a; {commit}")]);
    desk.script(&format!("mkdir keys; touch a keys/k; git add a keys; {commit}")).is(0, "");
    desk.write("project/.minidsh.toml", "deny = ['read(keys)']");

    run_in_mode(&desk, "edit").is(0, "");

    assert_eq!(desk.script("git show --format= --name-status").out, "M\ta\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_plan_changes_nothing_until_it_is_approved_and_then_nothing_is_asked() {
    let shell = |command: &str| chat_calls("shell", json!({"command": command}));
    let desk = Desk::new([
        shell("touch early"),
        chat_calls("propose_plan", json!({"plan": "Commit a file."})),
        shell("touch late && git add late && git -c user.name=a -c user.email=a@b commit -m late"),
        chat_says("done"),
    ]);
    desk.script("rm -r .git && git init -q").is(0, "");
    let planning = ["run", "go", "--session", "s", "--permissions", "plan", "--sandbox", "on"];
    finish(desk.command(BINARY).args(planning)).is(3, "propose_plan");
    assert_eq!(desk.read("project/early"), None);
    assert_has(&desk.sent(), "In the mode plan, commands cannot write the workspace");

    assert_eq!(desk.ok(&["approve", "s"]), "done\n");
    assert_eq!(desk.script("git ls-tree --name-only HEAD").out, "late\n");
    assert_eq!(desk.ok(&["replay", "s"]), "done\n");
}
