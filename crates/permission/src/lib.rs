//! Decides which tool calls may run, which need a person's approval, and which are refused.
//!
//! The crate has two plugins. Each adds a *guard*, which the tool pipeline asks for a verdict just
//! before a call runs. Where there are several guards, the strictest verdict wins.
//!
//! - [`Permissions`] is a [`Mode`], which says what is allowed in general, with allow and deny
//!   [`Rule`]s on top.
//! - [`DenyIf`] refuses the calls that a function of your own picks out.
//!
//! [`Permissions`] knows no tool by name. Each tool states the [`Intent`](tools_api::Intent) of its
//! call, such as "write this file" or "run this command", and that is what is judged.
//!
//! ```
//! use minidsh_permission::context::Scope;
//! use minidsh_permission::tools_api::serde_json::json;
//! use minidsh_permission::tools_api::{Call, Intent, Verdict};
//! use minidsh_permission::{Mode, Permissions};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let permissions = Permissions::new(Mode::Ask)
//!     .allow("shell(cargo test *)".parse()?)
//!     .deny("shell(rm *)".parse()?);
//! let ctx = Scope::new();
//! ctx.mount(permissions)?;
//!
//! // In an agent, the tool pipeline asks this about every call.
//! let call = Call::new(&ctx, "call_1", "shell", json!({}));
//! let judge = async |line: &str| call.verdict(&Intent::Command(line.into())).await;
//!
//! assert_eq!(judge("cargo test --doc").await, Verdict::Allow);
//! assert_eq!(
//!     judge("cargo test && git push").await,
//!     Verdict::Ask("no rule allows `git push`".into())
//! );
//! assert_eq!(
//!     judge("cargo test | xargs rm").await,
//!     Verdict::Deny("the rule shell(rm *) forbids this".into())
//! );
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! Nothing is added to the prompt. A refused call gets an error as its result, with the reason that
//! the verdict gives, so the model can try another way.
//!
//! # What it cannot do
//!
//! Rules judge what a call says that it will do, and cannot see inside a program. `shell(make *)`
//! allows whatever the Makefile does, and denying `read(.env)` does not stop `cat .env` where that
//! command is allowed. To stop that too, give the sandbox of `minidsh-shell` the
//! [paths that are denied](Permissions::denied_paths).

mod command_glob;
mod containment;
mod deny_if;
mod error;
mod invocation;
mod judge;
mod links;
mod mode;
mod on_disk;
mod path_glob;
mod policy;
mod prefix;
mod rule;
mod rule_set;
mod script;
mod spelling;
mod word;

pub use deny_if::DenyIf;
pub use error::RuleError;
pub use mode::Mode;
pub use on_disk::DeniedPaths;
pub use policy::Permissions;
pub use rule::Rule;

pub use minidsh_context as context;
pub use minidsh_tools_api as tools_api;
