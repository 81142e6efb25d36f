//! The `minidsh` command, driven by the protocol's official TypeScript client.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

#[test]
#[ignore = "needs node, npm and MINIDSH_BIN"]
fn the_official_client_works_with_the_command() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let binary = env::var_os("MINIDSH_BIN").expect("MINIDSH_BIN names the minidsh binary");
    let binary = root.join(binary);

    // npm installs beside the scripts, so they run from a copy.
    let scratch = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(root.join("tests/editor")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), scratch.path().join(entry.file_name())).unwrap();
    }

    run(Command::new("npm")
        .args(["install", "--ignore-scripts", "--no-audit", "--no-fund"])
        .current_dir(&scratch));
    run(Command::new("node")
        .args(["--test", "client.test.mjs"])
        .env("MINIDSH_BIN", binary)
        .current_dir(&scratch));
}

fn run(command: &mut Command) {
    match command.status() {
        Ok(status) => assert!(status.success(), "{command:?} failed"),
        Err(error) => panic!("{command:?} cannot be run: {error}"),
    }
}
