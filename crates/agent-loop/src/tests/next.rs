//! A table of logs, and the action that each calls for.

use super::fixture::overflow;
use crate::{Action, next};
use minidsh_llm_api::{StopReason, Usage};
use minidsh_message::Block;
use minidsh_session_api::{
    ApprovalDecision, ApprovalRequest, AssistantMessage, Delivery, Effect, EndReason, Event,
    FORMAT, InputQueued, Limits, Prices, Record, RequestError, SessionConfig, SessionStart, State,
    StepEnd, StepStart, ToolCalled, ToolOutcome, ToolResult, ToolStart, ToolSuspend, TurnCancel,
    TurnEnd, TurnStart, USER, UserMessage, Wait,
};
use serde_json::json;
use std::sync::Arc;

/// `Action::Record` of these events.
macro_rules! record {
    ($($event:expr),+ $(,)?) => { Action::Record(vec![$($event.into()),+]) };
}

/// The ids of the calls in [`two_calls`].
const FIRST: &str = "call_7";
const SECOND: &str = "call_8";

/// The state of a log that is written one event at a time.
struct Log(State);

impl Log {
    fn new() -> Log {
        Log(State::default()).and(SessionStart::new(FORMAT, "s", "uid"))
    }

    #[track_caller]
    fn and(mut self, event: impl Into<Event>) -> Log {
        self.0.apply(&Record::new(self.0.seq() + 1, 0, event.into())).unwrap();
        self
    }

    /// Sets limits, at prices that make a million tokens cost 1.
    fn limited(self, set: fn(&mut Limits)) -> Log {
        let mut config = SessionConfig::new().prices(Prices::new(1.0, 1.0));
        set(&mut config.limits);
        self.and(config)
    }

    fn resumed_after(self, reason: EndReason) -> Log {
        self.and(TurnEnd::new(reason)).and(TurnStart::new().resumes(1_u64))
    }
}

#[track_caller]
fn check<const N: usize>(rows: [(&str, Log, Action); N]) {
    for (name, Log(state), expected) in rows {
        assert_eq!(next(&state), expected, "{name}");
    }
}

fn prompt(text: &str) -> InputQueued {
    InputQueued::new(text, text, Delivery::NextTurn)
}

fn steering(text: &str) -> InputQueued {
    InputQueued::new(text, text, Delivery::NextStep)
}

/// The message that claims the input `text`.
fn shown(text: &str) -> UserMessage {
    UserMessage::new(text, USER).input(text.to_owned())
}

fn interrupt() -> TurnCancel {
    TurnCancel::new(USER, EndReason::Interrupted)
}

fn ask(id: &str) -> ApprovalRequest {
    ApprovalRequest::new(id, "work", json!({}))
}

fn refused(id: &str) -> ToolResult {
    ToolResult::new(id, ToolOutcome::Denied, "no")
}

/// A turn whose first step has yet to send its request.
fn asking() -> Log {
    Log::new().and(prompt("go")).and(TurnStart::new()).and(StepStart::new()).and(shown("go"))
}

/// The first reply, which takes half a million tokens.
fn replied(stop: StopReason) -> Log {
    asking().and(AssistantMessage::new("Well", stop, Usage::new(400_000, 100_000)))
}

fn after_step(stop: StopReason) -> Log {
    replied(stop).and(StepEnd::new())
}

fn two_calls() -> Log {
    replied(StopReason::ToolUse)
        .and(ToolCalled::new(FIRST, "work", json!({})))
        .and(ToolCalled::new(SECOND, "work", json!({})))
}

/// One step has ended, with results that the model has yet to see.
fn after_calls() -> Log {
    two_calls().and(refused(FIRST)).and(refused(SECOND)).and(StepEnd::new())
}

#[test]
fn between_turns() {
    let done = || after_step(StopReason::EndTurn).and(TurnEnd::new(EndReason::Done));
    let interrupted = || {
        let stopping = after_calls().and(prompt("later")).and(interrupt());
        stopping.and(TurnEnd::new(EndReason::Interrupted))
    };
    check([
        ("a new log", Log::new(), Action::Idle),
        ("a prompt", Log::new().and(prompt("go")), record![TurnStart::new()]),
        ("steering", Log::new().and(steering("go")), record![TurnStart::new()]),
        ("a finished turn", done(), Action::Idle),
        ("a follow-up", done().and(prompt("more")), record![TurnStart::new()]),
        ("an unfinished turn", after_calls().and(TurnEnd::new(EndReason::StepLimit)), Action::Idle),
        ("a queue that an interrupt holds", interrupted(), Action::Idle),
        ("input after the interrupt", interrupted().and(prompt("new")), record![TurnStart::new()]),
    ]);
}

#[test]
fn the_input_that_a_step_claims() {
    let started = || Log::new().and(TurnStart::new());
    let image = vec![Block::image("image/png", "AAAA")];
    check([
        (
            "a new turn takes one prompt and all steering, oldest first",
            started().and(steering("a")).and(prompt("b")).and(prompt("c")).and(steering("d")),
            record![StepStart::new(), shown("a"), shown("b"), shown("d")],
        ),
        (
            "a later step takes only steering",
            after_calls().and(prompt("a")).and(steering("b")),
            record![StepStart::new(), shown("b")],
        ),
        ("results need no input", after_calls(), record![StepStart::new()]),
        (
            "steering keeps a finished turn going",
            after_step(StopReason::EndTurn).and(steering("a")),
            record![StepStart::new(), shown("a")],
        ),
        (
            "a prompt does not",
            after_step(StopReason::EndTurn).and(prompt("a")),
            record![TurnEnd::new(EndReason::Done)],
        ),
        (
            "an input keeps its source and its blocks",
            started().and(prompt("a").source("camera".to_owned()).blocks(image.clone())),
            record![
                StepStart::new(),
                UserMessage::new("a", "camera").blocks(image).input("a".to_owned())
            ],
        ),
    ]);
}

#[test]
fn after_a_reply_without_calls() {
    let cut_off = || after_step(StopReason::MaxTokens).resumed_after(EndReason::OutputLimit);
    let go_on = "Your last reply was cut off. Go on from where it stopped.";
    check([
        ("finished", after_step(StopReason::EndTurn), record![TurnEnd::new(EndReason::Done)]),
        ("declined", after_step(StopReason::Refusal), record![TurnEnd::new(EndReason::Refused)]),
        (
            "cut off",
            after_step(StopReason::MaxTokens),
            record![TurnEnd::new(EndReason::OutputLimit)],
        ),
        ("paused", after_step(StopReason::Paused), record![StepStart::new()]),
        (
            "cut off and resumed",
            cut_off(),
            record![StepStart::new(), UserMessage::new(go_on, "agent-loop")],
        ),
        (
            "cut off, resumed and steered",
            cut_off().and(steering("a")),
            record![StepStart::new(), shown("a")],
        ),
    ]);
}

#[test]
fn limits_at_their_boundaries() {
    // One step has spent 500,000 tokens, at a cost of 0.5.
    let spent = |set| {
        let priced = Log::new().limited(set).and(TurnStart::new()).and(StepStart::new());
        let reply = AssistantMessage::new("Well", StopReason::Paused, Usage::new(400_000, 100_000));
        priced.and(reply).and(StepEnd::new())
    };
    let goes_on = || record![StepStart::new()];
    let ends = |reason: EndReason| record![TurnEnd::new(reason)];
    check([
        ("a step left", spent(|limits| limits.steps = 2), goes_on()),
        ("no step left", spent(|limits| limits.steps = 1), ends(EndReason::StepLimit)),
        ("a token left", spent(|limits| limits.tokens = Some(500_001)), goes_on()),
        (
            "no token left",
            spent(|limits| limits.tokens = Some(500_000)),
            ends(EndReason::TokenLimit),
        ),
        ("tokens overspent", spent(|limits| limits.tokens = Some(1)), ends(EndReason::TokenLimit)),
        ("money left", spent(|limits| limits.cost = Some(0.500_001)), goes_on()),
        ("no money left", spent(|limits| limits.cost = Some(0.5)), ends(EndReason::CostLimit)),
        ("money overspent", spent(|limits| limits.cost = Some(0.1)), ends(EndReason::CostLimit)),
    ]);
}

#[test]
fn limits_among_other_things() {
    let nothing: fn(&mut Limits) = |limits| {
        limits.steps = 1;
        limits.tokens = Some(0);
        limits.cost = Some(0.0);
    };
    check([
        (
            "the first step is always allowed",
            Log::new().limited(nothing).and(prompt("go")).and(TurnStart::new()),
            record![StepStart::new(), shown("go")],
        ),
        (
            "so is the first after a resume",
            after_calls().limited(nothing).resumed_after(EndReason::StepLimit),
            record![StepStart::new()],
        ),
        (
            "the step limit is named first, and steering does not pass it",
            after_calls().limited(nothing).and(steering("a")),
            record![TurnEnd::new(EndReason::StepLimit)],
        ),
        (
            "a turn that finishes at its limit is done",
            after_step(StopReason::EndTurn).limited(nothing),
            record![TurnEnd::new(EndReason::Done)],
        ),
    ]);
}

#[test]
fn a_steps_request() {
    let failed = || asking().and(RequestError::new(overflow()));
    check([
        ("not sent", asking(), Action::CallModel),
        ("answered", replied(StopReason::EndTurn), record![StepEnd::new()]),
        ("failed", failed(), Action::Mend(Arc::new(overflow()))),
        ("failed and mended", failed().and(SessionConfig::new()), record![StepEnd::new()]),
        ("failed, and its step ended", failed().and(StepEnd::new()), record![StepStart::new()]),
    ]);
}

#[test]
fn a_steps_calls() {
    let held = || two_calls().and(ask(FIRST)).and(ToolSuspend::new(SECOND, Wait::EarlierCall));
    let running = || two_calls().and(refused(FIRST)).and(ToolStart::new(SECOND, Effect::Read));
    let outside = ToolSuspend::new(SECOND, Wait::External("a build".into()));
    check([
        ("both ready", two_calls(), Action::RunTools),
        ("one started, as after a crash", running(), Action::RunTools),
        ("one waits and one is ready", two_calls().and(ask(FIRST)), Action::RunTools),
        ("both wait", two_calls().and(ask(FIRST)).and(ask(SECOND)), Action::Suspend),
        ("one waits for something outside", running().and(outside), Action::Suspend),
        ("one waits and holds the other", held(), Action::Suspend),
        ("the first is decided", held().and(ApprovalDecision::new(FIRST, true)), Action::RunTools),
        ("only the held one is left", held().and(refused(FIRST)), Action::RunTools),
        (
            "both done",
            two_calls().and(refused(FIRST)).and(refused(SECOND)),
            record![StepEnd::new()],
        ),
    ]);
}

#[test]
fn a_cancelled_turn() {
    let end = || TurnEnd::new(EndReason::Interrupted);
    let not_run =
        |id: &str| ToolResult::new(id, ToolOutcome::NotRun, "Not run: the turn was stopped first.");
    let unknown = ToolResult::new(
        FIRST,
        ToolOutcome::Unknown,
        "Outcome unknown: the call was interrupted, and may or may not have had its effect. \
        Check before you repeat it.",
    );
    let stuck = TurnCancel::new("plugin", EndReason::Stuck).detail("again".to_owned());
    check([
        ("between steps", after_calls().and(steering("a")).and(interrupt()), record![end()]),
        ("before the reply", asking().and(interrupt()), record![StepEnd::new(), end()]),
        (
            "with a call that started and one that did not",
            two_calls().and(ToolStart::new(FIRST, Effect::Once)).and(interrupt()),
            record![unknown, not_run(SECOND), StepEnd::new(), end()],
        ),
        (
            "with a call that is done and one that waits",
            two_calls().and(refused(FIRST)).and(ask(SECOND)).and(interrupt()),
            record![not_run(SECOND), StepEnd::new(), end()],
        ),
        (
            "the first cancel gives the reason",
            after_calls().and(stuck).and(interrupt()),
            record![TurnEnd::new(EndReason::Stuck).detail("again".to_owned())],
        ),
    ]);
}
