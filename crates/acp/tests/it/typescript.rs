//! The `minidsh` command, driven by the protocol's official TypeScript client.

use std::{env, fs, path::Path, process::Command};

#[test]
#[ignore = "needs node, npm and MINIDSH_BIN"]
fn the_official_client_works_with_the_command() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let binary =
        root.join(env::var_os("MINIDSH_BIN").expect("MINIDSH_BIN names the minidsh binary"));
    let scratch = tempfile::tempdir().unwrap();
    for file in fs::read_dir(root.join("tests/editor")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), scratch.path().join(file.file_name())).unwrap();
    }
    let run = |program: &str, args: &[&str]| {
        let status = Command::new(program)
            .args(args)
            .current_dir(&scratch)
            .env("MINIDSH_BIN", &binary)
            .status();
        assert!(
            status.unwrap_or_else(|e| panic!("{program} cannot be run: {e}")).success(),
            "{program} {args:?} failed"
        );
    };
    run("npm", &["install", "--ignore-scripts", "--no-audit", "--no-fund"]);
    run("node", &["--test", "client.test.mjs"]);
}
