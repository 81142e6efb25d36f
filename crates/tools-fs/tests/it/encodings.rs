//! Files as people save them.

use crate::{bytes_of, edit, use_tool, with_file};
use encoding_rs::{Encoding, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use serde_json::json;

const FRENCH: &str = "Le café était très animé cet été.";
const JAPANESE: &str = "これは日本語で書かれた表示のテストです。";

#[derive(Debug, Clone, Copy)]
enum Format {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
    Legacy(&'static Encoding),
}

impl Format {
    fn save(self, text: &str, line_end: &str) -> Vec<u8> {
        let text = text.replace('\n', line_end);
        let marked = format!("\u{feff}{text}");
        match self {
            Format::Utf8 => text.into(),
            Format::Utf8WithBom => marked.into(),
            Format::Utf16Le => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Format::Utf16Be => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Format::Legacy(encoding) => encoding.encode(&text).0.into(),
        }
    }
}

async fn check(format: Format, words: &str, line_end: &str) {
    let case = format!("{format:?} with {line_end:?}");
    let before = format.save(&format!("one\n{words}\nlast"), line_end);
    let new_text = format!("1\n{words}\n{words}\nlast");
    let after = format.save(&new_text, line_end);
    let ctx = with_file(&before);

    let page = use_tool(&ctx, "read_file", json!({"path": "f"})).await.text;
    assert!(page.starts_with(&format!("1\tone\n2\t{words}\n3\tlast\n")), "read {case}: {page}");

    let found = use_tool(&ctx, "grep", json!({"pattern": format!("^{words}$")})).await.text;
    assert_eq!(found, format!("f:2:{words}"), "grep {case}");

    let edited = edit(&before, &format!("one\n{words}"), &format!("1\n{words}\n{words}")).await;
    assert_eq!(edited.as_ref(), Ok(&after), "edit {case}");

    use_tool(&ctx, "write_file", json!({"path": "f", "content": new_text})).await;
    assert_eq!(bytes_of(&ctx, "f").await, after, "write {case}");
}

#[tokio::test]
async fn every_format_is_read_searched_and_changed_alike() {
    for (format, words) in [
        (Format::Utf8, "שלום 🦀 e\u{301}"),
        (Format::Utf8WithBom, FRENCH),
        (Format::Utf16Le, JAPANESE),
        (Format::Utf16Be, "🦀 crab"),
        (Format::Legacy(WINDOWS_1252), FRENCH),
        (Format::Legacy(WINDOWS_1251), "Это обычный текст на русском языке."),
        (Format::Legacy(SHIFT_JIS), JAPANESE),
        (Format::Legacy(GBK), "这是一个用中文写的测试文件，请不要删除。"),
    ] {
        for line_end in ["\n", "\r\n", "\r"] {
            check(format, words, line_end).await;
        }
    }
}

#[tokio::test]
async fn the_model_is_told_of_an_encoding_other_than_utf_8() {
    let ctx = with_file(Format::Utf16Le.save("a", "\n"));
    let page = use_tool(&ctx, "read_file", json!({"path": "f"})).await.text;
    assert_eq!(page, "1\ta\n[Read as UTF-16LE, which edits keep.]");
}

#[tokio::test]
async fn a_character_that_would_be_saved_in_other_bytes_survives_an_edit() {
    // Shift JIS has two codes for this sign, and an encoder writes the other one.
    let japanese = Format::Legacy(SHIFT_JIS).save(JAPANESE, "\n");
    let ending_in = |word: &str| [&japanese[..], b"\x87\x90 ", word.as_bytes()].concat();
    assert_eq!(edit(&ending_in("old"), "old", "new").await, Ok(ending_in("new")));
}

#[tokio::test]
async fn utf_32_is_not_taken_for_utf_16() {
    let saved: Vec<u8> = "\u{feff}a".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    assert_eq!(edit(&saved, "a", "xy").await.unwrap_err(), "Cannot change f: it is a binary file.");
}
