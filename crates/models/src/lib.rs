//! What is known about models, and plugins that fit an agent to its model.
//!
//! The [`Catalogue`] has each known model's window, output limit, prices, protocol and abilities. It
//! is data, with its [date and sources](Catalogue::provenance), and you can [add to it](Catalogue::with).
//!
//! ```
//! use minidsh_models::Catalogue;
//! use minidsh_models::session_api::SessionConfig;
//!
//! let catalogue = Catalogue::default();
//! assert_eq!(catalogue.provider_for("claude-sonnet-5-6").as_deref(), Some("anthropic"));
//!
//! let mut config = SessionConfig::new();
//! catalogue.choose(&mut config, "anthropic", "claude-sonnet-5-6");
//! assert_eq!(config.context_window, Some(1_000_000));
//! assert!(config.prices.is_some());
//! ```
//!
//! `Builder::model_named` and `Builder::provider` in the crate `minidsh` do that for you, and mount
//! these two plugins:
//!
//! | Plugin | What it does |
//! |---|---|
//! | [`Catalogue`] | gives the nearest names when a model is not found, and warns of media that it cannot see |
//! | [`FitServer`] | asks a local server for its window, and leaves out a field that a server has refused |
//!
//! # What the model sees
//!
//! Nothing is added to the conversation.
//!
//! # What it cannot do
//!
//! It knows list prices in US dollars as of its date: no discounts, and no charge for a provider's own
//! tools. A model that it does not know still works, with the settings that you give.

mod advice;
mod catalogue;
mod info;
mod names;
mod server;
#[cfg(test)]
mod tests;

pub use catalogue::{Catalogue, Provenance};
pub use info::{Ability, ModelInfo, Protocol};
pub use names::is_local;
pub use server::{FitServer, served_window};

pub use minidsh_context as context;
pub use minidsh_llm_api as llm_api;
pub use minidsh_session_api as session_api;
