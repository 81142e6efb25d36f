//! `minidsh doctor`.

use crate::exit::Status;
use crate::{json, output, text};
use minidsh_coding::{Coding, Finding, Health};
use serde_json::json;

/// Prints each finding, and fails if one of them would stop the agent.
pub(crate) async fn doctor(coding: &Coding, as_json: bool) -> Status {
    let findings = coding.check_up().await;
    for Finding { topic, health, text, .. } in &findings {
        let health = word_for(*health);
        if as_json {
            json::print_line(&json!({"topic": topic, "health": health, "text": text}));
        } else {
            output::print(text::plain(&format!("{health:<7} {topic:<11} {text}\n")));
        }
    }
    let is_broken = findings.iter().any(|finding| finding.health == Health::Broken);
    if is_broken { Status::Failed } else { Status::Done }
}

fn word_for(health: Health) -> &'static str {
    match health {
        Health::Good => "ok",
        Health::Weak => "weak",
        _ => "broken",
    }
}
