//! What a confined command may do.

use crate::{Ran, run};
use minidsh_shell::context::Scope;
use minidsh_shell::{LocalShell, Sandbox};
use std::{fs, net::TcpListener};

/// A folder with the workspace `work`, the root `added`, and the file `kept` outside both.
pub(crate) struct Disk(pub(crate) tempfile::TempDir);

impl Disk {
    pub(crate) fn new() -> Self {
        // Not under the temporary folder, where any command may write.
        let folder = tempfile::tempdir_in("/var/tmp").unwrap();
        fs::create_dir(folder.path().join("work")).unwrap();
        fs::create_dir(folder.path().join("added")).unwrap();
        fs::write(folder.path().join("kept"), "kept").unwrap();
        Disk(folder)
    }

    pub(crate) async fn run(&self, sandbox: Sandbox, line: &str) -> Ran {
        let sandbox = sandbox.with_root(self.0.path().join("added"));
        let shell = LocalShell::new(self.0.path().join("work")).with_sandbox(sandbox);
        run(&shell, &Scope::new(), line).await
    }
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn a_command_writes_in_its_roots_and_the_usual_places_and_reads_anywhere() {
    Sandbox::default().check().unwrap();
    let disk = Disk::new();
    for line in [
        "mkdir d && touch d/a && mv d/a .",
        "touch ../added/b",
        "cat ../kept >/dev/null",
        "rm $(mktemp)",
    ] {
        let ran = disk.run(Sandbox::default(), line).await;
        assert_eq!(ran.exit.code, 0, "{line}: {}", ran.output);
    }
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn a_command_changes_nothing_outside() {
    let disk = Disk::new();
    for line in [
        "touch ../new",
        "rm ../kept",
        "truncate -s0 ../kept",
        "ln -s ../kept link && echo x > link",
        "mv ../kept .",
    ] {
        let ran = disk.run(Sandbox::default(), line).await;
        assert_ne!(ran.exit.code, 0, "{line}");
        assert!(ran.output.contains("Permission denied"), "{line}: {}", ran.output);
    }
    assert_eq!(fs::read(disk.0.path().join("kept")).unwrap(), b"kept");
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn the_sandbox_is_on_by_default_and_says_how_to_turn_it_off() {
    let disk = Disk::new();
    let shell = LocalShell::new(disk.0.path().join("work"));
    let exit = run(&shell, &Scope::new(), "touch ../new").await.exit;
    assert_ne!(exit.code, 0);
    let note = exit.confinement.unwrap();
    assert!(note.ends_with("or use --sandbox off."), "{note}");
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn tcp_works_unless_it_is_turned_off() {
    let disk = Disk::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": </dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    assert_eq!(disk.run(Sandbox::default(), &connect).await.exit.code, 0);

    let refused = disk.run(Sandbox::default().without_tcp(), &connect).await;
    assert!(refused.output.contains("Permission denied"), "{}", refused.output);
    let note = refused.exit.confinement.unwrap();
    assert!(note.ends_with("with --network on."), "{note}");
}
