//! What minidsh's HTTP adapters for models share.
//!
//! An *adapter* lets minidsh talk to one kind of provider. To use one you need nothing from this crate
//! but [`Endpoint`], the provider's address and key, which every adapter re-exports. The rest is for
//! writing an adapter, which has two halves:
//!
//! - A [`Renderer`] writes messages in the protocol's JSON. [`Body::render`] keeps those bytes from
//!   step to step, so that each message is encoded once.
//! - A [`Decoder`] reads the protocol's events. [`Endpoint::post`] sends the body, splits the answer
//!   into server-sent events, and turns every failure into a typed error that holds no key.
//!
//! Here is a whole adapter for a small made-up protocol. Each trait's page runs its half.
//!
//! ```
//! use minidsh_llm_http::llm_api::{
//!     ChunkStream, Delta, Header, LlmAdapter, ModelError, ModelResponse, Request,
//! };
//! use minidsh_llm_http::message::Message;
//! use minidsh_llm_http::serde_json::{Value, json};
//! use minidsh_llm_http::{Body, BytesMut, Decoder, Endpoint, Renderer, open_body, write_item};
//!
//! struct Plain(Endpoint);
//!
//! impl LlmAdapter for Plain {
//!     fn stream(&self, request: Request) -> ChunkStream {
//!         self.0.post("reply", &[], render(&request), Words::default())
//!     }
//! }
//!
//! fn render(request: &Request) -> Body {
//!     let model = &request.header().model;
//!     Body::render(request, "", |out| {
//!         open_body(out, json!({"model": model.name}), &model.extra, "lines");
//!         Lines
//!     })
//! }
//!
//! struct Lines;
//!
//! impl Renderer for Lines {
//!     fn message(&mut self, out: &mut BytesMut, message: &Message, _own: bool) {
//!         write_item(out, &json!(message.content));
//!     }
//! }
//!
//! #[derive(Default)]
//! struct Words(String);
//!
//! impl Decoder for Words {
//!     fn event(&mut self, event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
//!         if let Some(word) = event["word"].as_str() {
//!             self.0.push_str(word);
//!             deltas.push(Delta::Text(word.to_owned()));
//!         }
//!         Ok(event["last"] == true)
//!     }
//!
//!     fn finish(&mut self, closed: bool) -> Option<ModelResponse> {
//!         if !closed {
//!             return None;
//!         }
//!         Some(Message::assistant(&self.0).into())
//!     }
//! }
//!
//! let mut header = Header::default();
//! header.model.name = "m".into();
//! let request = Request::new(header, [Message::user("Hello")].into_iter().collect());
//! assert_eq!(render(&request).to_vec(), br#"{"model":"m","lines":["Hello"]}"#);
//! ```
//!
//! A session can hold things that a provider refuses, such as blank text, a call with an impossible
//! name, or another model's reasoning. [`parts`], [`CallIds`], [`valid_name`] and [`not_blank`] mend
//! those for a renderer. [`assemble`] gives a decoder's reply the same shape in every protocol.
//!
//! # What it cannot do
//!
//! It speaks only JSON over `POST`, answered by server-sent events or one document, and needs a Tokio runtime with I/O
//! and time enabled. It follows no redirect. It does not retry a failure; `minidsh-llm` does.

mod advice;
mod answer;
mod body;
mod cache_marks;
mod classify;
mod connection;
mod endpoint;
mod events;
mod names;
mod optional;
mod parts;
mod reply;
mod retry_after;
mod tls;
mod variables;
mod whole;
mod words;

pub use body::{Body, Renderer, open_body, write_item};
pub use bytes::BytesMut;
pub use cache_marks::CacheMarks;
pub use classify::provider_error;
pub use endpoint::Endpoint;
pub use events::{Decoder, decode, parse_event};
pub use names::{CallIds, IdForm, valid_name};
pub use optional::{OptionalField, name_refused_field};
pub use parts::{not_blank, parts};
pub use reply::assemble;
pub use variables::SdkVariables;

pub use bytes;
pub use futures_util;
pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
pub use serde_json;
