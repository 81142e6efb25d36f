//! What every rung has in common: a question, the model's replies, and one slow tool.

use minidsh::llm::Scripted;
use minidsh::prelude::*;
use minidsh::tools_api::FnTool;
use minidsh_testkit::{calls, json, say};
use std::time::Duration;

pub(crate) const SYSTEM_PROMPT: &str = "You know the weather.";
pub(crate) const QUESTION: &str = "Where is it warmer, Oslo or Lima?";

pub(crate) fn ask_for_both_cities() -> Scripted {
    calls([("weather", json!({"city": "Oslo"})), ("weather", json!({"city": "Lima"}))])
}

pub(crate) fn answer() -> Scripted {
    say("In Lima.")
}

/// The model's replies to the question.
pub(crate) fn script() -> [Scripted; 2] {
    [ask_for_both_cities(), answer()]
}

pub(crate) async fn look_up(city: &str) -> String {
    tokio::time::sleep(Duration::from_secs(1)).await;
    let degrees = if city == "Lima" { 24 } else { 3 };
    format!("{degrees} °C")
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

pub(crate) fn weather() -> FnTool {
    let run = async |place: Place| Ok(look_up(&place.city).await);
    tool("weather", "The temperature in a city", run).read_only()
}
