//! The file tools, the shell and its sandbox together, on a real project with real build tools.

use crate::{outcomes, scripted};
use minidsh::fs::LocalFs;
use minidsh::shell::LocalShell;
use minidsh::tools_fs::FileTools;
use minidsh::tools_shell::ShellTool;
use minidsh_testkit::{Scripted, call, json, say, transcript};

const MAKE_BROKEN_PROJECT: &str = "cargo init -q --lib --vcs git --name scratch \
    && sed -i 's/left + right/left - right/' src/lib.rs \
    && echo 'def test_it(): pass' > test_it.py";
const RUN_TESTS: &str = "env -u CARGO_TARGET_DIR cargo test -q --offline";
const COMMIT: &str = "python3 -m pytest -q && git add -A \
    && git -c user.name=test -c user.email=test@localhost commit -qm Fix";

fn shell(command: &str) -> Scripted {
    call("shell", json!({"command": command}))
}

#[tokio::test]
#[ignore = "needs Landlock, git and pytest"]
async fn a_scripted_model_fixes_a_failing_test_inside_the_sandbox() {
    // Not in `/tmp`, which the sandbox leaves writable anyway.
    let root = tempfile::tempdir_in("/var/tmp").unwrap();
    let fix = json!({"path": "src/lib.rs", "old": "left - right", "new": "left + right"});
    let script = [
        shell(MAKE_BROKEN_PROJECT),
        shell(RUN_TESTS),
        call("grep", json!({"pattern": "fn add"})),
        call("read_file", json!({"path": "src/lib.rs"})),
        call("edit_file", fix),
        shell(RUN_TESTS),
        shell(COMMIT),
        say("Fixed."),
    ];
    let builder = scripted(script)
        .plugin(LocalFs::new(root.path()).unwrap())
        .plugin(LocalShell::new(root.path()))
        .plugin(FileTools)
        .plugin(ShellTool::default());
    let agent = builder.build().await.unwrap();

    agent.run("Make the test pass.").await.unwrap();

    let story = transcript(agent.session());
    assert_eq!(outcomes(&agent).await, "ok error ok ok ok ok ok", "{story}");
}
