use super::{announced, finished, proposed};
use minidsh_message::Block;
use minidsh_session_api::{ApprovalRequest, ToolOutcome, ToolResult};
use minidsh_tools_api::{CallDescription, CallKind, PreviewForm, meta};
use serde_json::{Map, Value, json};
use std::path::Path;

const DIFF: &str = "--- f\n+++ f\n@@ -7 +8 @@\n-a\n+b\n";

fn workspace() -> &'static Path {
    Path::new("/project")
}

fn text(markdown: &str) -> Value {
    json!({"type": "content", "content": {"type": "text", "text": markdown}})
}

fn diff() -> Value {
    json!({"type": "diff", "path": "/project/f", "oldText": "a\n", "newText": "b\n"})
}

/// How a call of a tool named `t` is announced, if the tool says that it is of this `kind`.
fn announcement(kind: CallKind, args: &Value) -> Value {
    let description = CallDescription::guess(args).with_kind(kind);
    json!(announced("t", args, &description, workspace()))
}

#[test]
fn a_call_is_announced_as_its_tool_describes_it() {
    let args = json!({"path": "f"});
    let file = json!([{"path": "/project/f"}]);
    let cases = [
        (CallKind::Read, "read", "t f", &file),
        (CallKind::Edit, "edit", "t f", &file),
        (CallKind::Search, "search", "t f", &Value::Null),
        (CallKind::Execute, "execute", "f", &Value::Null),
        (CallKind::Delegate, "think", "t f", &Value::Null),
        (CallKind::Other, "other", "t", &Value::Null),
    ];
    for (kind, protocol_kind, title, locations) in cases {
        let call = announcement(kind, &args);
        assert_eq!(call["kind"], protocol_kind, "{kind:?}");
        assert_eq!(call["title"], title, "{kind:?}");
        assert_eq!(&call["locations"], locations, "{kind:?}");
        assert_eq!(call["rawInput"], args, "{kind:?}");
    }
}

#[test]
fn a_title_is_one_visible_line_of_at_most_200_characters() {
    let longest = "é".repeat(200);
    let cases = [
        (json!("ls\n\u{202e}rm"), r"ls\n\u{202e}rm".to_owned()),
        (json!(longest), longest.clone()),
        (json!(format!("{longest}x")), format!("{longest}…")),
        (json!(null), "t".to_owned()),
    ];
    for (command, title) in cases {
        assert_eq!(announcement(CallKind::Execute, &json!({"command": command}))["title"], title);
    }
}

#[test]
fn a_proposal_shows_its_diff_or_its_preview_or_its_arguments() {
    let args = json!({"path": "f"});
    let cases = [
        ("a diff", PreviewForm::Diff, Some(DIFF), diff()),
        ("no diff after all", PreviewForm::Diff, Some("binary"), text("```\nbinary\n```")),
        ("only like a diff", PreviewForm::Command, Some(DIFF), text(&format!("```\n{DIFF}```"))),
        ("a hidden part", PreviewForm::Command, Some("rm\rls"), text("```\nrm\\rls\n```")),
        ("no preview", PreviewForm::Diff, None, text("```\n{\n  \"path\": \"f\"\n}\n```")),
    ];
    for (case, form, preview, expected) in cases {
        let request = ApprovalRequest::new("c", "t", args.clone())
            .reason("it writes")
            .preview(preview.map(str::to_owned));
        let description = CallDescription::guess(&args).with_preview_form(form);

        let call = json!(proposed(&request, &description, workspace()));

        assert_eq!(call["content"], json!([expected, text("```\nit writes\n```")]), "{case}");
        assert_eq!(call["status"], "pending", "{case}");
    }
}

#[test]
fn a_change_to_a_file_is_shown_in_place_of_the_results_text() {
    let mut facts = Map::new();
    facts.insert(meta::PATH.into(), json!("f"));
    facts.insert(meta::DIFF.into(), json!(DIFF));
    let result = ToolResult::new("c", ToolOutcome::Ok, "Edited f.").meta(facts);

    let expected = json!({
        "status": "completed",
        "content": [diff()],
        "locations": [{"path": "/project/f", "line": 8}],
    });
    assert_eq!(json!(finished(&result, workspace())), expected);
}

#[test]
fn any_other_result_is_shown_as_its_text_and_images() {
    let result =
        ToolResult::new("c", ToolOutcome::Error, "No").blocks([Block::image("image/png", "AAAA")]);

    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
    let expected = json!({
        "status": "failed",
        "content": [text("```\nNo\n```"), {"type": "content", "content": image}],
    });
    assert_eq!(json!(finished(&result, workspace())), expected);
}
