use crate::{tools_over, use_tool, with_file};
use minidsh_fs::MemoryFs;
use minidsh_tools_fs::GrepTool;
use minidsh_tools_fs::context::Context;
use minidsh_tools_fs::context::Scope;
use minidsh_tools_fs::fs_api::{Entry, FileSystem};
use minidsh_tools_fs::tools_api::Tool;
use minidsh_tools_fs::tools_api::{
    Call, Guard, Intent, ToolOutcome, ToolsContext, Verdict, async_trait,
};
use serde_json::json;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A repository in which each file but the ignore files holds the word `needle`.
fn repository() -> Scope {
    let mut files = MemoryFs::new()
        .with_file(".gitignore", "\u{feff}*.log\r\ntarget/\r\n")
        .with_file(".git/info/exclude", "local.rs")
        .with_file("src/.gitignore", "!keep.log");
    for name in [
        "a.log",
        "a.rs",
        "local.rs",
        "src/b.rs",
        "src/keep.log",
        "src/drop.log",
        "target/c.rs",
        ".git/d.rs",
        ".ci/e.rs",
    ] {
        files = files.with_file(name, "needle");
    }
    tools_over(files)
}

#[tokio::test]
async fn glob_follows_nested_ignore_files() {
    let ctx = repository();
    for (pattern, found) in [
        ("*.rs", ".ci/e.rs\na.rs\nsrc/b.rs"),
        ("./*.rs", "a.rs"),
        ("src/*.rs", "src/b.rs"),
        ("/workspace/*/b.rs", "src/b.rs"),
        ("**/*.log", "src/keep.log"),
        ("*.c", "No file matches."),
    ] {
        let output = use_tool(&ctx, "glob", json!({"pattern": pattern})).await;
        assert_eq!(output.text, found, "{pattern}");
    }
}

#[tokio::test]
async fn grep_follows_the_rules_from_above_its_path_but_searches_what_is_named() {
    let ctx = repository();
    for (path, found) in [
        ("src", "src/b.rs:1:needle\nsrc/keep.log:1:needle"),
        ("a.log", "a.log:1:needle"),
        ("target", "target/c.rs:1:needle"),
        (".gitignore", "No line matches."),
        ("missing", "Cannot search missing: there is no such file."),
    ] {
        let output = use_tool(&ctx, "grep", json!({"pattern": "(?i)NEEDLE", "path": path})).await;
        assert_eq!(output.text, found, "{path}");
    }
}

#[tokio::test]
async fn a_file_that_a_guard_denies_or_asks_about_is_left_out() {
    struct HideSources;

    #[async_trait]
    impl Guard for HideSources {
        async fn check(&self, _: &Call, intent: &Intent) -> Verdict {
            match intent {
                Intent::Read(path) if path.ends_with("src/b.rs") => Verdict::Deny("hidden".into()),
                Intent::Read(path) if path.ends_with("a.rs") => Verdict::Ask("unsure".into()),
                _ => Verdict::Allow,
            }
        }
    }
    let ctx = repository();
    ctx.add_guard(HideSources);
    assert_eq!(use_tool(&ctx, "glob", json!({"pattern": "*.rs"})).await.text, ".ci/e.rs");
}

#[tokio::test]
async fn a_guard_that_was_answered_about_the_whole_search_hides_nothing() {
    let ctx = with_file("needle");
    ctx.add_guard(|_: &Call| Verdict::Ask("every search is asked about".into()));
    // As the pipeline calls it, once a person has approved.
    let call = Call::new(&ctx, "c", "grep", json!({"pattern": "needle"}));
    assert_eq!(GrepTool.call(call).await.unwrap().text, "f:1:needle");
}

#[tokio::test]
async fn a_search_names_a_folder_that_it_cannot_enter() {
    let files = MemoryFs::new().with_file("locked/f", "needle").with_file("open", "needle");
    let ctx = tools_over(|ctx: &Context| ctx.provide::<dyn FileSystem>(Arc::new(Locked(files))));
    let remark = "\n[locked was not searched: permission denied]";

    let found = use_tool(&ctx, "grep", json!({"pattern": "needle"})).await;
    assert_eq!(found.text, format!("open:1:needle{remark}"));
    let listed = use_tool(&ctx, "glob", json!({"pattern": "f"})).await;
    assert_eq!(listed.text, format!("No file matches.{remark}"));
}

/// Its folder `locked` cannot be listed. On a disk that could not be arranged for root.
struct Locked(MemoryFs);

#[async_trait]
impl FileSystem for Locked {
    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        if path.ends_with("locked") {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        self.0.list(path).await
    }

    fn workspace(&self) -> &Path {
        self.0.workspace()
    }

    async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.0.resolve(path).await
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.read(path).await
    }

    async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.0.write(path, bytes).await
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        self.0.remove(path).await
    }
}

#[tokio::test]
async fn glob_shows_1000_files_and_says_if_there_are_more() {
    let more = "[Only the first 1000 are shown; narrow the search.]";
    for (count, lines, last) in [(1000, 1000, "0999"), (1001, 1001, more)] {
        let mut files = MemoryFs::new();
        for number in 0..count {
            files = files.with_file(format!("{number:04}"), "");
        }
        let text = use_tool(&tools_over(files), "glob", json!({"pattern": "*"})).await.text;
        assert_eq!(text.lines().count(), lines, "{count} files");
        assert_eq!(text.lines().last(), Some(last), "{count} files");
    }
}

#[tokio::test]
async fn grep_shows_200_lines_and_says_if_there_are_more() {
    let more = "[Only the first 200 are shown; narrow the search.]";
    for (count, lines, last) in [(200, 200, "f:200:x"), (201, 201, more), (1 << 20, 201, more)] {
        let ctx = with_file("x\n".repeat(count));
        let text = use_tool(&ctx, "grep", json!({"pattern": "x"})).await.text;
        assert_eq!(text.lines().count(), lines, "{count} matches");
        assert_eq!(text.lines().last(), Some(last), "{count} matches");
    }
}

#[tokio::test]
async fn grep_cuts_a_long_line_and_skips_a_binary_file() {
    let ctx =
        tools_over(MemoryFs::new().with_file("bin", "x\0").with_file("long", "x".repeat(300)));
    let text = use_tool(&ctx, "grep", json!({"pattern": "x"})).await.text;
    assert_eq!(text, format!("long:1:{}[… 50 more bytes]", "x".repeat(250)));
}

#[tokio::test]
async fn a_pattern_that_does_not_compile_is_an_error() {
    for tool in ["glob", "grep"] {
        let output = use_tool(&with_file(""), tool, json!({"pattern": "[a"})).await;
        assert_eq!(output.outcome, ToolOutcome::Error, "{tool}");
    }
}

#[tokio::test]
async fn a_glob_may_have_4096_bytes_and_no_more() {
    let too_long = "The pattern is longer than 4096 bytes.";
    for (repeats, text) in [(2048, "No file matches."), (100_000, too_long)] {
        let args = json!({"pattern": "*a".repeat(repeats)});
        assert_eq!(use_tool(&with_file(""), "glob", args).await.text, text);
    }
}
