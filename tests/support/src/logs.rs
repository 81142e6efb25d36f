//! Arbitrary logs that the grammar accepts: random events are offered, and it keeps those that fit.
//!
//! A seed stands for one log, which is how a failure is found again. So the order in which random
//! numbers are drawn here must not change.

use fastrand::Rng;
use minidsh_llm_api::{ErrorKind, ModelError, StopReason, Usage};
use minidsh_message::Block;
use minidsh_session_api::{
    ApprovalDecision, ApprovalRequest, AssistantMessage, Delivery, Edit, Effect, EndReason, Event,
    InputQueued, RequestError, Session, SessionError, SessionRepair, SessionRewind, State, StepEnd,
    StepStart, SurfaceReplace, ToolCalled, ToolOutcome, ToolResult, ToolStart, ToolSuspend,
    TurnCancel, TurnEnd, TurnStart, USER, UserMessage, Wait,
};
use serde_json::{Value, json};
use std::sync::Arc;

/// Blank texts, which providers refuse, and texts that need escaping.
const TEXTS: [&str; 6] = ["", " \n", "hello", "你好 🦀", "a \"quote\" \\ \0 [", "]}"];

const STOP_REASONS: [StopReason; 4] =
    [StopReason::EndTurn, StopReason::ToolUse, StopReason::MaxTokens, StopReason::Cancelled];

const OUTCOMES: [ToolOutcome; 5] = [
    ToolOutcome::Ok,
    ToolOutcome::Error,
    ToolOutcome::Denied,
    ToolOutcome::NotRun,
    ToolOutcome::Unknown,
];

/// Offers `offers` random batches to `session`, and calls `accepted` after each that it takes.
///
/// # Panics
/// If a batch that is rejected changes the session, or an append fails for another reason.
pub async fn fill(
    session: &Arc<dyn Session>,
    seed: u64,
    offers: usize,
    mut accepted: impl AsyncFnMut(&State),
) {
    let mut rng = Rng::with_seed(seed);
    for _ in 0..offers {
        let before = session.state();
        let batch = random_batch(&mut rng, &before);
        match session.append_all(batch).await {
            Ok(()) => accepted(&session.state()).await,
            Err(SessionError::Rejected { .. }) => {
                assert!(session.state() == before, "a rejected batch changes nothing");
            }
            Err(other) => panic!("seed {seed}: {other}"),
        }
    }
}

/// A batch that refers to calls and entries of `state`, so that it has a fair chance to fit.
fn random_batch(rng: &mut Rng, state: &State) -> Vec<Event> {
    let seq = state.seq() + 1;
    let call_id = random_call_id(rng, state);
    let text = pick(rng, &TEXTS);
    let first = random_entry(rng, state);
    let last = random_entry(rng, state);
    let outcome = pick(rng, &OUTCOMES);

    // An arm's share of the 32 is its event's weight, and a guard makes it rarer still. All that is
    // left goes to results, since a step cannot end until each of its calls has one.
    let event: Event = match rng.usize(..32) {
        0 => InputQueued::new(InputQueued::id_at(seq), text, Delivery::NextTurn).into(),
        1 | 2 => turn_start(rng, state).into(),
        3 if one_in(rng, 8) => TurnCancel::new(USER, EndReason::Interrupted).into(),
        4 => TurnEnd::new(pick(rng, &[EndReason::Done, EndReason::StepLimit])).into(),
        5..=7 => StepStart::new().into(),
        8..=10 => StepEnd::new().into(),
        11 | 12 => user_message(rng, state, text).into(),
        13 if rng.bool() => RequestError::new(ModelError::new(ErrorKind::Other, text)).into(),
        14..=16 => return reply_with_calls(rng, seq),
        17 => ApprovalRequest::new(call_id, "look", json!({})).into(),
        18 => ApprovalDecision::new(call_id, rng.bool()).into(),
        19 | 20 => ToolStart::new(call_id, pick(rng, &[Effect::Read, Effect::Once])).into(),
        21 => ToolSuspend::new(call_id, Wait::External(text.into())).into(),
        22 => SurfaceReplace::new([Edit::rewrite(first, text), Edit::strip(last)]).into(),
        23 => {
            let summary = if rng.bool() { Some(text.to_owned()) } else { None };
            SurfaceReplace::new([Edit::collapse(first, last, summary)]).into()
        }
        24 if rng.bool() => SessionRewind::new(rng.u64(1..seq)).into(),
        25 if one_in(rng, 8) => SessionRepair::new(text).into(),
        _ => ToolResult::new(call_id, outcome, text).blocks(sometimes_media(rng, text)).into(),
    };
    vec![event]
}

/// The id of a call of the open step, or of no call if there is none.
fn random_call_id(rng: &mut Rng, state: &State) -> String {
    if let Some(step) = state.step()
        && let Some(call) = rng.choice(&step.calls)
    {
        return call.called.id.clone();
    }
    "none".to_owned()
}

/// The `seq` of an entry of the surface, or 1, which is that of no entry.
fn random_entry(rng: &mut Rng, state: &State) -> u64 {
    let mut seqs: Vec<u64> = state.surface().places().iter().map(|place| place.seq).collect();
    seqs.push(1);
    pick(rng, &seqs)
}

/// The start of a new turn, or of one that resumes the last.
fn turn_start(rng: &mut Rng, state: &State) -> TurnStart {
    match state.last_turn() {
        Some(turn) if rng.bool() => TurnStart::new().resumes(turn.number),
        _ => TurnStart::new(),
    }
}

/// A message that claims the oldest queued input, if there is one.
fn user_message(rng: &mut Rng, state: &State, text: &str) -> UserMessage {
    let input_id = state.queue().next().map(|input| input.id.clone());
    UserMessage::new(text, USER).blocks(sometimes_media(rng, text)).input(input_id)
}

fn sometimes_media(rng: &mut Rng, text: &str) -> Vec<Block> {
    if one_in(rng, 5) {
        vec![Block::text(text), Block::image("image/png", "AAAA"), Block::pdf("a.pdf", "JVBE")]
    } else {
        Vec::new()
    }
}

/// A reply that will be logged at `seq`, and up to three calls after it.
fn reply_with_calls(rng: &mut Rng, seq: u64) -> Vec<Event> {
    let mut batch = vec![reply(rng).into()];
    for offset in 1..rng.u64(1..5) {
        batch.push(awkward_call(rng, seq + offset).into());
    }
    batch
}

/// A reply as one of the protocols leaves it.
fn reply(rng: &mut Rng) -> AssistantMessage {
    let provider = pick(rng, &["chat", "responses", "anthropic", "google"]);
    let model = pick(rng, &["m", "m", "other"]);
    let content = pick(rng, &TEXTS);

    let mut blocks =
        vec![reasoning(rng, provider, model), Block::text(content), Block::call(Value::Null)];
    if provider == "anthropic" && rng.bool() {
        let unknown_block = json!({"type": "blob", "hash": "00"});
        blocks.push(serde_json::from_value(unknown_block).unwrap());
    }
    rng.shuffle(&mut blocks);

    let stop_reason = pick(rng, &STOP_REASONS);
    let usage = Usage::new(rng.u64(..100), 1);
    let reply = AssistantMessage::new(content, stop_reason, usage).provider(provider).model(model);
    if rng.bool() { reply.blocks(blocks) } else { reply }
}

/// Reasoning in the form of `provider`. It names its author, so that a test can see whether it is
/// ever sent to another model.
fn reasoning(rng: &mut Rng, provider: &str, model: &str) -> Block {
    let secret = format!("secret-of-{provider}-{model};");
    let data = match provider {
        "chat" => json!({"field": "reasoning_content"}),
        "google" => json!({"thoughtSignature": "c2lnbmVk"}),
        "responses" => {
            let encrypted = pick(rng, &[secret.as_str(), ""]);
            json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": encrypted})
        }
        _ => {
            let signature = pick(rng, &[secret.as_str(), ""]);
            json!({"signature": signature})
        }
    };
    Block::reasoning(secret, data)
}

/// A call that will be logged at `seq`. A provider may well refuse its name, its id or its arguments.
fn awkward_call(rng: &mut Rng, seq: u64) -> ToolCalled {
    let long_name = "x".repeat(70);
    let name = pick(rng, &["look", "a.b c", "", &long_name]);
    let args = json!({"at": pick(rng, &TEXTS)});

    let long_id = "i".repeat(90);
    let provider_ids =
        [None, Some("c1"), Some("functions.look:0"), Some("c00000001"), Some(&long_id)];
    let provider_id = pick(rng, &provider_ids).map(String::from);

    let call = ToolCalled::new(ToolCalled::id_at(seq), name, args).provider_id(provider_id);
    if one_in(rng, 6) { call.raw_args("{oops".to_owned()) } else { call }
}

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn one_in(rng: &mut Rng, times: usize) -> bool {
    rng.usize(..times) == 0
}
