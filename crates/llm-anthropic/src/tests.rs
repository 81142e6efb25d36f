//! The adapter over real HTTP, against a stand-in on loopback.

mod conformance;
mod replies;
mod requests;
mod rules;

use crate::{Anthropic, Endpoint};
use minidsh_test_support::provider::Protocol;
use minidsh_test_support::streams;
use serde_json::{Value, json};

const ANTHROPIC: Protocol<Anthropic> = Protocol {
    name: "anthropic",
    adapter: |url| Anthropic::new(Endpoint::new(url).unwrap()),
    stream: streams::anthropic,
    end_mark: "stop_reason",
    check_body: rules::check,
};

fn start(index: u64, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn delta(index: u64, delta: Value) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

fn stop(reason: &str) -> Value {
    json!({"type": "message_delta", "delta": {"stop_reason": reason}})
}
