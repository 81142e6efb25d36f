//! What is kept of a command's output, and where.

use crate::{command, printing, run};
use minidsh_session::SessionLog;
use minidsh_tools_shell::ShellTool;
use minidsh_tools_shell::shell_api::Exit;
use minidsh_tools_shell::tools_api::eventbus::EventBus;
use minidsh_tools_shell::tools_api::session_api::{SessionContext, SessionSpec};
use minidsh_tools_shell::tools_api::{Tool, ToolProgress};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::tempdir;

const END_BYTES: usize = 12 << 10;

struct Captured {
    text: String,
    /// Where the whole output would be.
    path: PathBuf,
}

/// Runs, in a session, a command that prints `printed` in pieces of 5,000 bytes.
async fn capture(printed: &str, folder: &Path) -> Captured {
    let ctx = printing(printed.as_bytes().chunks(5000), Some(Exit::new(0)));
    ctx.mount(SessionLog).unwrap();
    let session = ctx.sessions().unwrap().open(&ctx, SessionSpec::default()).await.unwrap();
    let path = folder.join(session.id().as_str()).join("call_7.txt");

    let tool = ShellTool::default().with_output_folder(folder);
    let output = tool.call(command(&ctx, "any").with_session(session)).await.unwrap();
    Captured { text: output.text, path }
}

fn numbered_lines() -> String {
    (1..=100_000).map(|number| format!("{number}\n")).collect()
}

/// The line that stands for what is left out.
fn marker(text: &str) -> &str {
    text.lines().find(|line| line.starts_with("[…")).expect("something is left out")
}

#[tokio::test]
async fn an_output_that_just_fits_is_whole_and_gets_no_file() {
    let folder = tempdir().unwrap();
    let printed = "x".repeat(2 * END_BYTES);
    let captured = capture(&printed, folder.path()).await;
    assert!(captured.text == format!("{printed}\n[exit status 0]"), "it was cut");
    assert!(!captured.path.exists());
}

#[tokio::test]
async fn a_long_output_keeps_its_ends_and_the_whole_goes_to_a_file() {
    let folder = tempdir().unwrap();
    let printed = numbered_lines();
    let captured = capture(&printed, folder.path()).await;

    let head = &printed[..END_BYTES];
    let tail = &printed[printed.len() - END_BYTES..];
    let left_out = printed.len() - 2 * END_BYTES;
    let path = captured.path.display();
    let gap = format!("[… {left_out} bytes left out; the whole output is in {path} …]");
    assert_eq!(marker(&captured.text), gap);
    assert!(captured.text == format!("{head}\n{gap}\n{tail}[exit status 0]"), "the ends differ");
    assert!(fs::read_to_string(&captured.path).unwrap() == printed, "the file differs");
}

#[cfg(unix)]
#[tokio::test]
async fn only_its_owner_can_enter_the_folder_of_a_saved_output() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempdir().unwrap();
    let captured = capture(&numbered_lines(), folder.path()).await;
    let metadata = fs::metadata(captured.path.parent().unwrap()).unwrap();
    assert_eq!(metadata.permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn the_file_stops_at_32_mib_and_the_tail_does_not() {
    let folder = tempdir().unwrap();
    let captured = capture(&("x".repeat(32 << 20) + "the end"), folder.path()).await;
    let gap = marker(&captured.text);
    assert!(gap.contains("; the first 32 MiB are in "), "{gap}");
    assert!(captured.text.ends_with("xthe end\n[exit status 0]"));
    assert_eq!(fs::metadata(&captured.path).unwrap().len(), 32 << 20);
}

#[tokio::test]
async fn the_model_is_told_if_the_output_cannot_be_saved() {
    let no_folder = tempfile::NamedTempFile::new().unwrap();
    let captured = capture(&numbered_lines(), no_folder.path()).await;
    let gap = marker(&captured.text);
    assert!(gap.contains("; they could not be saved: "), "{gap}");
}

#[tokio::test]
async fn without_a_folder_the_middle_is_only_counted() {
    let ctx = printing(["x".repeat(2 * END_BYTES + 1)], Some(Exit::new(0)));
    assert_eq!(marker(&run(command(&ctx, "any")).await.text), "[… 1 bytes left out …]");
}

#[tokio::test]
async fn observers_get_whole_characters_as_they_come() {
    let ctx = printing([&b"caf\xc3"[..], b"\xa9 \xff"], Some(Exit::new(0)));
    let mut progress = ctx.subscribe::<ToolProgress>();
    let output = run(command(&ctx, "any")).await;
    drop(ctx);

    assert_eq!(output.text, "café \u{fffd}\n[exit status 0]");
    for expected in ["caf", "é \u{fffd}"] {
        assert_eq!(progress.recv().await.unwrap().unwrap().text, expected);
    }
}
