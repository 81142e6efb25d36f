//! The tool over the real shell.

use crate::{command, run};
use minidsh_shell::LocalShell;
use minidsh_test_support::{is_running, until};
use minidsh_tools_shell::ShellTool;
use minidsh_tools_shell::context::Scope;
use minidsh_tools_shell::tools_api::eventbus::EventBus;
use minidsh_tools_shell::tools_api::{Call, CancellationToken, Tool, ToolOutcome, ToolProgress};
use std::{fs, path::Path};
use tempfile::tempdir;

fn unconfined(folder: &Path) -> Scope {
    let ctx = Scope::new();
    ctx.mount(LocalShell::new(folder).without_sandbox()).unwrap();
    ctx
}

#[tokio::test]
async fn the_model_gets_both_streams_and_the_exit_status() {
    let folder = tempdir().unwrap();
    let ctx = unconfined(folder.path());
    let output = run(command(&ctx, "echo a; echo b >&2; cat; printf c; exit 3")).await;
    assert_eq!(output.text, "a\nb\nc\n[exit status 3]");
}

#[tokio::test]
async fn a_command_that_cannot_start_did_not_run() {
    let folder = tempdir().unwrap();
    let ctx = unconfined(&folder.path().join("missing"));
    let error = ShellTool::default().call(command(&ctx, "true")).await.unwrap_err();
    assert!(error.to_string().starts_with("Not run: "), "{error}");
}

#[tokio::test]
async fn a_cancel_keeps_the_output_and_ends_only_that_commands_children() {
    let folder = tempdir().unwrap();
    let pid_in = |file: &str| fs::read_to_string(folder.path().join(file)).unwrap();
    let ctx = unconfined(folder.path());
    run(command(&ctx, "sleep 60 & echo $! > kept")).await;

    let stop = CancellationToken::new();
    let mut progress = ctx.subscribe::<ToolProgress>();
    let cancel_at_first_output = async {
        progress.recv().await;
        stop.cancel();
    };
    let call =
        command(&ctx, "sleep 60 & echo $! > ended; echo early; wait").with_stop(stop.clone());
    let (output, ()) = tokio::join!(run(call), cancel_at_first_output);

    assert_eq!(output.outcome, ToolOutcome::Unknown);
    assert!(output.text.starts_with("early\n[Outcome unknown"), "{}", output.text);
    until("the cancelled child to end", || !is_running(&pid_in("ended"))).await;
    assert!(is_running(&pid_in("kept")));

    drop(ctx);
    until("the background child to end", || !is_running(&pid_in("kept"))).await;
}

#[tokio::test]
async fn a_command_runs_in_its_workdir_or_not_at_all() {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("-it's $HOME")).unwrap();
    let ctx = unconfined(folder.path());
    for workdir in ["-it's $HOME", "missing"] {
        let args = serde_json::json!({"command": "true; touch made", "workdir": workdir});
        run(Call::new(&ctx, "1", "shell", args)).await;
    }
    assert!(folder.path().join("-it's $HOME/made").exists());
    assert!(!folder.path().join("made").exists());
}
