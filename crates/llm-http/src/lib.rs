//! What the HTTP adapters share. To use one you need only [`Endpoint`], which each re-exports.
//!
//! An adapter is a [`Renderer`], which writes messages in its protocol, and a [`Decoder`], which
//! reads its events. This crate keeps the written bytes from step to step, sends them, reads the
//! event stream within limits, and turns failures into typed errors.
//!
//! ```
//! use minidsh_llm_http::Endpoint;
//! use std::time::Duration;
//!
//! let endpoint = Endpoint::new("http://127.0.0.1:8080/v1")?
//!     .with_key_from("MY_API_KEY")
//!     .with_header("x-team", "search")?
//!     .with_idle_timeout(Duration::from_secs(60));
//! # Ok::<(), minidsh_llm_api::ModelError>(())
//! ```

mod body;
mod classify;
mod endpoint;
mod events;
mod names;
mod reply;
mod tls;

pub use body::{Body, Renderer, open_body, write_item};
pub use bytes::BytesMut;
pub use classify::provider_error;
pub use endpoint::Endpoint;
pub use events::{Decoder, decode};
pub use names::{CallIds, IdForm, valid_name};
pub use reply::{assemble, not_blank, parts};
