//! Generated agents for the crash sweep: parallel calls of every effect class, approvals, subagents,
//! steering, cancels and compaction.

use async_trait::async_trait;
use fastrand::Rng;
use minidsh::llm_api::{ModelError, ModelResponse};
use minidsh::message::{Role, ToolCall, ToolSpec};
use minidsh::prelude::*;
use minidsh::subagent::SubagentTool;
use minidsh::tools_api::Footprint;
use minidsh_testkit::{Map, Sweep, json};
use std::sync::Mutex;

const TOOLS: [&str; 8] = ["look", "look", "put", "send", "pay", "wipe", "task", "missing"];

/// Calls random tools until its steps are used up, and then answers.
struct Dice(Mutex<(Rng, usize)>);

#[async_trait]
impl Model for Dice {
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let (rng, steps_left) = &mut *self.0.lock().expect("no test panics while it holds this");
        if tools.is_empty() {
            return Ok(Message::assistant("So far, so good.").into());
        }
        let just_asked = messages.last().is_some_and(|last| last.role == Role::User);
        if *steps_left == 0 || !just_asked && rng.usize(..4) == 0 {
            return Ok(Message::assistant(format!("Answer {}.", rng.u16(..))).into());
        }
        *steps_left -= 1;
        let reply = Message::assistant("thought ".repeat(rng.usize(..2) * 150));
        let calls = (0..rng.usize(1..4)).map(|_| {
            ToolCall::new(
                "",
                TOOLS[rng.usize(..TOOLS.len())],
                json!({"prompt": format!("Part {}", rng.u16(..)), "on": rng.u8(..2)}),
            )
        });
        Ok(calls.fold(reply, Message::with_call).into())
    }
}

/// The agent that `seed` stands for.
pub fn agent(seed: u64) -> Builder {
    let named = |name: &'static str| {
        tool(name, "", move |args: Map| async move {
            // So that parallel calls end out of order.
            for _ in 0..args["on"].as_u64().unwrap_or(0) * 2 {
                tokio::task::yield_now().await;
            }
            Ok(format!("{name} did {}", args["prompt"]))
        })
    };
    let on = |call: &Call| Footprint::new().writes(call.args()["on"].to_string());
    Agent::builder()
        .model(Dice(Mutex::new((Rng::with_seed(seed), 2 + seed as usize % 4))))
        .configure(|config| config.context_window = Some(1400))
        .tool(named("look").read_only())
        .tool(named("put").with_effect(Effect::Idempotent).with_footprint(on))
        .tool(named("send").with_footprint(on))
        .tool(named("pay").with_footprint(on))
        .tool(named("wipe"))
        .tool(SubagentTool::default())
        .ask_before("pay")
        .ask_before("wipe")
}

/// The sweep that `seed` stands for.
pub fn sweep(seed: u64) -> Sweep<'static> {
    let (mut rng, sweep) = (
        Rng::with_seed(!seed),
        Sweep::new(move || agent(seed)).prompt("First request").deny("wipe").allowing_bad_calls(),
    );
    let sweep = if rng.bool() { sweep.prompt("Second request") } else { sweep };
    let sweep =
        if rng.bool() { sweep.steer_during(rng.usize(1..4), "And one more thing") } else { sweep };
    match rng.usize(..3) {
        0 => sweep.cancel_during(rng.usize(1..4)),
        1 => sweep.cancel_after(rng.usize(1..3)),
        _ => sweep,
    }
}
