//! What can be told from a page without a browser.

use crate::{log::Log, stories};
use minidsh_report::{html, markdown};
use minidsh_session_api::*;
use proptest::{prelude::*, test_runner::RngSeed};
use pulldown_cmark::{Event as Md, Options, Parser, Tag, TagEnd};
use serde_json::json;

fn pages(records: &[Record]) -> [String; 2] {
    [html(records).unwrap(), markdown(records).unwrap()]
}

#[test]
fn markdown_tells_the_whole_story() {
    insta::assert_snapshot!(markdown(&stories::bug_fix().records).unwrap());
}

/// A Markdown page as a parser reads it, without what is inside code.
fn structure(page: &str) -> Vec<String> {
    let mut in_code = false;
    let outside = Parser::new_ext(page, Options::all()).filter_map(|event| {
        match event {
            Md::Start(Tag::CodeBlock(_)) => in_code = true,
            Md::End(TagEnd::CodeBlock) => in_code = false,
            Md::Text(_) if in_code => return None,
            Md::Code(_) => return Some("code".into()),
            _ => {}
        }
        Some(format!("{event:?}"))
    });
    outside.collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn text_cannot_change_a_pages_structure(text in r#"(`|```|````|~~~|\n|\n\n|\r|    |<b>|</div>|-->|"|'|&amp;|\\|\*|# |\| |\[a\]\(b\)|\{#a\}|\x1b|\x00|é){0,9}x(`|```|\n|\\| #){0,3}"#) {
        let ([plain_html, plain_md], [html, md]) = (pages(&stories::everywhere("x").records), pages(&stories::everywhere(&text).records));
        prop_assert_eq!(structure(&md), structure(&plain_md));
        for markup in ["<b>", "-->", "<script", "</template>"] {
            prop_assert_eq!(html.matches(markup).count(), plain_html.matches(markup).count());
        }
        prop_assert_eq!(html.matches("<div").count(), html.matches("</div>").count());
    }
}

#[test]
fn control_characters_are_spelled_out() {
    for page in pages(&stories::everywhere("a\x1b[2Jb\u{202e}c\rd\0\u{9b}").records) {
        assert!(page.contains(r"a\u{1b}[2Jb\u{202e}c\rd\u{0}\u{9b}"));
        assert!(!page.contains(['\x1b', '\u{202e}', '\r', '\0', '\u{9b}']));
    }
}

/// `turns` turns, and as many again that each follow what `between` logs.
fn long(turns: u64, between: fn(&mut Log, u64, u64)) -> Log {
    let (mut log, text) = (Log::new("long", "/"), "word ".repeat(40));
    (0..turns).for_each(|_| _ = log.prompt(&text).reply(&text, [900, 800, 9]).done());
    let end = log.seq();
    for turn in 0..turns {
        between(&mut log, turn, end);
        log.prompt(&text).reply(&text, [900, 800, 9]).done();
    }
    log
}

#[test]
fn a_page_grows_in_step_with_its_log() {
    let shapes: [fn(&mut Log, u64, u64); 4] = [
        |_, _, _| {},
        |log, turn, _| _ = log.add(SurfaceReplace::new([Edit::rewrite(4 + 6 * turn, "short")])),
        |log, turn, end| _ = log.add(SessionRewind::new(if turn % 2 == 0 { 1 } else { end })),
        |log, _, end| {
            let all = Edit::collapse(4, end - 2, None);
            log.add(SessionRewind::new(end)).add(SurfaceReplace::new([all]));
        },
    ];
    for (shape, between) in shapes.into_iter().enumerate() {
        let [small, medium, large] =
            [20, 40, 160].map(|turns| pages(&long(turns, between).records).map(|page| page.len()));
        for kind in 0..2 {
            let (early, late) =
                ((medium[kind] - small[kind]) / 20, (large[kind] - medium[kind]) / 120);
            assert!(
                late * 100 < early * 103,
                "shape {shape}: a turn took {early} bytes, and later {late}"
            );
        }
    }
}

#[test]
fn a_log_can_end_anywhere() {
    let records = stories::bug_fix().records;
    for end in 0..=records.len() {
        let open = State::fold(&records[..end], |_, _| {}).unwrap().turn().is_some();
        for page in pages(&records[..end]) {
            assert_eq!(page.contains("The turn is still open"), open, "at {end}");
        }
    }
}

#[test]
fn a_broken_log_is_an_error_that_names_the_record() {
    let mut log = Log::new("s", "/");
    log.add(StepEnd::new());
    for render in [html, markdown] {
        assert_eq!(
            render(&log.records).unwrap_err().to_string(),
            "step/end cannot be record 2: no step is open"
        );
    }
}

#[test]
fn what_follows_an_unknown_record_is_shown_but_not_interpreted() {
    let mut log = Log::new("s", "/");
    log.add(Record::decode(2, br#"{"seq":2,"time":0,"type":"time/travel"}"#).unwrap().event)
        .prompt("Still here");
    for page in pages(&log.records) {
        assert!(
            ["time/travel", "Not interpreted", "Still here"].iter().all(|text| page.contains(text))
        );
        assert!(!page.contains("Step 1"));
    }
}

#[test]
fn wild_figures_and_clocks_are_survived() {
    let mut log = Log::new("s", "/");
    log.prompt("Hi").reply("Hello", [u64::MAX; 3]);
    let id = log.call("look", json!({}));
    log.start(&id).ok(&id, "").done();
    log.records.iter_mut().for_each(|record| record.time = u64::MAX - record.seq);
    for page in pages(&log.records) {
        assert!(
            page.contains("18,446,744,073,709,551,615 in, 100% cached")
                && page.contains("an unknown time")
        );
        assert!(!page.contains("NaN"));
    }
}

#[test]
fn only_calls_that_overlapped_are_side_by_side() {
    let mut log = Log::new("s", "/");
    log.prompt("Go").reply("", [0; 3]);
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| log.call(name, json!({})));
    log.start(&a)
        .start(&c)
        .add(ToolResult::new(d, ToolOutcome::Denied, "No"))
        .ok(&a, "")
        .ok(&c, "")
        .start(&b);
    let page = markdown(&log.records).unwrap();
    let lines = Vec::from_iter(
        page.lines().filter(|line| line.starts_with("####") || line.contains("side by side")),
    );
    let expected = [
        "The next 2 calls ran side by side.",
        "#### `a` `{}`: `ok`, 0 ms",
        "#### `c` `{}`: `ok`, 0 ms",
        "#### `d` `{}`: `denied`",
        "#### `b` `{}`: `open`",
    ];
    assert_eq!(lines, expected);
}
