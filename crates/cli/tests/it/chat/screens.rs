//! What the screen looks like.

use super::Terminal;
use crate::desk::{Desk, assert_has, assert_lacks, until};
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;

const ANSWER: &str = "# Found it\n\nThe **total** skips the last item, as [the report](https://example.com/7) \
    says, because the range ends one too early.\n\n- `sum` is mended\n- 你好 is wide\n\n\
    | Case | Before | After |\n|---|--:|--:|\n| an empty cart | 0 | 0 |\n| a cart with three items in it | 30 | 60 |\n\n\
    ```json\n{\"total\": 60}\n```";

#[test]
#[ignore = "needs tmux"]
fn a_turn_at_three_widths() {
    for columns in [40, 80, 200] {
        let desk = Desk::new([
            chat_calls("shell", json!({"command": "seq 20; exit 1"})),
            chat_calls("edit_file", json!({"path": "sum", "old": "n - 1", "new": "n"})),
            chat_says(ANSWER),
        ]);
        desk.write("project/sum", "for i in 0..n - 1\n");
        let terminal = Terminal::of(desk, columns);
        terminal.starts("", "--session s --allow 'shell(*)' --prices 1,2 'fix the total'");
        terminal.is_asked();
        insta::assert_snapshot!(format!("approval_{columns}"), without_times(&terminal.screen()));

        terminal.presses("y");
        terminal.rests_at("\"total\": 60");
        terminal.writes("a draft that is long enough to wrap on a narrow screen");
        terminal.sees("screen");
        insta::assert_snapshot!(format!("answer_{columns}"), without_times(&terminal.screen()));
    }
}

/// On a busy machine, a call may take long enough for its time to be shown.
fn without_times(screen: &str) -> String {
    let without_time = |line: &str| match line.rsplit_once(' ') {
        Some((call, time))
            if time.strip_suffix('s').is_some_and(|time| time.parse::<f32>().is_ok()) =>
        {
            call.to_owned()
        }
        _ => line.to_owned(),
    };
    screen.lines().map(without_time).collect::<Vec<_>>().join("\n")
}

#[test]
#[ignore = "needs tmux"]
fn escapes_of_a_model_or_a_tool_are_spelt_out() {
    let escapes = "\x1b]0;owned\x07\x1b[2J";
    let answers = [
        chat_calls("write_file", json!({"path": "a", "content": escapes})).into(),
        chat_says(&format!("{escapes} **bold**")).into(),
    ];
    let terminal = Terminal::chat(answers, "MINIDSH_PERMISSIONS=all");
    terminal.types("go");
    terminal.rests_at("bold");
    terminal.types("!cat a");
    terminal.rests_at("goes with");

    assert_eq!(terminal.screen().matches(r"\u{1b}]0;owned").count(), 3);
    assert_lacks(&terminal.reports("#{pane_title}"), "owned");
    assert_has(&terminal.screen_with_styles(), "\x1b[1mbold");
}

#[test]
#[ignore = "needs tmux"]
fn with_no_color_nothing_has_a_colour() {
    let answers =
        [chat_calls("shell", json!({"command": "true"})).into(), chat_says(ANSWER).into()];
    let terminal = Terminal::chat(answers, "NO_COLOR=1");
    terminal.types("go");
    terminal.is_asked();
    terminal.presses("y");
    terminal.rests_at("\"total\": 60");

    assert_has(&terminal.screen(), "`sum` is mended");
    for colour in 31..=38 {
        assert_lacks(&terminal.screen_with_styles(), &format!("\x1b[{colour}"));
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_dumb_terminal_gets_no_escape_at_all() {
    let answers =
        [chat_calls("shell", json!({"command": "true"})).into(), chat_says("**Done**").into()];
    let terminal = Terminal::chat(answers, "TERM=dumb");
    terminal.tmux(&["pipe-pane", &format!("cat > {}", terminal.desk.at("raw").display())]);
    terminal.types("go");
    terminal.is_asked();
    terminal.presses("y");
    until("the answer", || terminal.desk.read("raw").is_some_and(|raw| raw.contains("Done")));
    assert_lacks(&terminal.desk.read("raw").unwrap(), "\x1b");
}

#[test]
#[ignore = "needs tmux"]
fn resizing_leaves_nothing_stale() {
    let earlier = chat_says(&format!("{}Ready.", "- a row\n".repeat(15)));
    let command = chat_calls("shell", json!({"command": "echo began; sleep 60"}));
    let terminal = Terminal::chat([earlier.into(), command.into()], "MINIDSH_PERMISSIONS=all");
    // tmux makes room for rewrapped rows by pushing the top ones into the scrollback, where nothing
    // can erase them. An earlier turn keeps the live rows away from the top.
    terminal.types("list");
    terminal.rests_at("Ready.");
    terminal.types("go");
    terminal.sees("    began");
    terminal.writes(&"draft ".repeat(20));
    for (columns, words_in_a_row) in [(80, 12), (45, 7), (120, 19), (30, 4), (80, 12)] {
        terminal.tmux(&["resize-window", "-x", &columns.to_string()]);
        let row = format!("\n┃{}\n┃", " draft".repeat(words_in_a_row));
        terminal.sees(&row);
    }

    let all = terminal.tmux(&["capture-pane", "-p", "-S", "-"]);
    assert_eq!(all.matches("draft").count(), 20, "{all}");
    assert_eq!(all.matches("m · all").count(), 1, "{all}");
    assert_eq!(all.matches("shell echo began").count(), 1, "{all}");
    assert_has(&all, "› go");
}
