//! Each provider's documented rules for a request. A check panics at what they refuse.

use crate::field::{list, text};
use minidsh_test_support::provider::{
    CallLedger, assert_not_blank, assert_user_speaks_first, is_word,
};
use serde_json::Value;

pub(super) fn openai_chat(body: &Value) {
    chat(body, |id| (1..=40).contains(&id.len()));
}

pub(super) fn mistral(body: &Value) {
    chat(body, |id| id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()));
    for pair in list(&body["messages"]).windows(2) {
        if pair[1]["role"] == "user" {
            let before = text(&pair[0]["role"]);
            assert!(matches!(before, "system" | "assistant"), "the user follows {before:?}");
        }
    }
}

fn chat(body: &Value, is_valid_id: fn(&str) -> bool) {
    let messages = list(&body["messages"]);
    assert_user_speaks_first(messages);
    let mut ledger = CallLedger::new(is_valid_id);
    for message in messages {
        assert_not_blank(&message["content"]);
        if message["role"] == "tool" {
            ledger.result(&message["tool_call_id"]);
            continue;
        }
        ledger.assert_all_answered();
        let calls = list(&message["tool_calls"]);
        assert!(!message["content"].is_null() || !calls.is_empty(), "a message is empty");
        for call in calls {
            let function = &call["function"];
            ledger.call(&call["id"], &function["name"], &parse(&function["arguments"]));
        }
    }
    ledger.assert_all_answered();
}

pub(super) fn responses(body: &Value) {
    let items = list(&body["input"]);
    assert_user_speaks_first(items);
    let mut ledger = CallLedger::new(is_word);
    for (index, item) in items.iter().enumerate() {
        assert_not_blank(&item["content"]);
        assert_not_blank(&item["output"]);
        match text(&item["type"]) {
            "function_call" => {
                ledger.call(&item["call_id"], &item["name"], &parse(&item["arguments"]));
            }
            "function_call_output" => ledger.result(&item["call_id"]),
            "reasoning" => {
                assert_ne!(text(&item["encrypted_content"]), "", "reasoning is not encrypted");
                let next = items.get(index + 1).map(|next| text(&next["type"]));
                assert!(matches!(next, Some("message" | "function_call")), "it leads to {next:?}");
            }
            _ if item["role"] == "assistant" => {}
            _ => {
                ledger.assert_all_answered();
                assert!(!item["content"].is_null(), "a message is empty");
            }
        }
    }
    ledger.assert_all_answered();
}

fn parse(arguments: &Value) -> Value {
    serde_json::from_str(text(arguments)).expect("the arguments are JSON")
}
