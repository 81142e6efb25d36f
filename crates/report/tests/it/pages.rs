//! What can be told from a page without a browser.

use crate::log::Log;
use crate::stories;
use base64::prelude::{BASE64_STANDARD, Engine};
use minidsh_report::{html, markdown};
use minidsh_session_api::{
    Edit, Record, SessionError, SessionRewind, State, StepEnd, SurfaceReplace, ToolOutcome,
    ToolResult,
};
use minidsh_test_support::seeded;
use proptest::{prop_assert_eq, proptest};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;
use sha2::{Digest, Sha256};

type Render = fn(&[Record]) -> Result<String, SessionError>;

const FORMATS: [(&str, Render); 2] = [("HTML", html), ("Markdown", markdown)];

/// Checks that both pages of `log` have all the texts `present`, and none of the texts `absent`.
#[track_caller]
fn check_both(log: &Log, present: &[&str], absent: &[&str]) {
    for (format, render) in FORMATS {
        let page = render(&log.records).unwrap();
        for text in present {
            assert!(page.contains(text), "the {format} page lacks {text:?}");
        }
        for text in absent {
            assert!(!page.contains(text), "the {format} page has {text:?}");
        }
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let (_, after_start) = text.split_once(start).unwrap();
    let (inside, _) = after_start.split_once(end).unwrap();
    inside
}

/// An HTML page without its style and script, with line breaks added for a readable snapshot.
fn body(log: &Log) -> String {
    let mut body = between(&log.html(), "<body class=\"report\">", "<script>").to_owned();
    for tag in ["<a ", "<article", "<details", "<div", "<h", "<p ", "<section", "<template"] {
        body = body.replace(tag, &format!("\n{tag}"));
    }
    body
}

#[test]
fn markdown_tells_the_whole_story() {
    insta::assert_snapshot!(stories::bug_fix().markdown());
}

#[test]
fn html_tells_the_whole_story() {
    insta::assert_snapshot!(body(&stories::bug_fix()));
}

#[test]
fn markdown_tells_what_went_wrong() {
    insta::assert_snapshot!(stories::mishaps().markdown());
}

#[test]
fn html_tells_what_went_wrong() {
    insta::assert_snapshot!(body(&stories::mishaps()));
}

#[test]
fn the_security_policy_admits_the_pages_own_script() {
    let page = stories::mishaps().html();
    let hash = BASE64_STANDARD.encode(Sha256::digest(between(&page, "<script>", "</script>")));

    let policy = between(&page, r#""Content-Security-Policy" content=""#, "\"");

    assert!(policy.starts_with("default-src 'none';"), "{policy}");
    assert!(policy.ends_with(&format!("script-src 'sha256-{hash}'")), "{policy}");
}

/// A Markdown page as a parser reads it, without what is inside code.
fn structure(page: &str) -> Vec<String> {
    let mut structure = Vec::new();
    let mut is_in_code_block = false;
    for event in Parser::new_ext(page, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code_block = true,
            Event::End(TagEnd::CodeBlock) => is_in_code_block = false,
            _ => {}
        }
        match event {
            Event::Text(_) if is_in_code_block => {}
            Event::Code(_) => structure.push("a code span".to_owned()),
            other => structure.push(format!("{other:?}")),
        }
    }
    structure
}

/// Texts made of what means something in Markdown or HTML, around an `x` that keeps them from being
/// empty.
const MARKUP: &str = concat!(
    r#"(`|```|````|~~~|\n|\n\n|\r|    |<b>|</div>|-->|"|'|&amp;|\\|\*|# |\| |\[a\]\(b\)|\{#a\}|\x1b|\x00|é){0,9}"#,
    "x",
    r"(`|```|\n|\\| #){0,3}",
);

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn text_cannot_change_the_structure_of_the_markdown(text in MARKUP) {
        let plain = stories::everywhere("x").markdown();
        let page = stories::everywhere(&text).markdown();
        prop_assert_eq!(structure(&page), structure(&plain));
    }

    #[test]
    fn text_cannot_add_tags_to_the_html(text in MARKUP) {
        let plain = stories::everywhere("x").html();
        let page = stories::everywhere(&text).html();
        for tag in ["<b>", "-->", "<script", "</template>"] {
            prop_assert_eq!(page.matches(tag).count(), plain.matches(tag).count(), "{}", tag);
        }
        prop_assert_eq!(page.matches("<div").count(), page.matches("</div>").count());
    }
}

#[test]
fn control_characters_are_spelled_out() {
    check_both(
        &stories::everywhere("a\x1b[2Jb\u{202e}c\rd\0\u{9b}"),
        &[r"a\u{1b}[2Jb\u{202e}c\rd\u{0}\u{9b}"],
        &["\x1b", "\u{202e}", "\r", "\0", "\u{9b}"],
    );
}

#[test]
fn every_kind_of_record_is_shown() {
    let labels = [
        "Reasoning",
        "Broken arguments",
        "Arguments as it ran",
        "Arguments shown",
        "Waited for",
        "Noted",
        "Model call",
        "Records were lost here",
        "Asked to stop by",
        "Queued, and not yet shown to the model",
    ];
    check_both(&stories::everywhere("x"), &labels, &[]);
}

#[test]
fn only_images_of_known_types_are_embedded() {
    let page = stories::everywhere("image/svg+xml").html();
    assert!(page.contains(r#"src="data:image/png;"#));
    assert!(!page.contains(r#"src="data:image/svg"#));
}

/// Where a long log stands when the test may add something to it.
struct Position {
    /// Which turn of the second half comes next, from 0.
    turn: usize,
    /// The messages of the first half, by their `seq`. Each turn has a prompt and a reply.
    first_half: Vec<u64>,
    end_of_first_half: u64,
}

/// `turns` turns, and then as many again that each follow what `before_turn` logs.
fn long_log(turns: usize, before_turn: fn(&mut Log, &Position)) -> Log {
    let text = "word ".repeat(40);
    let mut log = Log::new("long", "/");
    for _ in 0..turns {
        log.prompt(&text).reply(&text, [900, 800, 9]).done();
    }
    let mut position =
        Position { turn: 0, first_half: log.message_seqs(), end_of_first_half: log.seq() };
    for turn in 0..turns {
        position.turn = turn;
        before_turn(&mut log, &position);
        log.prompt(&text).reply(&text, [900, 800, 9]).done();
    }
    log
}

/// Checks that a turn adds as much to the page of a long log as to that of a short one, within 3%.
#[track_caller]
fn check_linear_growth(before_turn: fn(&mut Log, &Position)) {
    for (format, render) in FORMATS {
        let size = |turns| render(&long_log(turns, before_turn).records).unwrap().len();
        let early = (size(40) - size(20)) / 20;
        let late = (size(160) - size(40)) / 120;
        assert!(late * 100 < early * 103, "{format}: a turn took {early} bytes, and later {late}");
    }
}

#[test]
fn a_page_grows_in_step_with_its_log() {
    check_linear_growth(|_, _| {});
}

#[test]
fn a_rewrite_does_not_repeat_the_conversation() {
    check_linear_growth(|log, at| {
        let prompt = at.first_half[2 * at.turn];
        log.add(SurfaceReplace::new([Edit::rewrite(prompt, "short")]));
    });
}

#[test]
fn a_rewind_does_not_repeat_the_conversation() {
    check_linear_growth(|log, at| {
        let to = if at.turn.is_multiple_of(2) { 1 } else { at.end_of_first_half };
        log.add(SessionRewind::new(to));
    });
}

#[test]
fn a_collapse_does_not_list_the_messages_that_it_removes() {
    check_linear_growth(|log, at| {
        let first = at.first_half[0];
        let last = at.first_half[at.first_half.len() - 1];
        log.add(SessionRewind::new(at.end_of_first_half));
        log.add(SurfaceReplace::new([Edit::collapse(first, last, None)]));
    });
}

#[test]
fn a_rewind_that_is_itself_rewound_undoes_nothing() {
    let mut log = Log::new("s", "/");
    log.prompt("One").reply("1", [0; 3]).done();
    let end_of_first_turn = log.seq();
    log.add(SessionRewind::new(1_u64));
    log.prompt("Two").reply("2", [0; 3]).done();
    log.add(SessionRewind::new(end_of_first_turn));

    let page = log.markdown();

    let turns: Vec<&str> = page.lines().filter(|line| line.starts_with("## ")).collect();
    assert_eq!(turns, ["## Turn 1", "## Turn 2 (rewound)", "## Where the money went"]);
}

#[test]
fn a_log_can_end_anywhere() {
    let whole = stories::bug_fix().records;
    for length in 0..=whole.len() {
        let records = &whole[..length];
        let is_open = State::fold(records, |_, _| {}).unwrap().turn().is_some();
        for (format, render) in FORMATS {
            let says_open = render(records).unwrap().contains("The turn is still open");
            assert_eq!(says_open, is_open, "{format}, after {length} records");
        }
    }
}

#[test]
fn a_broken_log_is_an_error_that_names_the_record() {
    let mut log = Log::new("s", "/");
    log.add(StepEnd::new());
    for (format, render) in FORMATS {
        let error = render(&log.records).unwrap_err().to_string();
        assert_eq!(error, "step/end cannot be record 2: no step is open", "{format}");
    }
}

#[test]
fn what_follows_an_unknown_record_is_shown_but_not_interpreted() {
    let unknown = Record::decode(2, br#"{"seq":2,"time":0,"type":"time/travel"}"#).unwrap();
    let mut log = Log::new("s", "/");
    log.add(unknown.event).prompt("Still here");

    let present = ["does not know", "time/travel", "Not interpreted", "Still here"];
    check_both(&log, &present, &["Step 1"]);
}

#[test]
fn wild_figures_and_clocks_are_survived() {
    let mut log = Log::new("s", "/");
    log.prompt("Hi").reply("Hello", [u64::MAX; 3]);
    let id = log.call("look", json!({}));
    log.start(&id).ok(&id, "").done();
    // A clock that is far in the future, and runs backwards.
    for record in &mut log.records {
        record.time = u64::MAX - record.seq;
    }

    check_both(&log, &["18,446,744,073,709,551,615 in, 100% cached", "an unknown time"], &["NaN"]);
}

#[test]
fn only_calls_that_overlapped_are_side_by_side() {
    let mut log = Log::new("s", "/");
    log.prompt("Go").reply("", [0; 3]);
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| log.call(name, json!({})));
    log.start(&a).start(&c);
    log.add(ToolResult::new(d, ToolOutcome::Denied, "No"));
    log.ok(&a, "").ok(&c, "");
    log.start(&b);

    let page = log.markdown();

    let is_about_calls = |line: &&str| line.starts_with("####") || line.contains("side by side");
    let lines: Vec<&str> = page.lines().filter(is_about_calls).collect();
    let expected = [
        "The next 2 calls ran side by side.",
        "#### `a` `{}`: `ok`, 0 ms",
        "#### `c` `{}`: `ok`, 0 ms",
        "#### `d` `{}`: `denied`",
        "#### `b` `{}`: `open`",
    ];
    assert_eq!(lines, expected);
}
