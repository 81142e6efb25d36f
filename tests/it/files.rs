use crate::{outcomes, scripted, use_tool};
use encoding_rs::{Encoding, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use minidsh::fs::{LocalFs, MemoryFs};
use minidsh::prelude::*;
use minidsh::tools_api::ToolOutcome;
use minidsh::tools_fs::FileTools;
use minidsh_testkit::*;
use proptest::prelude::*;
use std::fs;

fn tools(fs: impl Plugin) -> Scope {
    Agent::builder().plugin(fs).plugin(FileTools).into_scope().unwrap()
}

/// The file after the edit, or the error, in which case the file must be as it was.
async fn edit(before: &[u8], old: &str, new: &str) -> Result<Vec<u8>, String> {
    let ctx = tools(MemoryFs::new().with_file("f", before));
    let output = use_tool(&ctx, "edit_file", json!({"path": "f", "old": old, "new": new})).await;
    let after = ctx.fs().unwrap().read("f".as_ref()).await.unwrap();
    assert!(output.outcome == ToolOutcome::Ok || after == before);
    if output.outcome == ToolOutcome::Ok { Ok(after) } else { Err(output.text) }
}

#[tokio::test]
async fn both_file_systems_pass_the_suite() {
    suites::file_system(MemoryFs::new()).await;
    suites::file_system(LocalFs::new(tempfile::tempdir().unwrap().path()).unwrap()).await;
}

#[tokio::test]
async fn files_as_people_save_them_are_read_searched_and_edited_alike() {
    type Save = Box<dyn Fn(&str) -> Vec<u8>>;
    let legacy = |encoding: &'static Encoding| {
        Box::new(move |text: &str| encoding.encode(text).0.into()) as Save
    };
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        Box::new(move |text: &str| {
            format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()
        }) as Save
    };
    let (french, japanese) =
        ("Le café était très animé cet été.", "これは日本語で書かれた表示のテストです。");
    let cases: [(&str, Save); 8] = [
        ("שלום 🦀 e\u{301}", Box::new(|text| text.into())),
        (french, Box::new(|text| format!("\u{feff}{text}").into())),
        (japanese, utf16(u16::to_le_bytes)),
        ("🦀 crab", utf16(u16::to_be_bytes)),
        (french, legacy(WINDOWS_1252)),
        ("Это обычный текст на русском языке.", legacy(WINDOWS_1251)),
        (japanese, legacy(SHIFT_JIS)),
        ("这是一个用中文写的测试文件，请不要删除。", legacy(GBK)),
    ];
    for ((words, save), end) in
        cases.iter().flat_map(|case| ["\n", "\r\n", "\r"].map(|end| (case, end)))
    {
        let saved = |text: String| save(&text.replace('\n', end));
        let before = saved(format!("one\n{words}\nlast"));
        let ctx = tools(MemoryFs::new().with_file("f", &before));
        let page = use_tool(&ctx, "read_file", json!({"path": "f"})).await.text;
        assert!(page.starts_with(&format!("1\tone\n2\t{words}\n3\tlast\n")), "{page}");
        assert_eq!(
            use_tool(&ctx, "grep", json!({"pattern": format!("^{words}$")})).await.text,
            format!("f:2:{words}")
        );
        let after = saved(format!("1\n{words}\n{words}\nlast"));
        assert_eq!(
            edit(&before, &format!("one\n{words}"), &format!("1\n{words}\n{words}")).await,
            Ok(after.clone())
        );
        use_tool(
            &ctx,
            "write_file",
            json!({"path": "f", "content": format!("1\n{words}\n{words}\nlast")}),
        )
        .await;
        assert_eq!(ctx.fs().unwrap().read("f".as_ref()).await.unwrap(), after);
    }
}

#[tokio::test]
async fn an_edit_that_cannot_be_made_says_how_to_try_again() {
    for (before, old, new, words) in [
        (&b"a\n  x = 1\n  y\n"[..], "x = 1\ny", "z", "first line is at line 2"),
        (b"x\ny\nx\n", "x", "z", "2 times, at lines 1, 3"),
        (b"aaa", "aa", "b", "2 times"),
        (b"x", "", "y", "`old` is empty"),
        (b"x\0y", "x", "z", "binary"),
        (b"caf\xe9 x", "x", "🦀", "cannot hold"),
    ] {
        let error = edit(before, old, new).await.unwrap_err();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(
        edit(b"a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nC\nD").await.unwrap(),
        b"a\r\nb\nC\r\nD\r\n"
    );
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn every_byte_outside_the_match_survives(head in prop::collection::vec(1..=255_u8, 0..40), tail in prop::collection::vec(1..=255_u8, 0..40)) {
        let around = |middle: &str| [b" ", &head[..], middle.as_bytes(), &tail].concat();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        prop_assert_eq!(runtime.block_on(edit(&around(" <old> "), "<old>", "<newer>")), Ok(around(" <newer> ")));
    }
}

#[tokio::test]
async fn a_file_that_changed_since_it_was_read_is_kept_also_after_a_restart() {
    let (store, files) =
        (minidsh::session::MemoryStore::new(), MemoryFs::new().with_file("f", "one"));
    let open = |script: Vec<_>| {
        scripted(script)
            .plugin(store.clone())
            .session("s")
            .plugin(files.clone())
            .plugin(FileTools)
            .build()
    };
    let (read, write) = (
        call("read_file", json!({"path": "f"})),
        call("write_file", json!({"path": "./f", "content": "three"})),
    );
    open(vec![read.clone(), say("read")]).await.unwrap().run("go").await.unwrap();
    _ = files.clone().with_file("f", "two");
    let agent = open(vec![write.clone(), read, write, say("done")]).await.unwrap();
    agent.run("go").await.unwrap();
    assert_eq!(outcomes(&agent).await, "ok error ok ok");
    assert!(crate::results(&agent).await[3].meta["diff"].as_str().unwrap().contains("-two"));
}

#[tokio::test]
async fn reading_is_paged_and_says_what_is_not_text() {
    let files = MemoryFs::new()
        .with_file("d/long", format!("a\nb\n{}\nd\n", "é".repeat(5000)))
        .with_file("empty", "");
    let ctx = tools(files.with_file("bin", b"\0\x01").with_file("png", b"\x89PNG\r\n\x1a\n\0"));
    for (args, words) in [
        (
            json!({"path": "d/long", "offset": 2, "limit": 1}),
            "2\tb\n[2 more lines; go on with offset=3]",
        ),
        (json!({"path": "d/long"}), "é[… 8000 more bytes]\n4\td"),
        (json!({"path": "d/long", "offset": 9}), "has 4 lines"),
        (json!({"path": "d"}), "it is a folder"),
        (json!({"path": "empty"}), "empty"),
        (json!({"path": "bin"}), "binary"),
    ] {
        let text = use_tool(&ctx, "read_file", args).await.text;
        assert!(text.contains(words), "{text}");
    }
    assert_eq!(
        use_tool(&ctx, "read_file", json!({"path": "png"})).await.attachments,
        [Block::image("image/png", "iVBORw0KGgoA")]
    );
}

#[tokio::test]
async fn searches_follow_nested_ignore_files() {
    let files = MemoryFs::new()
        .with_file(".gitignore", "\u{feff}*.log\r\ntarget/\r\n")
        .with_file("src/.gitignore", "!keep.log");
    let names = [
        "a.log",
        "a.rs",
        "src/b.rs",
        "src/keep.log",
        "src/drop.log",
        "target/c.rs",
        ".git/d.rs",
        ".ci/e.rs",
    ];
    let ctx = tools(names.iter().fold(files, |files, name| files.with_file(name, "needle")));
    for (pattern, found) in [
        ("*.rs", ".ci/e.rs\na.rs\nsrc/b.rs"),
        ("./*.rs", "a.rs"),
        ("**/*.log", "src/keep.log"),
        ("*.c", "No file matches."),
    ] {
        assert_eq!(use_tool(&ctx, "glob", json!({"pattern": pattern})).await.text, found);
    }
    assert_eq!(
        use_tool(&ctx, "grep", json!({"pattern": "(?i)NEEDLE", "path": "src"})).await.text,
        "src/b.rs:1:needle\nsrc/keep.log:1:needle"
    );
}

#[cfg(unix)]
#[tokio::test]
async fn no_link_leads_outside_and_a_pipe_does_not_hang() {
    let root = tempfile::tempdir().unwrap();
    let at = |name: &str| root.path().join(name);
    ["work", "added", "shown"].iter().for_each(|folder| fs::create_dir(at(folder)).unwrap());
    fs::write(at("secret"), "private").unwrap();
    for (link, target) in [
        ("up", ".."),
        ("dangling", "../new"),
        ("loop", "loop"),
        ("file", "../secret"),
        ("extra", "../added"),
    ] {
        std::os::unix::fs::symlink(target, at("work").join(link)).unwrap();
    }
    assert!(std::process::Command::new("mkfifo").arg(at("work/pipe")).status().unwrap().success());
    let ctx = tools(
        LocalFs::new(at("work"))
            .unwrap()
            .with_root(at("added"))
            .unwrap()
            .with_read_only_root(at("shown"))
            .unwrap(),
    );
    for path in [
        "up/secret",
        "dangling",
        "loop",
        "file",
        "missing/../up/secret",
        "extra/../secret",
        "pipe",
        "../shown/x",
    ] {
        for tool in ["read_file", "write_file"] {
            assert_eq!(
                use_tool(&ctx, tool, json!({"path": path, "content": "x"})).await.outcome,
                ToolOutcome::Error,
                "{tool} {path}"
            );
        }
    }
    assert!(!use_tool(&ctx, "grep", json!({"pattern": "priv"})).await.text.contains("private"));
    use_tool(&ctx, "write_file", json!({"path": "extra/x", "content": "x"})).await;
    assert!(
        at("added/x").exists()
            && !at("new").exists()
            && fs::read(at("secret")).unwrap() == b"private"
    );
}

#[tokio::test]
async fn work_that_would_be_out_of_all_proportion_is_refused() {
    let ctx = tools(MemoryFs::new().with_file("f", "a".repeat(10_000)));
    let path = |bytes: usize| json!({"path": "a/".repeat(bytes / 2)});
    for (tool, args, words) in [
        ("read_file", path(4000), "no such file"),
        ("read_file", path(400_000), "longer than 4096 bytes"),
        ("glob", json!({"pattern": "*a".repeat(2048)}), "No file matches"),
        ("glob", json!({"pattern": "*a".repeat(100_000)}), "longer than 4096 bytes"),
        (
            "edit_file",
            json!({"path": "f", "old": "a", "new": "b".repeat(500_000), "all": true}),
            "larger than 256 MiB",
        ),
    ] {
        let said = use_tool(&ctx, tool, args).await.text;
        assert!(said.contains(words), "{said:.200}");
    }
}

#[tokio::test]
async fn utf_32_is_not_taken_for_utf_16() {
    let saved = Vec::from_iter("\u{feff}a".chars().flat_map(|c| u32::from(c).to_le_bytes()));
    assert!(edit(&saved, "a", "xy").await.unwrap_err().contains("binary"));
}
