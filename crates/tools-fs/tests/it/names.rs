//! Arguments and paths as models write them.

use crate::{bytes_of, tools_over, use_tool, with_file};
use minidsh_fs::MemoryFs;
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
