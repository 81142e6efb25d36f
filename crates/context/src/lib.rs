//! Typed services and contributions in nested scopes: minidsh's only scoping mechanism.
//!
//! A **service** is one value of a type, which a child scope may shadow. A **contribution** is one
//! of many: a scope sees its ancestors' and its own, never a sibling's.
//!
//! ```
//! use minidsh_context::Scope;
//! use std::sync::Arc;
//!
//! let root = Scope::new();
//! root.provide::<str>(Arc::from("production"));
//!
//! let child = root.child();
//! child.provide::<str>(Arc::from("staging"));
//!
//! assert_eq!(&*child.get::<str>()?, "staging");
//! assert_eq!(&*root.get::<str>()?, "production");
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```

mod plugin;
mod registry;
mod scope;

pub use plugin::{Mounted, Need, Plugin};
pub use registry::MissingService;
pub use scope::{Context, Scope};
