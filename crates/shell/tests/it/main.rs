//! Real commands, in temporary folders.

#![cfg(unix)]

mod commands;
mod lifetime;
mod protections;
mod sandbox;

use minidsh_shell::LocalShell;
use minidsh_shell::context::Context;
use minidsh_shell::shell_api::{Exit, Shell};
use std::path::{Path, PathBuf};
use std::process::Command;

struct Ran {
    output: String,
    exit: Exit,
}

async fn run(shell: &LocalShell, ctx: &Context, line: &str) -> Ran {
    let mut output = Vec::new();
    let exit = shell.run(ctx, line, &mut |bytes| output.extend(bytes)).await.unwrap();
    Ran { output: String::from_utf8(output).unwrap(), exit }
}

fn unconfined(folder: &Path) -> LocalShell {
    LocalShell::new(folder).without_sandbox()
}

// Some tests need a process of their own, to kill it or to set its environment. Such a test starts
// this binary again with only itself selected, and knows by a variable which of the two it is.
const CHILD_FOLDER: &str = "MINIDSH_TEST_CHILD_FOLDER";

fn child_process(test: &str, folder: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test]).env(CHILD_FOLDER, folder).stdout(std::process::Stdio::null());
    command
}

/// The folder to work in, if this is the child.
fn folder_of_child() -> Option<PathBuf> {
    std::env::var_os(CHILD_FOLDER).map(PathBuf::from)
}
