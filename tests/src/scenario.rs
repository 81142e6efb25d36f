//! Generated agents for the crash sweep: parallel calls of every effect class, approvals, subagents,
//! waits, edits, steering, cancels and compaction.
//!
//! A seed stands for one scenario, which is how a failure is found again. So the order in which
//! random numbers are drawn here must not change.

use async_trait::async_trait;
use fastrand::Rng;
use minidsh::llm_api::{ModelError, ModelResponse};
use minidsh::message::{Role, ToolCall, ToolSpec};
use minidsh::prelude::*;
use minidsh::subagent::SubagentTool;
use minidsh::tools_api::{FnTool, Footprint};
use minidsh_testkit::{Map, Sweep, json};
use std::sync::Mutex;
use std::time::Duration;

/// What the model picks its calls from. `look` is twice as likely as the rest, and the agent has no
/// tool named `missing`.
const TOOLS: [&str; 8] = ["look", "look", "put", "send", "pay", "wipe", "task", "missing"];

/// So small that a few long replies bring on a compaction.
const CONTEXT_WINDOW: u64 = 1400;

const DELIVERY_KEY: &str = "go";

const WORDS_IN_A_LONG_REPLY: usize = 150;

/// Calls random tools until its steps are used up, and then answers.
struct RandomModel(Mutex<Replies>);

/// Makes up the replies of a [`RandomModel`].
struct Replies {
    rng: Rng,
    /// How many more replies may call tools, in the agent and its subagents together.
    steps_left: usize,
}

impl Replies {
    fn next(&mut self, messages: &[Message]) -> Message {
        if self.should_answer(messages) {
            return Message::assistant(format!("Answer {}.", self.rng.u16(..)));
        }
        self.steps_left -= 1;

        // Half of these replies are long, and the others have no text.
        let words = self.rng.usize(..2) * WORDS_IN_A_LONG_REPLY;
        let mut reply = Message::assistant("thought ".repeat(words));
        for _ in 0..self.rng.usize(1..4) {
            reply = reply.with_call(self.random_call());
        }
        reply
    }

    fn should_answer(&mut self, messages: &[Message]) -> bool {
        if self.steps_left == 0 {
            return true;
        }
        // A new request always gets some calls first.
        let was_just_asked = messages.last().is_some_and(|last| last.role == Role::User);
        !was_just_asked && self.rng.usize(..4) == 0
    }

    fn random_call(&mut self) -> ToolCall {
        let tool = TOOLS[self.rng.usize(..TOOLS.len())];
        let prompt = format!("Part {}", self.rng.u16(..));
        let resource = self.rng.u8(..2);
        let args = match tool {
            "task" => json!({"prompt": prompt}),
            _ => json!({"prompt": prompt, "on": resource}),
        };
        ToolCall::new("", tool, args)
    }
}

#[async_trait]
impl Model for RandomModel {
    async fn complete(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        // Only a request for a summary offers no tools.
        if tools.is_empty() {
            return Ok(Message::assistant("So far, so good.").into());
        }
        let mut replies = self.0.lock().expect("no test panics while it holds this");
        Ok(replies.next(messages).into())
    }
}

/// A tool that only says what it was asked to do.
fn fake_tool(name: &'static str) -> FnTool {
    tool(name, "", move |args: Map| async move {
        // Calls on one of the two resources are slower, so that parallel calls end out of order.
        let resource = args["on"].as_u64().unwrap_or(0);
        for _ in 0..resource * 2 {
            tokio::task::yield_now().await;
        }
        Ok(format!("{name} did {}", args["prompt"]))
    })
}

/// Like [`fake_tool`], but it first waits: on one resource for a delivery, on the other for a timer.
fn waiting_tool(name: &'static str) -> FnTool {
    tool_with((), name, "", move |(), args: Map, call: Call| async move {
        if args["on"] == 0 {
            call.wait_for::<bool>(DELIVERY_KEY)?;
        } else {
            call.sleep(Duration::from_secs(3600))?;
        }
        Ok(format!("{name} did {}", args["prompt"]))
    })
}

/// Whether the scenario has waits and edited approvals.
fn has_waits(seed: u64) -> bool {
    seed % 3 == 2
}

fn writes_its_resource(call: &Call) -> Footprint {
    Footprint::new().writes(call.args()["on"].to_string())
}

/// The agent that `seed` stands for.
pub fn agent(seed: u64) -> Builder {
    let replies = Replies { rng: Rng::with_seed(seed), steps_left: 2 + seed as usize % 4 };
    let put = if has_waits(seed) { waiting_tool("put") } else { fake_tool("put") };
    Agent::builder()
        .model(RandomModel(Mutex::new(replies)))
        .configure(|config| config.context_window = Some(CONTEXT_WINDOW))
        .tool(fake_tool("look").read_only())
        .tool(put.with_effect(Effect::Idempotent).with_footprint(writes_its_resource))
        .tool(fake_tool("send").with_footprint(writes_its_resource))
        .tool(fake_tool("pay").with_footprint(writes_its_resource))
        .tool(fake_tool("wipe"))
        .tool(SubagentTool::default())
        .ask_before("pay")
        .ask_before("wipe")
}

/// The sweep that `seed` stands for.
pub fn sweep(seed: u64) -> Sweep<'static> {
    // The seed is inverted so that the user's choices do not follow the model's.
    let mut rng = Rng::with_seed(!seed);

    let mut sweep =
        Sweep::new(move || agent(seed)).prompt("First request").deny("wipe").allowing_bad_calls();
    if has_waits(seed) {
        sweep = sweep.deliver(DELIVERY_KEY, true).edit("pay", json!({"prompt": "Less", "on": 0}));
    }
    if rng.bool() {
        sweep = sweep.prompt("Second request");
    }
    if rng.bool() {
        sweep = sweep.steer_during(rng.usize(1..4), "And one more thing");
    }
    match rng.usize(..3) {
        0 => sweep.cancel_during(rng.usize(1..4)),
        1 => sweep.cancel_after(rng.usize(1..3)),
        _ => sweep,
    }
}
