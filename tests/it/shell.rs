#![cfg(unix)]

use crate::{is_running, logged, outcomes, results, scripted, until, use_tool};
use minidsh::fs::LocalFs;
use minidsh::prelude::*;
use minidsh::shell::{LocalShell, Sandbox};
use minidsh::tools_api::ToolProgress;
use minidsh::{tools_fs::FileTools, tools_shell::ShellTool};
use minidsh_testkit::*;
use std::{fs, path::Path};

fn shell(command: &str) -> Scripted {
    call("shell", json!({"command": command}))
}

fn unconfined(script: impl IntoIterator<Item = Scripted>, folder: &Path) -> Builder {
    scripted(script)
        .plugin(LocalShell::new(folder).without_sandbox())
        .plugin(ShellTool::default().with_output_folder(folder))
}

#[tokio::test]
async fn a_command_has_no_input_or_terminal_and_its_output_comes_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let ctx = unconfined([], folder.path()).into_scope().unwrap();
    let mut live = ctx.subscribe::<ToolProgress>();
    for (command, expected) in [
        ("echo a; echo b >&2; cat; printf c; exit 3", "a\nb\nc\n[exit status 3]"),
        ("{ : </dev/tty; } 2>/dev/null || echo $PAGER", "cat\n[exit status 0]"),
        ("kill -9 $$", "[exit status 137]"),
    ] {
        assert_eq!(use_tool(&ctx, "shell", json!({"command": command})).await.text, expected);
    }
    assert!(live.recv().await.unwrap().unwrap().text.starts_with('a'));
}

#[tokio::test]
async fn a_long_output_keeps_its_ends_and_the_whole_goes_to_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let agent =
        unconfined([shell("seq 100000"), say("done")], folder.path()).build().await.unwrap();
    agent.run("go").await.unwrap();
    let text = results(&agent).await.remove(0).result;
    assert!(
        text.starts_with("1\n2\n")
            && text.ends_with("100000\n[exit status 0]")
            && text.len() < 25_000
    );
    let saved =
        fs::read_to_string(text.split(" is in ").nth(1).unwrap().split(" …]").next().unwrap())
            .unwrap();
    assert!(saved == String::from_iter((1..=100_000).map(|line| format!("{line}\n"))));
}

#[tokio::test]
async fn a_background_child_lives_until_the_agent_closes_and_a_cancel_ends_a_group_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let script = [
        shell("(while echo on; do sleep 0.05; done) & echo $! > kept"),
        say("started"),
        shell("echo early; sleep 60 & echo $! > ended; wait"),
    ];
    let (agent, pid) = (unconfined(script, folder.path()).build().await.unwrap(), |name| {
        fs::read_to_string(folder.path().join(name)).unwrap_or_default()
    });
    agent.run("start").await.unwrap();
    let started = logged(&agent, "tool/start");
    let cancel = async {
        started.await;
        until("the command", || pid("ended").ends_with('\n')).await;
        tokio::time::sleep(std::time::Duration::from_millis(150)).await;
        agent.cancel().await
    };
    tokio::try_join!(agent.run("wait"), cancel).unwrap();
    assert!(
        outcomes(&agent).await == "ok unknown"
            && results(&agent).await[1].result.starts_with("early\n")
    );
    until("the cancelled child to end", || !is_running(&pid("ended"))).await;
    assert!(is_running(&pid("kept")));
    agent.close().await;
    until("the background child to end", || !is_running(&pid("kept"))).await;
}

/// A folder that is not under the temporary one, where any command may write.
fn outside_tmp() -> tempfile::TempDir {
    tempfile::tempdir_in("/var/tmp").unwrap()
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn the_sandbox_confines_writes_and_can_refuse_tcp() {
    let root = outside_tmp();
    ["work", "added"].iter().for_each(|folder| fs::create_dir(root.path().join(folder)).unwrap());
    fs::write(root.path().join("kept"), "kept").unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": </dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    let works = async |sandbox: Sandbox, command: &str| {
        let shell = LocalShell::new(root.path().join("work"))
            .with_sandbox(sandbox.with_root(root.path().join("added")));
        let text = use_tool(
            &scripted([]).plugin(shell).plugin(ShellTool::default()).into_scope().unwrap(),
            "shell",
            json!({"command": command}),
        )
        .await
        .text;
        assert!(text.ends_with("[exit status 0]") || text.contains("--sandbox off"), "{text}");
        text.ends_with("[exit status 0]")
    };
    assert!(works(Sandbox::default(), &format!("mkdir d && touch d/a ../added/b && mv d/a . && cat ../kept >/dev/null && rm $(mktemp) && {connect}")).await);
    for refused in [
        "touch ../new",
        "rm ../kept",
        "truncate -s0 ../kept",
        "ln -s ../kept link && echo x > link",
        "mv ../kept .",
        &connect,
    ] {
        assert!(!works(Sandbox::default().without_tcp(), refused).await, "{refused}");
    }
    assert_eq!(fs::read(root.path().join("kept")).unwrap(), b"kept");
}

#[tokio::test]
#[ignore = "needs Landlock, git and pytest"]
async fn a_scripted_model_fixes_a_failing_test_inside_the_sandbox() {
    let root = outside_tmp();
    let setup = "cargo init -q --lib --vcs git --name scratch && sed -i 's/left + right/left - right/' src/lib.rs && echo 'def test_it(): pass' > test_it.py";
    let test = "env -u CARGO_TARGET_DIR cargo test -q --offline";
    let script = [
        shell(setup),
        shell(test),
        call("grep", json!({"pattern": "fn add"})),
        call("read_file", json!({"path": "src/lib.rs"})),
        call(
            "edit_file",
            json!({"path": "src/lib.rs", "old": "left - right", "new": "left + right"}),
        ),
        shell(test),
        shell(
            "python3 -m pytest -q && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm Fix",
        ),
        say("Fixed."),
    ];
    let agent = scripted(script)
        .plugin(LocalFs::new(root.path()).unwrap())
        .plugin(LocalShell::new(root.path()));
    let agent = agent.plugin(FileTools).plugin(ShellTool::default()).build().await.unwrap();
    agent.run("Make the test pass.").await.unwrap();
    assert_eq!(
        outcomes(&agent).await,
        "ok error ok ok ok ok ok",
        "{}",
        transcript(agent.session())
    );
}
