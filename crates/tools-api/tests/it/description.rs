use minidsh_tools_api::context::Scope;
use minidsh_tools_api::{
    ApprovalScope, CallDescription, CallKind, PreviewForm, ToolsContext, tool,
};
use serde_json::json;

#[test]
fn the_guess_takes_the_most_telling_argument_as_the_subject() {
    for (args, subject) in [
        (json!({"prompt": "d", "path": "c", "pattern": "b", "command": "a"}), Some("a")),
        (json!({"prompt": "d", "path": "c", "pattern": "b"}), Some("b")),
        (json!({"prompt": "d", "path": "c"}), Some("c")),
        (json!({"prompt": "d", "command": ["no", "string"]}), Some("d")),
        (json!({"cents": 5}), None),
        (json!("no object"), None),
    ] {
        assert_eq!(CallDescription::guess(&args).subject(), subject, "{args}");
    }
}

#[test]
fn the_guess_claims_nothing_that_only_the_tool_knows() {
    let guess = CallDescription::guess(&json!({"command": "ls", "path": "src"}));
    assert_eq!(guess.kind(), CallKind::Other);
    assert_eq!(guess.file(), Some("src"));
    assert_eq!(guess.preview_form(), None);
    assert_eq!(guess.approval_scope(), &ApprovalScope::EveryCall);
}

#[test]
fn a_context_asks_the_tool_of_that_name() {
    let ctx = Scope::new();
    ctx.add_tool(tool("run", "", async |()| Ok(())).with_call_description(|args| {
        CallDescription::guess(args)
            .with_kind(CallKind::Execute)
            .with_subject(args["line"].as_str())
            .with_file(args["script"].as_str())
            .with_preview_form(PreviewForm::Command)
            .with_approval_scope(ApprovalScope::Command("make".into()))
    }));

    let description = ctx.describe_call("run", &json!({"line": "make", "script": "Makefile"}));
    assert_eq!(description.kind(), CallKind::Execute);
    assert_eq!(description.subject(), Some("make"));
    assert_eq!(description.file(), Some("Makefile"));
    assert_eq!(description.preview_form(), Some(PreviewForm::Command));
    assert_eq!(description.approval_scope(), &ApprovalScope::Command("make".into()));
}

#[test]
fn a_tool_that_is_silent_or_absent_gets_the_guess() {
    let ctx = Scope::new();
    ctx.add_tool(tool("silent", "", async |()| Ok(())));
    let args = json!({"path": "a.txt"});
    for name in ["silent", "absent"] {
        assert_eq!(ctx.describe_call(name, &args), CallDescription::guess(&args), "{name}");
    }
}

#[test]
fn always_covers_one_command_for_a_users_own_shell_too() {
    let ctx = Scope::new();
    let args = json!({"command": "ls"});
    let absent = ctx.describe_call("shell", &args);
    ctx.add_tool(tool("shell", "", async |()| Ok(())));
    let silent = ctx.describe_call("shell", &args);

    assert_eq!(silent.kind(), CallKind::Execute);
    assert_eq!(silent.approval_scope(), &ApprovalScope::Command("ls".into()));
    assert_eq!(absent, silent);
}
