//! What every rung has in common: a question, a model's part, and one slow tool.

use minidsh::llm::Scripted;
use minidsh::prelude::*;
use minidsh::tools_api::FnTool;
use minidsh_testkit::{calls, json, say};
use std::time::Duration;

pub(crate) const QUESTION: &str = "Where is it warmer, Oslo or Lima?";

pub(crate) fn script() -> [Scripted; 2] {
    [
        calls([("weather", json!({"city": "Oslo"})), ("weather", json!({"city": "Lima"}))]),
        say("In Lima."),
    ]
}

pub(crate) async fn look_up(city: &str) -> String {
    tokio::time::sleep(Duration::from_secs(1)).await;
    format!("{} °C", if city == "Lima" { 24 } else { 3 })
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

pub(crate) fn weather() -> FnTool {
    tool("weather", "The temperature in a city", async |at: Place| Ok(look_up(&at.city).await))
        .read_only()
}
