//! The log's vocabulary: one row for each type of record. `event_table.rs` says how to read a row.

use crate::{BuiltIn, Delivery, Edit, Effect, EndReason, Limits, Prices, Rate, ToolOutcome, Wait};
use minidsh_llm_api::{Header, ModelConfig, ModelError, StopReason, Usage};
use minidsh_message::{Block, ToolSpec};
use serde_json::{Map, Value};
use std::sync::Arc;

/// The format that this release writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// The `source` of what the user said. A plugin gives its own name.
pub const USER: &str = "user";

crate::event_table::events! {
    /// The first record.
    "session/start" SessionStart {
        /// See [`FORMAT`].
        format: u32,
        /// The session's name in its store.
        id: String,
        /// Random, and never shared with a fork. Idempotency keys are made from it.
        uid: String,
    } {
        /// The folder that it works in.
        workspace: Option<String>,
        /// The session whose subagent it is.
        parent: Option<String>,
        /// The session that it was forked from.
        forked_from: Option<String>,
    }

    /// The settings from here on. Never holds a secret.
    "session/config" SessionConfig {} {
        /// The model to ask.
        model: ModelConfig,
        /// How many tokens the model's window holds.
        context_window: Option<u64>,
        /// What one turn may spend.
        limits: Limits,
        /// What tokens cost.
        prices: Option<Prices>,
        /// Prices that hold in place of those, for another model or for a long request.
        rates: Vec<Rate>,
        /// The application's own settings, such as its permissions and endpoint.
        policy: Map<String, Value>,
    }

    /// Records were lost here, so a call that was open may have started.
    "session/repair" SessionRepair {
        /// What was lost, and where it was set aside.
        detail: String,
    } {}

    /// The surface goes back to what it was after an earlier record. What was spent stays spent.
    "session/rewind" SessionRewind {
        /// That record's `seq`.
        to: u64,
    } {}

    /// Input was accepted.
    "input/queued" InputQueued {
        /// An input whose id the session has seen before is ignored.
        id: String,
        /// The text.
        content: String,
        /// When the model is to see it.
        delivery: Delivery,
    } {
        /// All its parts, when it is more than text.
        blocks: Vec<Block>,
        /// The plugin that sent it, if not the user.
        source: Option<String>,
        /// A JSON Schema for the answer of the turn that takes this input.
        output_schema: Option<Value>,
        /// Who sent it, in the application's own terms. The model never sees it.
        sender: Option<Value>,
        /// Whose session this must be. A session belongs to the owner of its first input.
        owner: Option<String>,
    }

    /// A queued input is withdrawn. The model never sees it.
    "input/cancel" InputCancel {
        /// Its id.
        input: String,
    } {}

    /// Work on one request of the user's begins.
    "turn/start" TurnStart {} {
        /// The number of the turn that this one goes on with, and whose number it keeps.
        resumes: Option<u64>,
        /// It was copied from a history that was made elsewhere. A replay takes it as it is.
        imported: bool,
    }

    /// The turn is to stop.
    "turn/cancel" TurnCancel {
        /// Who asks: [`USER`], or a plugin.
        by: String,
        /// The reason that the turn will end with.
        reason: EndReason,
    } {
        /// More about why.
        detail: Option<String>,
        /// A cancel whose id the session has seen before is ignored.
        id: Option<String>,
        /// The one input that is meant. Other queued input then goes on.
        input: Option<String>,
    }

    /// The turn is over.
    "turn/end" TurnEnd {
        /// Why.
        reason: EndReason,
    } {
        /// More about why.
        detail: Option<String>,
        /// The failure, when the reason is an error.
        error: Option<Box<ModelError>>,
        /// What plugins had to say about the turn, each under its own name.
        notes: Map<String, Value>,
    }

    /// One model reply, and the tools that it calls, begins.
    "step/start" StepStart {} {}

    /// The step is over. Its reply and results join the surface.
    "step/end" StepEnd {} {}

    /// A message on the user's side, inside the step that first shows it to the model.
    "user/message" UserMessage {
        /// The text.
        content: String,
        /// [`USER`], or a plugin.
        source: String,
    } {
        /// All its parts, when it is more than text.
        blocks: Vec<Block>,
        /// The id of the queued input that it claims.
        input: Option<String>,
        /// Whether it was added after room had been made for the step's request.
        reminder: bool,
    }

    /// All of a request but its messages, from here on.
    "request/header" RequestHeader {
        /// The model and its settings.
        model: ModelConfig,
        /// The system prompt.
        system: String,
        /// The tools on offer.
        tools: Vec<Arc<ToolSpec>>,
    } {
        /// Which release made the request, and what it wrote into the prompt.
        built_in: BuiltIn,
    }

    /// A message for the step's request alone, such as documents that were looked up. It follows the
    /// conversation in that request, and never joins the surface.
    "request/context" RequestContext {
        /// The text.
        content: String,
        /// The plugin that gave it.
        source: String,
    } {
        /// All its parts, when it is more than text.
        blocks: Vec<Block>,
    }

    /// The step's request failed for good.
    "request/error" RequestError {
        /// How.
        error: ModelError,
    } {}

    /// The model's reply.
    "assistant/message" AssistantMessage {
        /// The text.
        content: String,
        /// Why it ended.
        stop_reason: StopReason,
        /// What it cost.
        usage: Usage,
    } {
        /// All its parts, when it is more than text and calls.
        blocks: Vec<Block>,
        /// The provider that answered.
        provider: String,
        /// The model that answered.
        model: String,
        /// The text as the model wrote it, if a check has put `content` in its place.
        draft: Option<String>,
        /// What a check told the model, if it sent it back to answer again.
        sent_back: Option<String>,
    }

    /// A model call outside the steps, such as for a summary.
    "model/call" ModelCall {
        /// What it was for.
        purpose: String,
        /// What the model was told to do.
        instruction: String,
        /// The surface entries that it was shown.
        shown: Vec<u64>,
    } {
        /// Its answer.
        reply: String,
        /// Why the answer ended.
        stop_reason: Option<StopReason>,
        /// What it cost.
        usage: Usage,
        /// The model that answered, where [`rates`](SessionConfig::rates) make that matter.
        model: String,
        /// How it failed, if it did.
        error: Option<Box<ModelError>>,
    }

    /// The model asks for a tool. Committed in one batch with the reply.
    "tool/call" ToolCalled {
        /// The log's own id for the call: see [`ToolCalled::id_at`].
        id: String,
        /// The tool's name.
        name: String,
        /// A JSON object.
        args: Value,
    } {
        /// The id that the provider gave.
        provider_id: Option<String>,
        /// The arguments as they came, if they were broken.
        raw_args: Option<String>,
        /// The arguments as they came, if `args` are a mended form of them.
        mended_from: Option<Box<str>>,
    }

    /// A call waits for a person.
    "approval/request" ApprovalRequest {
        /// The call. One inside a subagent has a [nested id](crate::SubagentLink::nested_id).
        id: String,
        /// The tool's name.
        name: String,
        /// Exactly what will run.
        args: Value,
    } {
        /// Why a guard asks.
        reason: String,
        /// What the call would do, such as a diff.
        preview: Option<String>,
        /// An earlier answer of "always" does not cover it.
        each_time: bool,
    }

    /// A person changed the arguments of a call that waits for them. Their decision follows.
    "approval/edit" ApprovalEdit {
        /// The id in the request.
        id: String,
        /// What will run instead: a JSON object.
        args: Value,
    } {}

    /// A person's answer.
    "approval/decision" ApprovalDecision {
        /// The id in the request.
        id: String,
        /// Whether the call may run.
        approved: bool,
    } {
        /// Why. The model sees it.
        reason: Option<String>,
        /// Who decided, in the application's own terms. The model never sees it.
        by: Option<Value>,
    }

    /// A tool is about to run.
    "tool/start" ToolStart {
        /// The call.
        id: String,
        /// Whether it may run again after a crash.
        effect: Effect,
    } {
        /// The arguments, if a hook rewrote them.
        args: Option<Value>,
    }

    /// A call cannot go on for now.
    "tool/suspend" ToolSuspend {
        /// The call.
        id: String,
        /// What it waits for.
        waits_for: Wait,
    } {}

    /// Something came that a call waits for, or will. It is taken once.
    "wait/delivery" WaitDelivery {
        /// The [key](crate::Expected::key) that it is for.
        key: String,
    } {
        /// What came.
        value: Value,
        /// Nothing came before the deadline.
        timed_out: bool,
        /// Who delivered it, in the application's own terms. The model never sees it.
        by: Option<Value>,
        /// A delivery whose id the session has seen before is ignored.
        id: Option<String>,
    }

    /// A call's one result.
    "tool/result" ToolResult {
        /// The call.
        id: String,
        /// How it went.
        outcome: ToolOutcome,
        /// The text that the model sees.
        result: String,
    } {
        /// All its parts, when it is more than text.
        blocks: Vec<Block>,
        /// Facts for people and programs, such as a diff. The model never sees them.
        meta: Map<String, Value>,
        /// Tokens that the tool spent, which count against the turn's limits.
        usage: Usage,
    }

    /// Edits of the surface that apply as one.
    "surface/replace" SurfaceReplace {
        /// In the surface's order, and not overlapping.
        edits: Vec<Edit>,
    } {}

    /// A plugin's or a tool's own fact.
    "custom" Custom {
        /// Whose it is, such as `file/saved`.
        name: String,
        /// Anything.
        data: Value,
    } {}
}

impl Event {
    /// Whether this event must survive a power cut before anyone acts on it.
    ///
    /// The others can be made again: at worst the model is asked once more, or a read is repeated.
    pub fn needs_sync(&self) -> bool {
        match self {
            // After a crash this record is the only proof that the tool may have run.
            Event::ToolStart(start) => start.effect != Effect::Read,
            // Whoever sent one of these is told that it was accepted, and will not send it again.
            Event::InputQueued(_)
            | Event::InputCancel(_)
            | Event::ApprovalDecision(_)
            | Event::WaitDelivery(_)
            | Event::TurnCancel(_)
            | Event::SessionRewind(_) => true,
            // The caller is about to act on the turn's outcome.
            Event::TurnEnd(_) => true,
            // It takes the place of the torn write, and is then the only sign that records were lost.
            Event::SessionRepair(_) => true,
            _ => false,
        }
    }
}

impl ToolCalled {
    /// The id of the call logged at `seq`. Providers omit and repeat their own.
    pub fn id_at(seq: u64) -> String {
        format!("call_{seq}")
    }
}

impl InputQueued {
    /// The id of an input logged at `seq` whose sender gave it none.
    pub fn id_at(seq: u64) -> String {
        format!("input_{seq}")
    }
}

impl From<Header> for RequestHeader {
    fn from(header: Header) -> Self {
        RequestHeader::new(header.model, header.system, header.tools)
    }
}

impl SessionConfig {
    /// The window, in tokens, that is assumed where nothing tells the model's own.
    pub const ASSUMED_WINDOW: u64 = 128_000;

    /// What one request to `model` has cost. The last [rate](Self::rates) that applies counts, or
    /// else the usual prices. Without either it is 0.
    pub fn cost_of(&self, model: &str, usage: Usage) -> f64 {
        let applies = |rate: &&Rate| rate.model == model && usage.input_tokens >= rate.from_tokens;
        let rate = self.rates.iter().rfind(applies);
        match rate.map(|rate| rate.prices).or(self.prices) {
            Some(prices) => prices.of(usage),
            None => 0.0,
        }
    }
}

impl Default for SessionConfig {
    fn default() -> Self {
        Self::new()
    }
}
