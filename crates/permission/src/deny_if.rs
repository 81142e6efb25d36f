//! A guard made from a predicate.

use minidsh_context::{Context, Plugin};
use minidsh_tools_api::{Call, ToolsContext, Verdict};

/// Refuses, with "Permission denied", every call that a predicate calls dangerous.
///
/// ```
/// use minidsh_permission::DenyIf;
/// use minidsh_permission::context::Scope;
/// use minidsh_permission::tools_api::serde_json::json;
/// use minidsh_permission::tools_api::{Call, Intent, Verdict};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let ctx = Scope::new();
/// ctx.mount(DenyIf::new(|call| call.args()["table"] == "users"))?;
///
/// let call = Call::new(&ctx, "call_1", "drop_table", json!({"table": "users"}));
/// assert!(matches!(call.verdict(&Intent::Other).await, Verdict::Deny(_)));
/// # Ok(()) }
/// ```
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
        let DenyIf(is_dangerous) = self;
        ctx.add_guard(move |call: &Call| {
            if is_dangerous(call) {
                Verdict::Deny(format!("this call of {} is dangerous", call.name()))
            } else {
                Verdict::Allow
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_context::Scope;
    use minidsh_tools_api::Intent;
    use serde_json::json;

    #[tokio::test]
    async fn it_refuses_only_what_the_predicate_picks_out() {
        let ctx = Scope::new();
        ctx.mount(DenyIf::new(|call| call.name() == "drop_table")).unwrap();

        let dangerous = Call::new(&ctx, "c", "drop_table", json!({}));
        let refusal = Verdict::Deny("this call of drop_table is dangerous".into());
        assert_eq!(dangerous.verdict(&Intent::Other).await, refusal);

        let harmless = Call::new(&ctx, "c", "count_rows", json!({}));
        assert_eq!(harmless.verdict(&Intent::Other).await, Verdict::Allow);
    }
}
