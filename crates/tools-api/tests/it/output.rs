use minidsh_tools_api::message::Block;
use minidsh_tools_api::session_api::Wait;
use minidsh_tools_api::{ToolOutcome, ToolOutput, meta};
use serde_json::{Value, json};

#[test]
fn each_constructor_gives_its_outcome_and_text() {
    for (output, outcome, text) in [
        (ToolOutput::ok("fine"), ToolOutcome::Ok, "fine"),
        (ToolOutput::error("no luck"), ToolOutcome::Error, "no luck"),
        (ToolOutput::denied("frozen"), ToolOutcome::Denied, "Permission denied: frozen"),
    ] {
        assert_eq!(output.outcome, outcome, "{text}");
        assert_eq!(output.text, text);
        assert_eq!(output.waits_for, None, "{text}");
    }
}

#[test]
fn a_suspension_reads_as_an_error_where_it_cannot_be_honoured() {
    let wait = Wait::External("a build".into());
    let output = ToolOutput::suspended(wait.clone());
    assert_eq!(output.waits_for, Some(wait));
    assert_eq!(output.outcome, ToolOutcome::Error);
}

#[test]
fn attachments_and_meta_are_kept_under_the_names_that_logs_have() {
    let image = Block::image("image/png", "AAAA");
    let output = ToolOutput::ok("")
        .with_attachment(image.clone())
        .with_meta(meta::PATH, "p")
        .with_meta(meta::DIFF, "d")
        .with_meta(meta::NOTICE, "n");
    assert_eq!(output.attachments, [image]);
    assert_eq!(Value::from(output.meta), json!({"path": "p", "diff": "d", "notice": "n"}));
}
