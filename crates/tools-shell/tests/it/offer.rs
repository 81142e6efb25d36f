//! What the tool says about itself and its calls.

use crate::{command, printing};
use minidsh_tools_shell::ShellTool;
use minidsh_tools_shell::context::Scope;
use minidsh_tools_shell::tools_api::{
    ApprovalScope, CallKind, Effect, ExecutionMode, Intent, PreviewForm, Tool,
};
use serde_json::json;

#[test]
fn it_is_offered_only_where_there_is_a_shell() {
    let missing = Scope::new().mount(ShellTool::default()).unwrap_err();
    assert_eq!(missing.needed_by, Some("minidsh_tools_shell::ShellTool"));

    let ctx = printing([""], None);
    ctx.mount(ShellTool::default()).unwrap();
    let tool = ctx.named::<dyn Tool>("shell").unwrap();
    assert_eq!(tool.spec().parameters["required"], json!(["command"]));
    assert_eq!(tool.effect(), Effect::Once);
    assert_eq!(tool.execution_mode(), ExecutionMode::Exclusive);
}

#[tokio::test]
async fn guards_and_people_are_shown_the_command() {
    let tool = ShellTool::default();
    let call = command(&Scope::new(), "make test");
    assert_eq!(tool.intent(&call).await.unwrap(), Intent::Command("make test".into()));
    assert_eq!(tool.preview(&call).await.as_deref(), Some("make test"));

    let description = tool.describe(call.args());
    assert_eq!(description.kind(), CallKind::Execute);
    assert_eq!(description.subject(), Some("make test"));
    assert_eq!(description.preview_form(), Some(PreviewForm::Command));
    assert_eq!(description.approval_scope(), &ApprovalScope::Command("make test".into()));
}

#[test]
fn always_never_covers_every_command_even_for_broken_arguments() {
    let description = ShellTool::default().describe(&json!({"command": 7, "path": "a"}));
    assert_eq!(description.subject(), None);
    assert_ne!(description.approval_scope(), &ApprovalScope::EveryCall);
}
