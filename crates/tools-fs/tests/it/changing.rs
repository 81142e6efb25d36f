use crate::{bytes_of, edit, use_tool, with_file};
use minidsh_tools_fs::tools_api::{Call, Tool, ToolOutcome, meta};
use proptest::prelude::*;
use serde_json::json;

#[tokio::test]
async fn an_edit_that_cannot_be_made_says_how_to_try_again() {
    for (before, old, new, words) in [
        (&b"a\n  x = 1\n  y\n"[..], "x = 1\ny", "z", "At line 3, the indentation differs"),
        (b"a", "x", "z", "`old` is not in it, nor is anything like it"),
        (b"x\ny\nx\n", "x", "z", "2 times, at lines 1, 3"),
        (b"xxxxxxxxxxxx", "x", "z", "12 times, at lines 1, 1, 1, 1, 1, 1, 1, 1, 1, 1. "),
        (b"aaa", "aa", "b", "2 times"),
        (b"x", "", "y", "`old` is empty"),
        (b"x\n", "x\n", "x\r\n", "`old` and `new` are the same"),
        (b"x\0y", "x", "z", "binary"),
        (b"caf\xe9 x", "x", "🦀", "cannot hold"),
    ] {
        let error = edit(before, old, new).await.unwrap_err();
        assert!(error.contains(words), "expected {words:?} in {error:?}");
    }
}

#[tokio::test]
async fn old_lines_keep_their_ends_and_new_ones_end_like_their_neighbour() {
    for (before, old, new, after) in [
        ("a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nC\nD", "a\r\nb\nC\r\nD\r\n"),
        ("a\r\nb\nc\r\n", "a\nb\nc", "A\nb\nc", "A\r\nb\nc\r\n"),
        ("a\r\nb\nc\r\n", "b", "b\nB", "a\r\nb\nB\nc\r\n"),
        ("a\nb\r\n", "a", "a\nA", "a\nA\nb\r\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\n", "a\r\nb", "ab", "ab\r\n"),
        ("a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"),
        ("a", "a", "a\nb", "a\nb"),
        ("né è", "é è", "è é", "nè é"),
    ] {
        let edited = edit(before.as_bytes(), old, new).await.map(String::from_utf8);
        assert_eq!(edited, Ok(Ok(after.to_owned())), "{old:?} to {new:?} in {before:?}");
    }
}

#[tokio::test]
async fn all_replaces_every_match_and_counts_them() {
    let ctx = with_file("x\r\nx\nx");
    let args = json!({"path": "f", "old": "x", "new": "y\nz", "all": true});
    assert_eq!(use_tool(&ctx, "edit_file", args).await.text, "Edited 3 places in f.");
    assert_eq!(bytes_of(&ctx, "f").await, b"y\r\nz\r\ny\nz\ny\nz");
}

#[tokio::test]
async fn an_edit_cannot_make_a_file_too_large_to_read() {
    let args = json!({"path": "f", "old": "a", "new": "b".repeat(500_000), "all": true});
    let output = use_tool(&with_file("a".repeat(10_000)), "edit_file", args).await;
    assert_eq!(output.text, "Cannot change f: it would be larger than 256 MiB.");
}

#[tokio::test]
async fn only_write_file_makes_a_file() {
    let ctx = with_file("");
    let args = json!({"path": "d/new", "old": "a", "new": "b"});
    let edited = use_tool(&ctx, "edit_file", args).await;
    assert_eq!(edited.text, "Cannot change d/new: there is no such file.");

    let args = json!({"path": "d/new", "content": "é\n"});
    assert_eq!(use_tool(&ctx, "write_file", args).await.text, "Created d/new.");
    assert_eq!(bytes_of(&ctx, "d/new").await, "é\n".as_bytes());
}

#[tokio::test]
async fn a_write_takes_the_files_line_ends_only_if_they_are_all_alike() {
    for (before, content, after) in [
        ("a\r\nb\r\n", "x\ny", "x\r\ny"),
        ("a\r\nb\n", "x\ny", "x\ny"),
        ("a", "x\ny", "x\ny"),
        ("a\r\n", "x\r\ny\n", "x\r\ny\n"),
        ("\0\r\n", "x\ny", "x\ny"),
    ] {
        let ctx = with_file(before);
        let output = use_tool(&ctx, "write_file", json!({"path": "f", "content": content})).await;
        assert_eq!(output.text, "Replaced f.", "{before:?}");
        assert_eq!(bytes_of(&ctx, "f").await, after.as_bytes(), "{content:?} over {before:?}");
    }
}

#[tokio::test]
async fn the_preview_changes_nothing_and_is_the_diff_of_the_result() {
    let diff = "--- f\n+++ f\n@@ -1 +1 @@\n-one\n+two\n";
    for (name, args) in [
        ("write_file", json!({"path": "f", "content": "two\n"})),
        ("edit_file", json!({"path": "f", "old": "one", "new": "two"})),
    ] {
        let ctx = with_file("one\n");
        let tool = ctx.named::<dyn Tool>(name).unwrap();
        let preview = tool.preview(&Call::new(&ctx, "1", name, args.clone())).await;
        assert_eq!(preview.as_deref(), Some(diff), "{name}");
        assert_eq!(bytes_of(&ctx, "f").await, b"one\n", "{name}");

        let output = use_tool(&ctx, name, args).await;
        assert_eq!(output.meta[meta::DIFF], diff, "{name}");
        assert_eq!(output.meta[meta::PATH], "/workspace/f", "{name}");
    }
}

#[tokio::test]
async fn a_long_diff_is_cut_and_a_large_file_has_none() {
    let args = json!({"path": "f", "content": "short"});
    let output = use_tool(&with_file("x".repeat(300 << 10)), "write_file", args.clone()).await;
    assert_eq!(output.meta[meta::DIFF].as_str().unwrap().find("[… "), Some(256 << 10));

    let output = use_tool(&with_file(vec![0; (16 << 20) + 1]), "write_file", args).await;
    assert_eq!(output.outcome, ToolOutcome::Ok);
    assert!(!output.meta.contains_key(meta::DIFF));
}

proptest! {
    #![proptest_config(minidsh_test_support::seeded(300))]

    #[test]
    fn every_byte_outside_the_match_survives(
        head in prop::collection::vec(1..=255_u8, 0..40),
        tail in prop::collection::vec(1..=255_u8, 0..40),
    ) {
        // The space in front keeps the head from being taken for a byte order mark.
        let around = |middle: &str| [b" ", &head[..], middle.as_bytes(), &tail].concat();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let edited = runtime.block_on(edit(&around(" <old> "), "<old>", "<newer>"));
        prop_assert_eq!(edited, Ok(around(" <newer> ")));
    }
}
