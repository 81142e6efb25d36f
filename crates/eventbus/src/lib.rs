//! Events and hooks on a [`Context`](context::Context): the two ways in which a plugin takes part
//! in what other crates do. Import [`EventBus`] to get them as methods.
//!
//! An **event** is a value of any type, which says that something has happened. An **observer** is
//! told of it and can change nothing. A session, for example, emits each record that it appends.
//!
//! A [**hook**](Hook) is a point at which a value passes through a chain of **handlers** on its way
//! to the code that does the work. Each handler may change the value, change the answer, try again
//! or answer by itself. One run of that chain is a **waterfall**. Retrying a model call, for
//! example, is a handler.
//!
//! What happens in a scope reaches the observers and handlers of that scope and of every scope
//! above it, so one that is registered at the root sees every agent.
//!
//! ```
//! use minidsh_eventbus::context::Scope;
//! use minidsh_eventbus::{EventBus, Hook};
//!
//! struct Greet;
//!
//! impl Hook for Greet {
//!     type Input = String;
//!     type Output = String;
//! }
//!
//! #[derive(Debug, Clone, PartialEq)]
//! struct Greeted(String);
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! // A plugin wraps the hook, and listens for the event.
//! let root = Scope::new();
//! root.around(Greet, async |name, next| next.run(name.to_uppercase()).await + "!");
//! let mut greetings = root.subscribe::<Greeted>();
//!
//! // The code that does the work knows nothing of the plugin.
//! let ctx = root.child();
//! let greeting = ctx.waterfall(Greet, "world".into(), async |name| format!("hello {name}")).await;
//! ctx.emit(&Greeted(greeting));
//!
//! assert_eq!(greetings.recv().await, Some(Ok(Greeted("hello WORLD!".into()))));
//! # }
//! ```
//!
//! Events are not stored and do not leave the process: one that no one observes is gone. A fact
//! that must last belongs in a session's log.

mod bus;
mod observer;
mod subscription;
mod waterfall;

pub use bus::EventBus;
pub use subscription::{Lagged, Subscription};
pub use waterfall::{Hook, Next};

pub use futures_util;
pub use minidsh_context as context;
