//! The adapters over real HTTP, against a stand-in on loopback.

mod chat_replies;
mod chat_requests;
mod conformance;
mod gateways;
mod local;
mod responses_replies;
mod responses_requests;
mod rules;

use crate::{ChatCompletions, Endpoint, Preset, Responses};
use minidsh_llm_api::Header;
use minidsh_message::{Block, Message, Origin, ToolSpec};
use minidsh_test_support::provider::Protocol;
use minidsh_test_support::streams;
use serde_json::json;

const CHAT: Protocol<ChatCompletions> = Protocol {
    name: "chat",
    adapter: |url| ChatCompletions::new(endpoint(url)),
    stream: streams::chat,
    end_mark: r#""tool_calls"}"#,
    check_body: rules::openai_chat,
};

const MISTRAL: Protocol<ChatCompletions> =
    Protocol { adapter: |url| with_preset(url, "mistral"), check_body: rules::mistral, ..CHAT };

const RESPONSES: Protocol<Responses> = Protocol {
    name: "responses",
    adapter: |url| Responses::new(endpoint(url)),
    stream: streams::responses,
    end_mark: "response.completed",
    check_body: rules::responses,
};

fn endpoint(url: &str) -> Endpoint {
    Endpoint::new(url).unwrap()
}

fn endpoint_with_key_and_header(url: &str) -> Endpoint {
    endpoint(url).with_key(" key\r\n").with_header("X-Team", "a").unwrap()
}

fn with_preset(url: &str, preset: &str) -> ChatCompletions {
    ChatCompletions::new(endpoint(url)).with_preset(Preset::named(preset).unwrap())
}

fn with_tool(mut header: Header) -> Header {
    header.tools.push(ToolSpec::new("look", "Looks", json!({"type": "object"})).into());
    header
}

/// A reply by the model that `Protocol::header` names.
fn own_reply(provider: &str, blocks: Vec<Block>) -> Message {
    let mut reply = Message::assistant(blocks);
    reply.origin = Some(Origin::new(provider, "m"));
    reply
}
