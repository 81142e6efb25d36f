use super::*;
use crate::row::text_of;
use minidsh_session_api::ToolOutcome;
use minidsh_tools_api::CallKind;

const DIFF: &str = "--- a\n+++ a\n@@ -1 +1 @@\n-old\n+new\n";

fn ended(kind: CallKind, outcome: ToolOutcome, output: &str, diff: Option<&str>) -> Activity {
    let key = ("s".parse().unwrap(), "call_1".to_owned());
    let call = ShownCall { key, name: "tool".into(), subject: "it".into(), kind };
    let end =
        CallEnd { outcome, output: output.into(), notice: None, diff: diff.map(String::from) };
    Activity::CallEnded(call, Box::new(end))
}

fn numbers(last: usize) -> String {
    (1..=last).map(|number| format!("{number}\n")).collect()
}

fn new_text(transcript: &mut Transcript) -> String {
    let rows: Vec<Row> =
        transcript.take_finished().into_iter().map(|printed| printed.row).collect();
    text_of(&rows)
}

fn chat() -> Transcript {
    Transcript::new(Detail::Conversation, Paint::Nothing)
}

#[test]
fn a_command_shows_its_last_lines_more_if_it_fails_and_all_on_request() {
    let mut transcript = chat();
    transcript.add(ended(
        CallKind::Execute,
        ToolOutcome::Ok,
        &(numbers(6) + "[exit status 0]"),
        None,
    ));
    let expected = "✓ tool it\n    … 2 earlier lines (ctrl-o)\n    3\n    4\n    5\n    6\n";
    assert_eq!(new_text(&mut transcript), expected);

    transcript.add(ended(CallKind::Execute, ToolOutcome::Error, &numbers(12), None));
    assert_eq!(new_text(&mut transcript).lines().count(), 13);

    transcript.unfold();
    assert_eq!(new_text(&mut transcript), format!("\n✓ tool it\n{}", numbers(6)));
}

#[test]
fn a_diff_that_was_approved_is_not_shown_again() {
    let mut transcript = chat();
    transcript.add(Activity::DiffShown(DIFF.into()));
    transcript.add(ended(CallKind::Edit, ToolOutcome::Ok, "", Some(DIFF)));
    assert_eq!(new_text(&mut transcript), "✓ tool it\n");

    transcript.add(ended(CallKind::Edit, ToolOutcome::Ok, "", Some(DIFF)));
    assert_eq!(new_text(&mut transcript), "✓ tool it\n    @@ -1 +1 @@\n    -old\n    +new\n");
}

#[test]
fn reasoning_is_folded_until_it_is_asked_for() {
    let mut transcript = chat();
    let think = |transcript: &mut Transcript| {
        transcript.add(Activity::Reasoning("first\nsecond".into()));
        transcript.add(Activity::ReplyEnded);
        new_text(transcript)
    };
    assert_eq!(think(&mut transcript), "~ first second (ctrl-o)\n");
    transcript.toggle_reasoning();
    assert_eq!(think(&mut transcript), "~ first\n~ second\n");
}

#[test]
fn a_file_of_progress_gets_only_the_cause_of_a_failure() {
    let mut transcript = Transcript::new(Detail::Calls, Paint::Nothing);
    transcript.add(ended(CallKind::Execute, ToolOutcome::Error, &numbers(3), None));
    assert_eq!(new_text(&mut transcript), "✗ tool it\n    error: 3\n");
}
