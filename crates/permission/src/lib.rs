//! Who may do what, as guards: a [`Mode`], with allow and deny [`Rule`]s on top; or [`DenyIf`], a
//! predicate of your own.
//!
//! Rules judge what a call says that it will do. They cannot see inside a program: `shell(make *)`
//! allows whatever the Makefile does, and `read(.env)` does not stop `cat .env` in an allowed shell.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_permission::{DenyIf, Mode, Permissions};
//!
//! let ctx = Scope::new();
//! ctx.mount(Permissions::new(Mode::Edit).allow("shell(cargo test *)".parse()?).deny("read(.env)".parse()?))?;
//! ctx.mount(DenyIf::new(|call| call.name() == "drop_table"))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod policy;
mod rule;
mod script;

pub use policy::Permissions;
pub use rule::{Mode, Rule, RuleError};

use minidsh_context::{Context, Plugin};
use minidsh_tools_api::{Call, ToolsContext, Verdict};

/// Refuses, with "Permission denied", every call that a predicate calls dangerous.
#[derive(Debug, Clone)]
pub struct DenyIf<F>(F);

impl<F: Fn(&Call) -> bool + Send + Sync + 'static> DenyIf<F> {
    /// Refuses the calls for which `dangerous` is true.
    pub fn new(dangerous: F) -> Self {
        DenyIf(dangerous)
    }
}

impl<F: Fn(&Call) -> bool + Send + Sync + 'static> Plugin for DenyIf<F> {
    fn mount(self, ctx: &Context) {
        ctx.add_guard(move |call: &Call| match self.0(call) {
            true => Verdict::Deny(format!("this call of {} is dangerous", call.name())),
            false => Verdict::Allow,
        });
    }
}
