//! When a command's processes end.

use crate::{child_process, folder_of_child, run, unconfined};
use minidsh_shell::context::Scope;
use minidsh_shell::shell_api::Supervisor;
use minidsh_test_support::{is_running, until};
use std::{fs, path::Path};
use tempfile::tempdir;
use tokio::process::Command;

/// Starts a child, writes its id to the file `pid`, and waits for it.
const WAITS_FOR_A_CHILD: &str = "sleep 60 & echo $! > pid; wait";

/// The process id that a command writes to the file `pid`.
async fn written_pid(folder: &Path) -> String {
    let read = || fs::read_to_string(folder.join("pid")).unwrap_or_default();
    until("the command to write a process id", || read().ends_with('\n')).await;
    read()
}

#[tokio::test]
async fn dropping_a_command_ends_its_children() {
    let folder = tempdir().unwrap();
    let shell = unconfined(folder.path());
    let ctx = Scope::new();
    let pid = tokio::select! {
        _ = run(&shell, &ctx, WAITS_FOR_A_CHILD) => panic!("the command ended by itself"),
        pid = written_pid(folder.path()) => pid,
    };
    until("the child to end", || !is_running(&pid)).await;
}

#[tokio::test]
async fn a_background_child_lives_until_the_scope_ends_however_much_it_writes() {
    let folder = tempdir().unwrap();
    let ctx = Scope::new();
    let line = "(until [ -e go ]; do sleep 0.01; done; seq 100000 && touch wrote; sleep 60) & \
        echo $! > pid";
    run(&unconfined(folder.path()), &ctx, line).await;
    let pid = written_pid(folder.path()).await;

    fs::write(folder.path().join("go"), "").unwrap();
    until("the child to write more than a pipe holds", || folder.path().join("wrote").exists())
        .await;
    assert!(is_running(&pid));

    drop(ctx);
    until("the child to end", || !is_running(&pid)).await;
}

#[tokio::test]
async fn a_background_child_that_closes_its_output_lives_on_too() {
    let folder = tempdir().unwrap();
    let ctx = Scope::new();
    let line = "(sleep 0.1; touch survived) >/dev/null 2>&1 &";
    run(&unconfined(folder.path()), &ctx, line).await;
    until("the child to do its work", || folder.path().join("survived").exists()).await;
}

#[tokio::test]
async fn a_supervised_program_and_its_children_end_with_its_guard() {
    let folder = tempdir().unwrap();
    let ctx = Scope::new();
    ctx.mount(unconfined(folder.path())).unwrap();
    let mut command = Command::new("sh");
    command.args(["-c", WAITS_FOR_A_CHILD]).current_dir(folder.path());

    let (mut program, guard) = ctx.get::<dyn Supervisor>().unwrap().spawn(command).unwrap();
    let pid = written_pid(folder.path()).await;
    assert!(is_running(&pid));

    drop(guard);
    until("the program's child to end", || !is_running(&pid)).await;
    assert!(!program.wait().await.unwrap().success());
}

#[tokio::test]
async fn commands_end_when_the_process_is_killed() {
    if let Some(folder) = folder_of_child() {
        let shell = unconfined(&folder);
        let ctx = Scope::new();
        // The watchdog must keep one group through the coming and going of others.
        run(&shell, &ctx, "sleep 60 & echo $! > kept").await;
        run(&shell, &ctx, "true").await;
        assert!(shell.spawn(Command::new(folder.join("missing"))).is_err());
        run(&shell, &ctx, WAITS_FOR_A_CHILD).await;
        return;
    }
    let folder = tempdir().unwrap();
    let test = "lifetime::commands_end_when_the_process_is_killed";
    let mut process = child_process(test, folder.path()).spawn().unwrap();
    let foreground = written_pid(folder.path()).await;
    let background = fs::read_to_string(folder.path().join("kept")).unwrap();

    process.kill().unwrap();
    process.wait().unwrap();
    until("the running command to end", || !is_running(&foreground)).await;
    until("the background child to end", || !is_running(&background)).await;
}
