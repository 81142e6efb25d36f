//! Arguments and paths as models write them.

use crate::{bytes_of, tools_over, use_tool, with_file};
use minidsh_fs::MemoryFs;
use minidsh_tools_fs::tools_api::ToolsContext;
use serde_json::json;

#[tokio::test]
async fn the_names_of_other_harnesses_work() {
    let ctx = with_file("a a");
    let args = json!({"file_path": "f", "old_string": "a", "new_string": "b", "replace_all": true});
    use_tool(&ctx, "edit_file", args).await;
    assert_eq!(bytes_of(&ctx, "f").await, b"b b");
}

#[tokio::test]
async fn an_unknown_name_is_refused_with_the_known_ones() {
    let ctx = with_file("a");
    let args = json!({"path": "f", "old": "a", "new": "b", "dry_run": true});
    assert_eq!(
        use_tool(&ctx, "edit_file", args).await.text,
        "Not run: there is no argument `dry_run`. edit_file takes: path, old, new, all."
    );
    assert_eq!(bytes_of(&ctx, "f").await, b"a");
}

#[tokio::test]
async fn each_option_of_grep_changes_what_it_finds() {
    let files = MemoryFs::new().with_file("a.rs", "one\nTwo\nthree\n").with_file("b.py", "two\n");
    let ctx = tools_over(files);
    for (mut args, found) in [
        (json!({}), "b.py:1:two"),
        (json!({"-i": true}), "a.rs:2:Two\nb.py:1:two"),
        (json!({"ignore_case": true, "include": "*.rs"}), "a.rs:2:Two"),
        (json!({"ignore_case": true, "files_only": true}), "a.rs\nb.py"),
        (json!({"-i": true, "glob": "*.rs", "-C": 1}), "a.rs-1-one\na.rs:2:Two\na.rs-3-three"),
        (json!({"-i": true, "type": "py"}), "b.py:1:two"),
        (
            json!({"-i": true, "type": "rust", "-A": 1, "-B": 0}),
            "a.rs-1-one\na.rs:2:Two\na.rs-3-three",
        ),
        (
            json!({"-i": true, "head_limit": 1}),
            "a.rs:2:Two\n[Only the first 1 are shown; narrow the search.]",
        ),
    ] {
        args["pattern"] = json!("two");
        assert_eq!(use_tool(&ctx, "grep", args.clone()).await.text.trim_end(), found, "{args}");
    }
}

#[tokio::test]
async fn brackets_in_a_pattern_may_be_a_folders_name() {
    let ctx = tools_over(MemoryFs::new().with_file("app/[slug]/page.tsx", ""));
    let listed = use_tool(&ctx, "glob", json!({"pattern": "app/[slug]/*"})).await.text;
    assert_eq!(listed.trim_end(), "app/[slug]/page.tsx");
}

#[tokio::test]
async fn a_plain_space_finds_a_screenshots_narrow_one() {
    let ctx = tools_over(MemoryFs::new().with_file("9.41\u{202f}AM.txt", "shot"));
    assert_eq!(use_tool(&ctx, "read_file", json!({"path": "9.41 AM.txt"})).await.text, "1\tshot\n");
}

#[tokio::test]
async fn a_missing_file_names_the_nearest() {
    let ctx = tools_over(MemoryFs::new().with_file("src/parser.rs", "").with_file("src/z.rs", ""));
    let error = use_tool(&ctx, "read_file", json!({"path": "src/praser.rs"})).await.text;
    assert!(error.contains("src/parser.rs") && !error.contains("z.rs"), "{error}");
}

#[tokio::test]
async fn a_range_of_lines_includes_both_ends() {
    let args = json!({"path": "f", "start_line": 2, "end_line": 3});
    let page = use_tool(&with_file("a\nb\nc\nd\n"), "read_file", args).await.text;
    assert_eq!(page, "2\tb\n3\tc\n[1 more lines; go on with offset=4]");
}

#[test]
fn a_call_is_described_by_what_it_means() {
    let ctx = with_file("");
    let description = ctx.describe_call("edit_file", &json!({"file_path": "f"}));
    assert_eq!(description.subject(), Some("f"));
}
