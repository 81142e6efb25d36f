//! The Agent Trajectory Interchange Format, version 1.8.
//!
//! A *trajectory* is a list of steps from the system, the user or the agent. An agent's step holds
//! one reply, its calls, and their results as its *observation*.

use crate::call::Call;
use crate::outline::{Item, Outline};
use crate::parts::{Part, parts};
use crate::step::Step;
use crate::words;
use minidsh_message::{Block, ToolSpec};
use minidsh_session_api::USER;
use serde_json::{Value, json};

const VERSION: &str = "ATIF-v1.8";

pub(crate) fn trajectory(outline: &Outline) -> Value {
    let header = outline.state.header();
    let tools: Vec<Value> = header.tools.iter().map(|tool| tool_definition(tool)).collect();
    let steps = steps(outline);
    let spent = outline.state.spent();
    let mut trajectory = json!({
        "schema_version": VERSION,
        "session_id": outline.session_id(),
        "trajectory_id": outline.session_id(),
        "agent": {
            "name": "minidsh",
            "version": env!("CARGO_PKG_VERSION"),
            "model_name": header.model.name,
            "tool_definitions": tools,
        },
        "notes": "The final metrics include subagents and summaries.",
        "final_metrics": {
            "total_prompt_tokens": spent.usage.input_tokens,
            "total_completion_tokens": spent.usage.output_tokens,
            "total_cached_tokens": spent.usage.cache_read_tokens,
            "total_steps": steps.len(),
        },
        "steps": steps,
    });
    // Without prices the cost is zero, which would read as free.
    if spent.cost > 0.0 {
        trajectory["final_metrics"]["total_cost_usd"] = json!(spent.cost);
    }
    let calls = outline.steps().flat_map(|step| &step.calls);
    let subagents: Vec<Value> =
        calls.filter_map(|call| call.subagent.as_deref()).map(self::trajectory).collect();
    if !subagents.is_empty() {
        trajectory["subagent_trajectories"] = json!(subagents);
    }
    trajectory
}

fn tool_definition(tool: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters},
    })
}

fn steps(outline: &Outline) -> Vec<Value> {
    let mut steps = Vec::new();
    let mut system_prompt = "";
    for item in &outline.items {
        match item {
            Item::Header(header) if header.system != system_prompt => {
                // The log has its first header after the first input, but the model reads it first.
                let place = if system_prompt.is_empty() { 0 } else { steps.len() };
                system_prompt = &header.system;
                steps.insert(place, json!({"source": "system", "message": system_prompt}));
            }
            Item::Input { seq, message } => {
                let source = if message.source == USER { "user" } else { "system" };
                let text = text_of(&message.content, &message.blocks);
                steps.push(placed(outline, *seq, json!({"source": source, "message": text})));
            }
            Item::Step(step) => steps.extend(agent_step(outline, step)),
            // What changes the course of the session, such as a compaction or a rewind.
            Item::Note(note) if note.is_major => {
                let mut lines = vec![note.title.as_str()];
                lines.extend(note.subject.as_deref());
                lines
                    .extend(note.details.iter().flat_map(|detail| [&*detail.label, &*detail.text]));
                steps.push(json!({"source": "system", "message": lines.join("\n")}));
            }
            _ => {}
        }
    }
    for (index, step) in steps.iter_mut().enumerate() {
        step["step_id"] = json!(index + 1);
    }
    steps
}

/// A request that got no reply is no step of a trajectory.
fn agent_step(outline: &Outline, step: &Step) -> Option<Value> {
    let logged = step.reply.as_ref()?;
    let reply = logged.event;
    let mut entry = json!({
        "source": "agent",
        "message": reply.content,
        "metrics": {
            "prompt_tokens": reply.usage.input_tokens,
            "completion_tokens": reply.usage.output_tokens,
            "cached_tokens": reply.usage.cache_read_tokens,
        },
    });
    if !reply.model.is_empty() {
        entry["model_name"] = json!(reply.model);
    }
    let cost = step.config.map_or(0.0, |config| config.cost_of(&reply.model, reply.usage));
    if cost > 0.0 {
        entry["metrics"]["cost_usd"] = json!(cost);
    }
    let reasoning = reasoning_of(&reply.blocks);
    if !reasoning.is_empty() {
        entry["reasoning_content"] = json!(reasoning);
    }
    if !step.calls.is_empty() {
        entry["tool_calls"] = step.calls.iter().map(tool_call).collect();
        let results: Value = step.calls.iter().filter_map(observed).collect();
        entry["observation"] = json!({"results": results});
    }
    Some(placed(outline, logged.seq, entry))
}

fn tool_call(call: &Call) -> Value {
    let called = call.called;
    // The format takes only an object, and a model may have written anything.
    let arguments = match &called.raw_args {
        Some(raw) => json!({"raw": raw}),
        None if called.args.is_object() => called.args.clone(),
        None => json!({"raw": called.args}),
    };
    json!({"tool_call_id": called.id, "function_name": called.name, "arguments": arguments})
}

fn observed(call: &Call) -> Option<Value> {
    let result = call.result.as_ref()?.event;
    let content = text_of(&result.result, &result.blocks);
    let mut observed = json!({"source_call_id": call.called.id, "content": content});
    if let Some(subagent) = &call.subagent {
        observed["subagent_trajectory_ref"] = json!([{"trajectory_id": subagent.session_id()}]);
    }
    Some(observed)
}

/// Gives `entry` the time of the record `seq`, and marks it if a rewind has undone that record.
fn placed(outline: &Outline, seq: u64, mut entry: Value) -> Value {
    let record = outline.records.get(seq as usize - 1);
    if let Some(time) = record.and_then(|record| words::timestamp(record.time)) {
        entry["timestamp"] = json!(time.to_string());
    }
    if outline.is_undone(seq) {
        entry["extra"] = json!({"rewound": true});
    }
    entry
}

/// The format keeps images in files of their own, so here they are only named.
fn text_of(text: &str, blocks: &[Block]) -> String {
    let mut lines = Vec::new();
    for part in parts(text, blocks) {
        match part {
            Part::Text(text) => lines.push(text.to_owned()),
            Part::Image { media_type, .. } => lines.push(format!("[an image, {media_type}]")),
            Part::Opaque(description) => lines.push(format!("[{description}]")),
            Part::Reasoning(_) => {}
        }
    }
    lines.join("\n")
}

fn reasoning_of(blocks: &[Block]) -> String {
    let mut texts = Vec::new();
    for part in parts("", blocks) {
        if let Part::Reasoning(text) = part {
            texts.push(text);
        }
    }
    texts.join("\n")
}
