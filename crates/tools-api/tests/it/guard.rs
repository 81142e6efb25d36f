use minidsh_tools_api::context::{Context, Scope};
use minidsh_tools_api::{Call, Intent, ToolsContext, Verdict};
use serde_json::json;

fn ask(reason: &str) -> Verdict {
    Verdict::Ask(reason.into())
}

fn deny(reason: &str) -> Verdict {
    Verdict::Deny(reason.into())
}

async fn verdict_in(ctx: &Context) -> Verdict {
    Call::new(ctx, "1", "pay", json!({})).verdict(&Intent::Other).await
}

#[tokio::test]
async fn the_first_of_the_strictest_verdicts_wins() {
    for (verdicts, expected) in [
        (vec![], Verdict::Allow),
        (vec![Verdict::Allow, ask("a"), Verdict::Allow], ask("a")),
        (vec![ask("a"), ask("b")], ask("a")),
        (vec![ask("a"), deny("b"), Verdict::Allow], deny("b")),
        (vec![deny("a"), ask("b"), deny("c")], deny("a")),
    ] {
        let ctx = Scope::new();
        for verdict in verdicts.clone() {
            ctx.add_guard(move |_: &Call| verdict.clone());
        }
        assert_eq!(verdict_in(&ctx).await, expected, "{verdicts:?}");
    }
}

#[tokio::test]
async fn a_scope_cannot_shed_the_guards_above_it() {
    let root = Scope::new();
    root.add_guard(|_: &Call| deny("frozen"));
    let child = root.child();
    child.add_guard(|_: &Call| Verdict::Allow);
    assert_eq!(verdict_in(&child).await, deny("frozen"));
}

#[tokio::test]
async fn a_scope_that_has_ended_allows_nothing() {
    let scope = Scope::new();
    let ctx = scope.context().clone();
    drop(scope);
    assert_eq!(verdict_in(&ctx).await, deny("the agent is closed"));
}
