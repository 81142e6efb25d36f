//! Arbitrary logs that the grammar accepts: random events are offered, and it keeps those that fit.

use fastrand::Rng;
use minidsh_llm_api::{ErrorKind, ModelError, StopReason, Usage};
use minidsh_message::Block;
use minidsh_session_api::*;
use serde_json::{Value, json};

fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}

fn text(rng: &mut Rng) -> &'static str {
    pick(rng, &["", " \n", "hello", "你好 🦀", "a \"quote\" \\ \0 [", "]}"])
}

fn with_image(rng: &mut Rng, text: &str) -> Vec<Block> {
    if rng.usize(..5) == 0 {
        vec![Block::text(text), Block::image("image/png", "AAAA")]
    } else {
        Vec::new()
    }
}

/// A reply as one of the protocols leaves it. Its secrets carry the name of its author.
fn reply(rng: &mut Rng, seq: u64) -> Vec<Event> {
    let (provider, model, content) =
        (pick(rng, &["chat", "responses", "anthropic"]), pick(rng, &["m", "other"]), text(rng));
    let secret = format!("secret-of-{provider}-{model};");
    let data = match provider {
        "chat" => json!({"field": "reasoning_content"}),
        "responses" => {
            json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": pick(rng, &[&secret, ""])})
        }
        _ => json!({"signature": pick(rng, &[&secret, ""])}),
    };
    let mut blocks =
        vec![Block::reasoning(secret, data), Block::text(content), Block::call(Value::Null)];
    blocks.extend(
        (provider == "anthropic" && rng.bool())
            .then(|| serde_json::from_value(json!({"type": "blob", "hash": "00"})).unwrap()),
    );
    rng.shuffle(&mut blocks);
    let stop = pick(
        rng,
        &[StopReason::EndTurn, StopReason::ToolUse, StopReason::MaxTokens, StopReason::Cancelled],
    );
    let reply = AssistantMessage::new(content, stop, Usage::new(rng.u64(..100), 1))
        .provider(provider)
        .model(model);
    let reply = if rng.bool() { reply.blocks(blocks) } else { reply };
    let calls = (1..rng.u64(1..5)).map(|count| {
        let called = ToolCalled::new(
            ToolCalled::id_at(seq + count),
            pick(rng, &["look", "a.b c", "", &"x".repeat(70)]),
            json!({"at": text(rng)}),
        );
        let id = pick(
            rng,
            &[
                None,
                Some("c1"),
                Some("functions.look:0"),
                Some("c00000001"),
                Some(&*"i".repeat(90)),
            ],
        )
        .map(String::from);
        called.provider_id(id).raw_args((rng.usize(..6) == 0).then(|| "{oops".to_owned())).into()
    });
    [reply.into()].into_iter().chain(calls).collect()
}

fn offer(rng: &mut Rng, state: &State) -> Vec<Event> {
    let seq = state.seq() + 1;
    let id = rng
        .choice(state.step().map(|step| step.calls.clone()).unwrap_or_default())
        .map_or("none".into(), |c| c.called.id.clone());
    let places = Vec::from_iter(state.surface().places().iter().map(|place| place.seq).chain([1]));
    let (said, first, last) = (text(rng), pick(rng, &places), pick(rng, &places));
    let outcome = pick(
        rng,
        &[
            ToolOutcome::Ok,
            ToolOutcome::Error,
            ToolOutcome::Denied,
            ToolOutcome::NotRun,
            ToolOutcome::Unknown,
        ],
    );
    vec![match rng.usize(..32) {
        0 => InputQueued::new(InputQueued::id_at(seq), said, Delivery::NextTurn).into(),
        1 | 2 => TurnStart::new()
            .resumes(state.last_turn().filter(|_| rng.bool()).map(|turn| turn.number))
            .into(),
        3 if rng.usize(..8) == 0 => TurnCancel::new(USER, EndReason::Interrupted).into(),
        4 => TurnEnd::new(pick(rng, &[EndReason::Done, EndReason::StepLimit])).into(),
        5..=7 => StepStart::new().into(),
        8..=10 => StepEnd::new().into(),
        11 | 12 => UserMessage::new(said, USER)
            .blocks(with_image(rng, said))
            .input(state.queue().next().map(|i| i.id.clone()))
            .into(),
        13 if rng.bool() => RequestError::new(ModelError::new(ErrorKind::Other, said)).into(),
        14..=16 => return reply(rng, seq),
        17 => ApprovalRequest::new(id, "look", json!({})).into(),
        18 => ApprovalDecision::new(id, rng.bool()).into(),
        19 | 20 => ToolStart::new(id, pick(rng, &[Effect::Read, Effect::Once])).into(),
        21 => ToolSuspend::new(id, Wait::External(said.into())).into(),
        22 => SurfaceReplace::new([Edit::rewrite(first, said), Edit::strip(last)]).into(),
        23 => SurfaceReplace::new([Edit::collapse(first, last, rng.bool().then(|| said.into()))])
            .into(),
        24 if rng.bool() => SessionRewind::new(rng.u64(1..seq)).into(),
        25 if rng.usize(..8) == 0 => SessionRepair::new(said).into(),
        _ => ToolResult::new(id, outcome, said).blocks(with_image(rng, said)).into(),
    }]
}

/// Offers `offers` random batches to `session`, and calls `accepted` after each that it takes.
pub async fn fill(
    session: &std::sync::Arc<dyn Session>,
    seed: u64,
    offers: usize,
    mut accepted: impl AsyncFnMut(&State),
) {
    let mut rng = Rng::with_seed(seed);
    for _ in 0..offers {
        let before = session.state();
        match session.append_all(offer(&mut rng, &before)).await {
            Ok(()) => accepted(&session.state()).await,
            Err(SessionError::Rejected { .. }) => {
                assert!(session.state() == before, "a rejected batch changes nothing")
            }
            Err(other) => panic!("seed {seed}: {other}"),
        }
    }
}
