use crate::{tools_over, use_tool, with_file};
use minidsh_fs::MemoryFs;
use minidsh_tools_fs::message::Block;
use serde_json::json;

async fn read(bytes: impl AsRef<[u8]>) -> String {
    use_tool(&with_file(bytes), "read_file", json!({"path": "f"})).await.text
}

#[tokio::test]
async fn a_page_has_numbered_lines_and_says_how_to_go_on() {
    let ctx = with_file("a\nb\nc\nd\n");
    for (args, page) in [
        (json!({"path": "f"}), "1\ta\n2\tb\n3\tc\n4\td\n"),
        (json!({"path": "f", "offset": 0, "limit": 4}), "1\ta\n2\tb\n3\tc\n4\td\n"),
        (
            json!({"path": "f", "offset": 2, "limit": 1}),
            "2\tb\n[2 more lines; go on with offset=3]",
        ),
        (json!({"path": "f", "offset": 4}), "4\td\n"),
        (json!({"path": "f", "offset": 9}), "The offset 9 is past the end: the file has 4 lines."),
    ] {
        assert_eq!(use_tool(&ctx, "read_file", args.clone()).await.text, page, "{args}");
    }
}

#[tokio::test]
async fn a_page_ends_after_2000_lines_or_48_kib() {
    for (line, count, last_line) in [
        ("x".to_owned(), 2005, "[5 more lines; go on with offset=2001]"),
        ("x".repeat(1000), 100, "[51 more lines; go on with offset=50]"),
    ] {
        let page = read(format!("{line}\n").repeat(count)).await;
        assert_eq!(page.lines().last(), Some(last_line));
    }
}

#[tokio::test]
async fn a_long_line_is_cut_between_characters() {
    let page = read(format!("x{}\nd\n", "é".repeat(5000))).await;
    let hint = "[To see a long line whole, ask for it alone: offset=1, limit=1.]";
    assert_eq!(page, format!("1\tx{}[… 8002 more bytes]\n2\td\n{hint}", "é".repeat(999)));
}

#[tokio::test]
async fn a_page_of_one_line_shows_it_whole() {
    let line = "x".repeat(30_000);
    let args = json!({"path": "f", "offset": 2, "limit": 1});
    let page = use_tool(&with_file(format!("a\n{line}\n")), "read_file", args).await.text;
    assert_eq!(page, format!("2\t{line}\n"));
}

#[tokio::test]
async fn what_cannot_be_shown_is_explained() {
    let files = MemoryFs::new().with_file("d/empty", "").with_file("bin", b"\0\x01");
    let ctx = tools_over(files);
    for (path, text) in [
        ("d/empty", "[The file is empty.]"),
        ("d", "Cannot read d: it is a folder; use glob with it as `path` to list it."),
        (".", "Cannot read .: it is a folder; use glob with it as `path` to list it."),
        ("missing", "Cannot read missing: there is no such file."),
        ("bin", "bin is a binary file of 2 bytes, not text."),
        ("../x", "Cannot use ../x: it is outside the workspace and the roots that the user added."),
    ] {
        assert_eq!(use_tool(&ctx, "read_file", json!({"path": path})).await.text, text);
    }
}

#[tokio::test]
async fn a_path_of_any_length_gets_an_answer() {
    for (bytes, ending) in [
        (4000, "there is no such file."),
        (400_000, "[… 399000 more bytes]: it is longer than 4096 bytes."),
    ] {
        let args = json!({"path": "a/".repeat(bytes / 2)});
        let text = use_tool(&with_file(""), "read_file", args).await.text;
        assert!(text.ends_with(ending), "{bytes} bytes: {text:.200}");
    }
}

#[tokio::test]
async fn an_image_is_known_by_its_bytes_and_attached() {
    for (bytes, media_type, base64) in [
        (&b"\x89PNG\r\n\x1a\n\0"[..], "image/png", "iVBORw0KGgoA"),
        (b"\xff\xd8\xff\0", "image/jpeg", "/9j/AA=="),
        (b"GIF89a\0", "image/gif", "R0lGODlhAA=="),
        (b"RIFF\0\0\0\0WEBP", "image/webp", "UklGRgAAAABXRUJQ"),
    ] {
        let output = use_tool(&with_file(bytes), "read_file", json!({"path": "f"})).await;
        assert_eq!(output.attachments, [Block::image(media_type, base64)], "{media_type}");
    }
}

#[tokio::test]
async fn a_text_that_begins_like_an_image_is_text() {
    assert_eq!(read("GIF89a is a format").await, "1\tGIF89a is a format\n");
}

#[tokio::test]
async fn an_image_that_providers_would_refuse_is_not_attached() {
    let mut image = b"\x89PNG".to_vec();
    image.resize(3_900_001, 0);
    assert_eq!(read(image).await, "f is an image of 3900001 bytes; shrink it below 3900000.");
}
