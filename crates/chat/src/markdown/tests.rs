use super::*;
use crate::row::{Paint, text_of};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const NARROW: Layout = Layout { columns: 24, has_colours: false };

fn streamed(text: &str, layout: Layout) -> Vec<Row> {
    let mut markdown = Markdown::default();
    let mut rows = Vec::new();
    for c in text.chars() {
        rows.extend(markdown.push(&c.to_string(), layout));
        markdown.open_rows(layout);
    }
    rows.extend(markdown.finish(layout));
    rows
}

/// The text must look the same whether it comes at once or a character at a time.
#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(text_of(&Markdown::render(text, NARROW)), expected, "at once");
    assert_eq!(text_of(&streamed(text, NARROW)), expected, "streamed");
}

#[test]
fn paragraphs_wrap_and_are_one_blank_row_apart() {
    check(
        "\n# Title\r\n\r\n\r\none **two** three four five six\n\n",
        "Title\n\none two three four five\nsix\n",
    );
}

#[test]
fn lists_hang_and_keep_their_numbers() {
    check(
        "1. one two three four five\n   - inner\n2. next\n\n   and more\n> quoted",
        "1. one two three four\n   five\n   • inner\n2. next\n\n   and more\n   │ quoted\n",
    );
}

#[test]
fn a_link_shows_its_address_once() {
    check("[docs](a.md) <http://b>", "docs (a.md) http://b\n");
}

#[test]
fn code_is_not_wrapped_or_changed() {
    let code = "````\n- a very long line of code with **stars**\n\n```\n````\n";
    check(code, code);
}

#[test]
fn a_table_wraps_its_widest_column_or_becomes_a_list() {
    check(
        "| n | words |\n|--:|---|\n| 10 | one two three four five |\n| 2 | x |",
        " n  words\n──  ────────────────────\n10  one two three four\n    five\n 2  x\n",
    );
    check(
        "|a|b|c|\n|-|-|-|\n|123456789|123456789|123456789|",
        "a: 123456789\nb: 123456789\nc: 123456789\n",
    );
}

#[test]
fn code_in_a_known_language_has_colours() {
    let layout = Layout { columns: 80, has_colours: true };
    let rows = Markdown::render("```json\n{\"a\": 1}\n```\n```unheard-of\n{\"a\": 1}", layout);
    assert!(rows[1].painted(Paint::Colours).contains("\x1b[3"));
    assert_eq!(rows[4].painted(Paint::Colours), r#"{"a": 1}"#);
}

#[test]
fn an_entity_cannot_smuggle_an_escape() {
    check("&#27;[2J [a](&#27;c)", "\\u{1b}[2J a (\\u{1b}c)\n");
}

#[test]
fn what_is_open_stays_small_however_long_the_text_is() {
    for piece in ["x", "word ", "line\n", "|a|\n", "```\ncode ", "> "] {
        let mut markdown = Markdown::default();
        for _ in 0..64 {
            markdown.push(&piece.repeat(2000 / piece.len()), NARROW);
            let open_bytes = markdown.line.len() + markdown.block.len();
            assert!(open_bytes <= 2 * MAX_OPEN_BYTES, "{piece:?} left {open_bytes} bytes open");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_shown_alike_in_any_pieces_and_has_no_control(
        text in r"([ \n\r\t>#*`|:\[\]()~a你\x1b-]|1\. |\|-\||&#7;){0,60}",
    ) {
        let rows = Markdown::render(&text, NARROW);
        prop_assert_eq!(&rows, &streamed(&text, NARROW));
        prop_assert!(!text_of(&rows).contains(|c: char| c.is_control() && c != '\n'));
    }
}
