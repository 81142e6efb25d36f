//! What the tools say about themselves and their calls.

use crate::with_file;
use minidsh_tools_fs::FileTools;
use minidsh_tools_fs::context::Scope;
use minidsh_tools_fs::tools_api::{
    ApprovalScope, Call, CallKind, Effect, ExecutionMode, Intent, PreviewForm, Tool, ToolsContext,
};
use serde_json::json;

#[test]
fn they_are_offered_only_where_there_is_a_file_system() {
    let missing = Scope::new().mount(FileTools).unwrap_err();
    assert_eq!(missing.needed_by, Some("minidsh_tools_fs::FileTools"));

    let ctx = with_file("");
    let specs = ctx.tools().unwrap().specs(&ctx);
    let names: Vec<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
    assert_eq!(names, ["read_file", "write_file", "edit_file", "glob", "grep"]);
}

#[tokio::test]
async fn guards_get_the_resolved_path_and_only_reading_is_repeated() {
    let ctx = with_file("");
    let read = Intent::Read("/workspace/f".into());
    let write = Intent::Write("/workspace/f".into());
    for (name, intent, effect) in [
        ("read_file", &read, Effect::Read),
        ("write_file", &write, Effect::Once),
        ("edit_file", &write, Effect::Once),
        ("glob", &read, Effect::Read),
        ("grep", &read, Effect::Read),
    ] {
        let tool = ctx.named::<dyn Tool>(name).unwrap();
        let call = Call::new(&ctx, "1", name, json!({"path": "d/../f"}));
        assert_eq!(&tool.intent(&call).await.unwrap(), intent, "{name}");
        assert_eq!(tool.effect(), effect, "{name}");
        assert_eq!(tool.execution_mode(), ExecutionMode::Parallel, "{name}");
    }
}

#[test]
fn each_describes_its_call_by_its_own_arguments() {
    let ctx = with_file("");
    let args = json!({"command": "stray", "pattern": "*.rs", "path": "src"});
    for (name, kind, subject, preview_form) in [
        ("read_file", CallKind::Read, "src", None),
        ("write_file", CallKind::Edit, "src", Some(PreviewForm::Diff)),
        ("edit_file", CallKind::Edit, "src", Some(PreviewForm::Diff)),
        ("glob", CallKind::Search, "*.rs", None),
        ("grep", CallKind::Search, "*.rs", None),
    ] {
        let description = ctx.describe_call(name, &args);
        assert_eq!(description.kind(), kind, "{name}");
        assert_eq!(description.subject(), Some(subject), "{name}");
        assert_eq!(description.file(), Some("src"), "{name}");
        assert_eq!(description.preview_form(), preview_form, "{name}");
        assert_eq!(description.approval_scope(), &ApprovalScope::EveryCall, "{name}");
    }
}
