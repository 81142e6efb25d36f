//! Typed values in nested scopes. This is how the parts of minidsh find each other: a part never
//! imports the crate that does a job, but asks its [`Context`] for a trait.
//!
//! A [`Scope`] holds registrations, and undoes them when it ends. A child scope sees what its
//! ancestors hold and what it holds itself, but never what a sibling holds. An application usually
//! has one root scope, a child for each agent, and a grandchild for each subagent. A `Context` is a
//! handle on a scope.
//!
//! There are three kinds of registration, each found by its type:
//!
//! | Kind | Example | Written with | Read with | A child scope can |
//! |---|---|---|---|---|
//! | service | the store | [`provide`](Context::provide) | [`get`](Context::get) | shadow it |
//! | unnamed contribution | a guard | [`add`](Context::add) | [`all`](Context::all) | only add more |
//! | named contribution | a tool | [`add_named`](Context::add_named) | [`named`](Context::named), [`all_named`](Context::all_named) | replace or [`mask`](Context::mask) it |
//!
//! A [`Plugin`] is a group of registrations that are made and undone together.
//!
//! ```
//! use minidsh_context::{Context, Scope};
//! use std::sync::Arc;
//!
//! trait Database: Send + Sync {
//!     fn name(&self) -> &str;
//! }
//!
//! struct Named(&'static str);
//!
//! impl Database for Named {
//!     fn name(&self) -> &str {
//!         self.0
//!     }
//! }
//!
//! let root = Scope::new();
//! root.provide::<dyn Database>(Arc::new(Named("production")));
//!
//! // A plugin in a child scope shadows the service, for that scope only.
//! let child = root.child();
//! let staging = child.mount(|ctx: &Context| {
//!     ctx.provide::<dyn Database>(Arc::new(Named("staging")));
//! })?;
//! assert_eq!(child.get::<dyn Database>()?.name(), "staging");
//! assert_eq!(root.get::<dyn Database>()?.name(), "production");
//!
//! staging.unmount();
//! assert_eq!(child.get::<dyn Database>()?.name(), "production");
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```
//!
//! A context is not durable: after a restart the program builds it again. It constructs nothing
//! and orders nothing by itself, so mount a plugin after the services that it needs.

mod owner;
mod plugin;
mod registry;
mod scope;
mod table;

pub use plugin::{Mounted, Need, Plugin};
pub use registry::MissingService;
pub use scope::{Context, Scope};
