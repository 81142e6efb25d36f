use crate::test_states::{call_at, in_step, in_turn, reply};
use crate::{
    AssistantMessage, Edit, Effect, EndReason, Event, FORMAT, Record, SessionRewind, SessionStart,
    State, StepEnd, StepStart, SurfaceReplace, ToolOutcome, ToolResult, ToolStart, TurnEnd,
    TurnStart, USER, UserMessage,
};
use minidsh_llm_api::{StopReason, Usage};
use minidsh_message::{Block, Origin};
use serde_json::json;
use std::sync::Arc;

const WHOLE: &str = "4:question 5:note 6:reply 7:first 8:second 14:answer";

fn image() -> Vec<Block> {
    vec![Block::image("image/png", "AAAA")]
}

/// In a step whose two calls have their results, which came in the opposite order.
fn before_step_end() -> State {
    in_step()
        .accepts(UserMessage::new("question", USER).blocks(image()))
        .accepts(UserMessage::new("note", "plugin"))
        .accepts(reply(StopReason::ToolUse).blocks(image()).provider("acme").model("large"))
        .accepts(call_at(7).provider_id("c1".to_owned()))
        .accepts(call_at(8).raw_args("{oops".to_owned()))
        .accepts(ToolStart::new("call_7", Effect::Read))
        .accepts(ToolResult::new("call_8", ToolOutcome::Error, "second"))
        .accepts(ToolResult::new("call_7", ToolOutcome::Ok, "first").blocks(image()))
}

/// After that step and one more. Its surface is [`WHOLE`].
fn two_steps() -> State {
    before_step_end()
        .accepts(StepEnd::new())
        .accepts(StepStart::new())
        .accepts(AssistantMessage::new("answer", StopReason::EndTurn, Usage::default()))
        .accepts(StepEnd::new())
}

/// Each entry as `seq:text`.
fn entries(state: &State) -> String {
    let surface = state.surface();
    assert_eq!(surface.places().len(), surface.messages().len());
    let entries: Vec<String> = (surface.places().iter().zip(surface.messages().iter()))
        .map(|(place, message)| format!("{}:{}", place.seq, message.content))
        .collect();
    entries.join(" ")
}

#[test]
fn a_reply_and_its_results_appear_when_their_step_ends_in_the_order_of_the_calls() {
    assert_eq!(entries(&before_step_end()), "4:question 5:note");
    assert_eq!(entries(&two_steps()), WHOLE);
}

#[test]
fn messages_carry_all_that_a_provider_needs() {
    let messages = two_steps().derive_messages();
    for index in [0, 2, 3] {
        assert_eq!(messages[index].blocks, image(), "message {index}");
    }

    let reply = &messages[2];
    assert_eq!(reply.origin, Some(Origin::new("acme", "large")));
    assert_eq!(reply.tool_calls[0].id, "call_7");
    assert_eq!(reply.tool_calls[0].arguments, json!({"amount": 1}));
    assert_eq!(reply.tool_calls[0].provider_id.as_deref(), Some("c1"));
    assert_eq!(reply.tool_calls[1].raw_arguments.as_deref(), Some("{oops"));

    assert_eq!(messages[3].tool_call_id.as_deref(), Some("call_7"));
    assert!(!messages[3].is_error);
    assert!(messages[4].is_error);
}

#[test]
fn only_the_users_own_words_are_marked_so() {
    let marks = |state: &State| -> Vec<bool> {
        state.surface().places().iter().map(|place| place.from_user).collect()
    };
    assert_eq!(marks(&two_steps()), [true, false, false, false, false, false]);

    let summary = SurfaceReplace::new([Edit::collapse(4, 8, Some("summary".into()))]);
    assert_eq!(marks(&two_steps().accepts(summary)), [false, false]);
}

#[test]
fn the_measure_is_that_of_the_last_reply_with_usage_until_an_edit() {
    assert_eq!(in_turn().surface().measured(), None);
    assert_eq!(two_steps().surface().measured(), Some((3, 13)));
    let edited = two_steps().accepts(SurfaceReplace::new([Edit::strip(14)]));
    assert_eq!(edited.surface().measured(), None);
}

#[test]
fn edits_change_the_entries_that_they_name() {
    #[track_caller]
    fn check(edits: &[Edit], expected: &str) {
        assert_eq!(entries(&two_steps().accepts(SurfaceReplace::new(edits))), expected);
    }
    check(&[], WHOLE);
    check(&[Edit::strip(6)], WHOLE);
    check(&[Edit::rewrite(7, "cut")], "4:question 5:note 6:reply 7:cut 8:second 14:answer");
    check(&[Edit::collapse(5, 8, Some("summary".into()))], "4:question 5:summary 14:answer");
    check(&[Edit::collapse(4, 14, None)], "");
    check(
        &[Edit::rewrite(4, "q"), Edit::collapse(5, 5, None), Edit::collapse(6, 8, None)],
        "4:q 14:answer",
    );
}

#[test]
fn edits_that_would_break_the_history_are_refused_together() {
    #[track_caller]
    fn check(edits: &[Edit], rule: &str) {
        two_steps().refuses(SurfaceReplace::new(edits), rule);
    }
    check(&[Edit::rewrite(4, "q"), Edit::strip(9)], "the surface has no such entry");
    check(&[Edit::collapse(4, 15, None)], "the surface has no such entry");

    let disorder = "its edits overlap or are out of order";
    check(&[Edit::strip(5), Edit::strip(4)], disorder);
    check(&[Edit::collapse(4, 5, None), Edit::strip(5)], disorder);
    check(&[Edit::collapse(5, 4, None)], disorder);

    let parted = "it parts a call from its result";
    check(&[Edit::collapse(4, 6, None)], parted);
    check(&[Edit::collapse(6, 7, None)], parted);
    check(&[Edit::collapse(7, 14, None)], parted);
}

#[test]
fn a_rewrite_and_a_strip_drop_blocks_and_keep_calls() {
    for edit in [Edit::strip(6), Edit::rewrite(6, "cut")] {
        let messages = two_steps().accepts(SurfaceReplace::new([edit.clone()])).derive_messages();
        assert_eq!(messages[2].blocks, [], "{edit:?}");
        assert_eq!(messages[2].tool_calls.len(), 2, "{edit:?}");
    }
}

#[test]
fn an_edit_shares_the_messages_that_it_leaves_alone() {
    let before = two_steps();
    let after = before.accepts(SurfaceReplace::new([Edit::strip(6)]));
    let first = |state: &State| state.surface().messages().get(0).unwrap().clone();
    assert!(Arc::ptr_eq(&first(&before), &first(&after)));
}

/// Six records, of which the third is the user's message and the fourth is the reply.
fn turn(text: &str) -> Vec<Event> {
    vec![
        TurnStart::new().into(),
        StepStart::new().into(),
        UserMessage::new(text, USER).into(),
        reply(StopReason::EndTurn).into(),
        StepEnd::new().into(),
        TurnEnd::new(EndReason::Done).into(),
    ]
}

fn rewind(to: u64) -> Vec<Event> {
    vec![SessionRewind::new(to).into()]
}

/// A log that has its start at 1, and then these events.
fn log(parts: &[Vec<Event>]) -> Vec<Record> {
    let mut records = vec![Record::new(1, 0, SessionStart::new(FORMAT, "s", "uid"))];
    for event in parts.concat() {
        records.push(Record::new(records.len() as u64 + 1, 0, event));
    }
    records
}

#[test]
fn a_rewind_restores_the_surface_as_it_was() {
    #[track_caller]
    fn check(parts: &[Vec<Event>], expected: &str) {
        let records = log(parts);
        let folded = State::fold(&records, |_, _| {}).unwrap();
        assert_eq!(entries(&folded), expected);
        assert_eq!(folded.refold(), None);

        // A reader of a stream folds the whole log first, and only then once more.
        let apply_all = |mut state: State| {
            for record in &records {
                state.apply(record).unwrap();
            }
            state
        };
        let first_fold = apply_all(State::default());
        assert_eq!(apply_all(first_fold.refold().unwrap()), folded);
    }
    let edit = |seq| vec![SurfaceReplace::new([Edit::rewrite(seq, "edited")]).into()];

    check(&[turn("a"), rewind(1)], "");
    check(&[turn("a"), turn("b"), rewind(7)], "4:a 5:reply");
    check(&[turn("a"), rewind(1), turn("b")], "11:b 12:reply");
    // Into the middle of a step, and to its very end.
    check(&[turn("a"), rewind(5)], "4:a");
    check(&[turn("a"), rewind(6)], "4:a 5:reply");
    // An edit before the rewind is undone, and one after it is not.
    check(&[turn("a"), edit(4), rewind(7)], "4:a 5:reply");
    check(&[turn("a"), rewind(1), turn("b"), edit(11)], "11:edited 12:reply");
    // A rewind to before another undoes that one, and a rewind to it or after it does not.
    check(&[turn("a"), rewind(1), turn("b"), rewind(7)], "4:a 5:reply");
    check(&[turn("a"), rewind(1), turn("b"), rewind(8)], "");
    check(&[turn("a"), rewind(1), turn("b"), rewind(11)], "11:b");
}

#[test]
fn a_fold_shows_each_record_once_with_the_true_surface_before_it() {
    let records = log(&[turn("a"), rewind(4), turn("b")]);
    let mut seen = Vec::new();
    State::fold(&records, |before, _| seen.push(entries(before))).unwrap();
    assert_eq!(seen.len(), records.len());
    assert_eq!(seen[7], "4:a 5:reply", "before the rewind");
    assert_eq!(seen[8], "4:a", "after the rewind");
}
