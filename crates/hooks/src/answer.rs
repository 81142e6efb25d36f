//! What a hook's exit status and output mean.

use crate::config::HookEvent;
use crate::process::Ended;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const BLOCKING_STATUS: i32 = 2;
const MAX_TEXT_CHARS: usize = 10_000;
const NO_REASON: &str = "it gave no reason";

/// This is what the log keeps, so its fields stay as they are.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Answer {
    /// Why the event is blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) block: Option<String>,
    /// Why a person must approve the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ask: Option<String>,
    /// Why the whole turn ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stop: Option<String>,
    /// The call's new arguments, under the hook's names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<Value>,
    /// For the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
    /// For the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) notice: Option<String>,
}

impl Answer {
    pub(crate) fn failure(why: impl std::fmt::Display) -> Answer {
        let notice = format!("failed, and so blocks nothing: {why}");
        Answer { notice: bounded(&notice), ..Answer::default() }
    }

    pub(crate) fn of(event: HookEvent, ended: &Ended) -> Answer {
        match ended.code {
            Some(0) => {}
            Some(BLOCKING_STATUS) => {
                return Answer { block: reason(&ended.stderr), ..Answer::default() };
            }
            Some(code) => {
                return Answer::failure(format_args!("exit status {code}. {}", ended.stderr));
            }
            None => return Answer::failure("a signal ended it"),
        }
        let takes_text = matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
        match serde_json::from_str(&ended.stdout) {
            Ok(json @ Value::Object(_)) => Answer::from_json(&json),
            // It may have meant to block.
            _ if ended.stdout.to_lowercase().contains(r#"decision""#) => {
                Answer::failure("its output is not one JSON object")
            }
            _ if takes_text => Answer { context: bounded(&ended.stdout), ..Answer::default() },
            Err(error) if ended.stdout.starts_with('{') => {
                Answer::failure(format_args!("its JSON is wrong: {error}"))
            }
            _ => Answer::default(),
        }
    }

    fn from_json(json: &Value) -> Answer {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let specific = &json["hookSpecificOutput"];
        let mut answer = Answer {
            input: specific.get("updatedInput").filter(|input| input.is_object()).cloned(),
            context: bounded(&text(&specific["additionalContext"])),
            notice: bounded(&text(&json["systemMessage"])),
            ..Answer::default()
        };
        let why = reason(&text(&specific["permissionDecisionReason"]));
        let decision = specific.get("permissionDecision").unwrap_or(&json["permissionDecision"]);
        match text(decision).to_lowercase().as_str() {
            "deny" | "block" => answer.block = why,
            // To defer is to wait for someone outside, as an approval does.
            "ask" | "defer" => answer.ask = why,
            "" | "allow" => {}
            other => answer.notice = Some(format!("{other:?} is no decision, and blocks nothing")),
        }
        if matches!(text(&json["decision"]).to_lowercase().as_str(), "block" | "deny") {
            answer.block = reason(&text(&json["reason"]));
        }
        if json["continue"] == false {
            answer.stop = reason(&text(&json["stopReason"]));
        }
        answer
    }
}

fn reason(text: &str) -> Option<String> {
    bounded(text).or(Some(NO_REASON.to_owned()))
}

/// None for a blank text.
fn bounded(text: &str) -> Option<String> {
    let text = text.trim();
    match text.char_indices().nth(MAX_TEXT_CHARS) {
        _ if text.is_empty() => None,
        Some((end, _)) => Some(format!("{}[… {} more bytes]", &text[..end], text.len() - end)),
        None => Some(text.to_owned()),
    }
}
