//! What a command is given, and what comes back.

use crate::{child_process, folder_of_child, run, unconfined};
use minidsh_shell::context::Scope;
use minidsh_shell::shell_api::{Exit, ShellContext};
use std::{fs, io::ErrorKind};
use tempfile::tempdir;

#[tokio::test]
async fn a_command_has_no_input_or_terminal_and_its_output_comes_in_order() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("here"), "").unwrap();
    for (line, output, code) in [
        ("echo a; echo b >&2; cat; printf c; exit 3", "a\nb\nc", 3),
        ("{ : </dev/tty; } 2>/dev/null || echo $PAGER", "cat\n", 0),
        ("ls", "here\n", 0),
        ("kill -9 $$", "", 137),
        ("-x 2>/dev/null", "", 127),
        ("exec >&- 2>&-; sleep 0.05; exit 4", "", 4),
    ] {
        let ran = run(&unconfined(folder.path()), &Scope::new(), line).await;
        assert_eq!(ran.output, output, "{line}");
        assert_eq!(ran.exit, Exit::new(code), "{line}");
    }
}

#[tokio::test]
async fn an_output_larger_than_the_pipe_arrives_whole() {
    let folder = tempdir().unwrap();
    let ran = run(&unconfined(folder.path()), &Scope::new(), "seq 100000").await;
    let expected: String = (1..=100_000).map(|number| format!("{number}\n")).collect();
    assert!(ran.output == expected, "{} bytes of {}", ran.output.len(), expected.len());
}

#[tokio::test]
async fn a_command_that_cannot_start_is_an_error() {
    let folder = tempdir().unwrap();
    let ctx = Scope::new();
    ctx.mount(unconfined(&folder.path().join("missing"))).unwrap();
    let error = ctx.shell().unwrap().run(&ctx, "true", &mut |_| {}).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn keys_and_hidden_variables_do_not_reach_a_command() {
    if let Some(folder) = folder_of_child() {
        let shell = unconfined(&folder).without_variable("HIDDEN");
        run(&shell, &Scope::new(), "echo $MOCK_API_KEY,$HIDDEN,$SHOWN > seen").await;
        return;
    }
    let folder = tempdir().unwrap();
    child_process("commands::keys_and_hidden_variables_do_not_reach_a_command", folder.path())
        .envs([("MOCK_API_KEY", "key"), ("HIDDEN", "hidden"), ("SHOWN", "shown")])
        .status()
        .unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("seen")).unwrap(), ",,shown\n");
}
