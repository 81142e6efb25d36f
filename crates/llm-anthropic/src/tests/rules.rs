//! Anthropic's documented rules for a request.

use crate::field::text;
use minidsh_test_support::provider::{
    CallLedger, assert_not_blank, assert_user_speaks_first, is_word,
};
use serde_json::Value;

/// Panics at what they refuse.
pub(super) fn check(body: &Value) {
    let turns = body["messages"].as_array().unwrap();
    assert_user_speaks_first(turns);
    for pair in turns.windows(2) {
        assert_ne!(pair[0]["role"], pair[1]["role"], "the sides take turns");
    }

    let mut ledger = CallLedger::new(is_word);
    for turn in turns {
        check_turn(turn, &mut ledger);
    }
    ledger.assert_all_answered();

    let breakpoints = body.to_string().matches("\"cache_control\"").count();
    assert!(breakpoints <= 4, "there are {breakpoints} breakpoints");
}

fn check_turn(turn: &Value, ledger: &mut CallLedger) {
    assert_not_blank(&turn["content"]);
    let blocks = turn["content"].as_array().unwrap();
    let last = blocks.last().expect("a turn is not empty");
    assert_ne!(last["type"], "thinking", "a turn does not end in thinking");

    // Results come before all else.
    let result_count = blocks.iter().take_while(|block| block["type"] == "tool_result").count();
    let (results, others) = blocks.split_at(result_count);
    for result in results {
        ledger.result(&result["tool_use_id"]);
    }
    for block in others {
        match text(&block["type"]) {
            "tool_use" => ledger.call(&block["id"], &block["name"], &block["input"]),
            "thinking" => assert_ne!(text(&block["signature"]), "", "thinking is signed"),
            "text" | "image" | "document" => {}
            other => panic!("a block of type {other:?} is out of place"),
        }
    }
    if turn["role"] == "user" {
        ledger.assert_all_answered();
    }
}
