//! Rewinding what commands did, in a real git repository.
#![cfg(unix)]

use minidsh::agent_api::front_end::Action;
use minidsh::prelude::*;
use minidsh_checkpoints::{Checkpoints, Snapshots, rewind};
use minidsh_fs::LocalFs;
use minidsh_shell::LocalShell;
use minidsh_testkit::{ScriptedModel, call, json, say};
use minidsh_tools_shell::ShellTool;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

const SET_UP: &str = "git init -q && git config user.name t && git config user.email t@t.invalid \
    && mkdir sub && echo zero > a && echo zero > sub/b && echo ignored > .gitignore \
    && echo secret > ignored && printf 'exit 0\n' > run && chmod +x run \
    && git add . && git commit -qm start";

/// An agent in a repository, whose turns each run one command. Its checkpoints lie in the repository.
struct Repository {
    agent: Agent,
    root: PathBuf,
    _folder: TempDir,
}

impl Repository {
    async fn new(workspace: &str, commands: &[&str]) -> Repository {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let set_up = Command::new("sh").args(["-c", SET_UP]).current_dir(&root).status();
        assert!(set_up.unwrap().success());

        let turn = |command| [call("shell", json!({"command": command})), say("done")];
        let workspace = root.join(workspace);
        let agent = Agent::builder()
            .model(ScriptedModel::new(commands.iter().flat_map(turn)))
            .plugin(LocalFs::new(&workspace).unwrap())
            .plugin(LocalShell::new(&workspace).without_sandbox())
            .plugin(ShellTool::default())
            .plugin(Checkpoints::new(root.join("home")))
            .plugin(Snapshots::default().leaving_out(root.join("home")))
            .build()
            .await
            .unwrap();
        Repository { agent, root, _folder: folder }
    }

    async fn turn(&self) {
        self.agent.run("go").await.unwrap();
    }

    /// Runs `script` as the user would, and gives what it prints.
    fn by_hand(&self, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&self.root).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    async fn rewind(&self, turn: u64) -> Vec<String> {
        let rewound = rewind(&self.agent, turn).await.unwrap();
        rewound.files.iter().map(ToString::to_string).collect()
    }
}

#[tokio::test]
async fn what_a_command_changed_made_and_removed_is_undone_and_redone() {
    let repository = Repository::new("", &["echo one > a; echo new > 'c d'; rm -r sub run"]).await;
    repository.turn().await;

    let lines = repository.rewind(0).await;

    assert_eq!(lines, ["restored a", "removed c d", "restored run", "restored sub/b"]);
    assert_eq!(repository.by_hand("git status --short; ./run"), "?? home/\n");
    repository.rewind(1).await;
    assert_eq!(repository.by_hand("cat a 'c d'"), "one\nnew\n");
}

#[tokio::test]
async fn the_users_index_branches_and_stash_are_not_touched() {
    let repository = Repository::new("", &["echo one > a; echo new > c"]).await;
    repository.by_hand("echo kept > a; git stash -q; echo staged > sub/b; git add sub/b");
    let all_of_git = "find .git -type f | sort | xargs cksum";
    let before = repository.by_hand(all_of_git);

    repository.turn().await;
    repository.rewind(0).await;

    assert_eq!(repository.by_hand(all_of_git), before);
    assert_eq!(repository.by_hand("cat sub/b"), "staged\n");
}

#[tokio::test]
async fn what_the_user_changed_between_and_after_is_left_alone() {
    let repository = Repository::new("", &["echo one > a; echo one > c", "true"]).await;
    repository.turn().await;
    repository.by_hand("echo mine > sub/b; echo mine > new");
    repository.turn().await;
    repository.by_hand("echo mine >> a");

    let lines = repository.rewind(0).await;

    assert!(lines[0].starts_with("left a alone"), "{lines:?}");
    assert_eq!(lines[1..], ["removed c"]);
    assert_eq!(repository.by_hand("cat a sub/b new"), "one\nmine\nmine\nmine\n");
}

#[tokio::test]
async fn a_file_that_only_came_into_sight_is_not_removed() {
    let command = ": > .gitignore; echo small > large; rm -rf inner/.git; rm link; echo x > link";
    let repository = Repository::new("", &[command]).await;
    repository.by_hand("truncate -s 17M large; git init -q inner; echo x > inner/x; ln -s a link");
    repository.turn().await;

    assert_eq!(repository.rewind(0).await, ["restored .gitignore"]);
    assert_eq!(repository.by_hand("cat ignored large inner/x"), "secret\nsmall\nx\n");
}

#[tokio::test]
async fn the_very_bytes_come_back_and_no_filter_of_the_repository_runs() {
    let repository = Repository::new("", &["echo one > a"]).await;
    repository.by_hand(
        "echo '* text=auto filter=f' > .gitattributes; git config filter.f.clean 'touch ran; cat'; \
         git config core.fsmonitor 'touch ran'; printf 'crlf\\r\\n' > a",
    );
    repository.turn().await;

    assert_eq!(repository.rewind(0).await, ["restored a"]);
    assert_eq!(repository.by_hand("test ! -e ran; cat a"), "crlf\r\n");
}

#[tokio::test]
async fn a_workspace_in_a_subfolder_has_only_its_own_files_undone() {
    let repository = Repository::new("sub", &["echo one > b; echo one > ../a"]).await;
    repository.turn().await;
    assert_eq!(repository.rewind(0).await, ["restored b"]);
}

#[tokio::test]
async fn a_command_that_was_interrupted_is_undone() {
    let repository = Repository::new("", &["echo one > a; sleep 60"]).await;
    let interrupt = async {
        while repository.by_hand("cat a") != "one\n" {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        repository.agent.interrupt().await.unwrap();
    };
    tokio::join!(repository.turn(), interrupt);
    assert_eq!(repository.rewind(0).await, ["restored a"]);
}

#[tokio::test]
async fn the_commands_show_the_changes_and_ask_before_a_rewind() {
    let repository = Repository::new("", &["echo one > a"]).await;
    repository.turn().await;
    let agent = &repository.agent;
    let [rewind, diff] = Checkpoints::commands();

    let expected = "--- a\n+++ a\n@@ -1 +1 @@\n-zero\n+one\n";
    assert_eq!(diff.run(agent, "").await.unwrap(), Action::ShowDiff(expected.into()));

    let Action::Choose(turns) = rewind.run(agent, "").await.unwrap() else { panic!("no menu") };
    assert_eq!(turns.items[0].line, "/rewind 0");
    let Action::Choose(asked) = rewind.run(agent, "0").await.unwrap() else { panic!("no menu") };
    assert_eq!(
        asked.text,
        "will restore a (changed while a command ran)\nGo back to the end of turn 0?"
    );
    assert_eq!(repository.by_hand("cat a"), "one\n");

    rewind.run(agent, "0 yes").await.unwrap();
    assert_eq!(repository.by_hand("cat a"), "zero\n");
}

#[tokio::test]
async fn a_rename_is_undone_unless_the_file_was_ignored() {
    let repository = Repository::new("", &["mv a b; mv ignored shown"]).await;
    repository.turn().await;

    assert_eq!(repository.rewind(0).await, ["restored a", "removed b"]);
    assert_eq!(repository.by_hand("cat shown"), "secret\n");
}

#[tokio::test]
async fn a_private_file_comes_back_private_and_one_that_cannot_is_named() {
    let repository = Repository::new("", &["rm a large"]).await;
    repository.by_hand("chmod 600 a; truncate -s 17M large");
    repository.turn().await;

    let lines = repository.rewind(0).await;

    assert_eq!(lines, ["restored a", "left large alone: its earlier bytes were not saved"]);
    assert!(repository.by_hand("ls -l a").starts_with("-rw-------"));
}
