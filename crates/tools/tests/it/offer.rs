//! A call in a session runs only if its tool was in the step's request.

use crate::harness::{OpenStep, Runs, echo, scope_with};
use minidsh_tools::tools_api::Tool;
use serde_json::json;

#[tokio::test]
async fn a_tool_that_was_not_offered_does_not_run_and_is_not_named() {
    let runs = Runs::default();
    let look = echo("look");
    let calls = [("wipe", json!({})), ("look", json!({}))];
    let step = OpenStep::offering(Some(vec![look.spec()]), &calls).await;

    step.advance(&scope_with([look, runs.tool("wipe")])).await;

    assert_eq!(step.summary(), "error ok");
    assert_eq!(step.result(0).result, r#"There is no tool "wipe". The tools are: look."#);
    assert_eq!(runs.count(), 0);
}
