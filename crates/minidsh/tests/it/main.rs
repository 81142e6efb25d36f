//! The facade, as its users see it. Each test that needs an optional crate is behind its feature.

mod agent;
mod ask;
mod batched_steps;
mod builder;
mod defaults;
mod edits;
mod import;
mod json;
mod long_sessions;
mod otel;
mod service_hooks;
mod spans;
mod waits;

use minidsh::prelude::*;
use minidsh::tools_api::FnTool;
use minidsh_testkit::{Map, Scripted, ScriptedModel};

fn scripted(script: impl IntoIterator<Item = Scripted>) -> Builder {
    Agent::builder().model(ScriptedModel::new(script))
}

/// A tool that takes any arguments, and always gives `answer`.
fn answering(name: &str, answer: &'static str) -> FnTool {
    tool(name, "Answers", move |_: Map| async move { Ok(answer) })
}
