use super::*;
use serde::de::DeserializeOwned;

/// The JSON is what release 0.1 left in histories. It must be read, and be written the same.
#[track_caller]
fn check_form<T: Serialize + DeserializeOwned>(json: &str) {
    let value: T = serde_json::from_str(json).unwrap();
    assert_eq!(serde_json::to_string(&value).unwrap(), json);
}

#[test]
fn a_workflows_payloads_keep_their_form() {
    check_form::<WorkflowInput>(
        r#"{"session":"s","takeover_ms":30000,"inbox":[{"id":"1","type":"cancel"}],"refused":[{"id":"2","why":"no"}]}"#,
    );
    check_form::<WorkflowOutput>(r#"{"rest":"idle","refused":[]}"#);
    check_form::<WorkflowOutput>(r#"{"rest":{"ended":"done"},"refused":[]}"#);
    check_form::<WorkflowOutput>(r#"{"rest":{"suspended":["call_7"]},"refused":[]}"#);
}

#[test]
fn an_activitys_payloads_keep_their_form() {
    check_form::<ActivityInput>(
        r#"{"session":"s","number":2,"mail":{"commands":[],"wrap_up":false}}"#,
    );
    check_form::<MailRequest>(r#"{"round":2,"attempt":1,"taken":3,"wrapping_up":true}"#);
    check_form::<ActivityOutput>(r#"{"taken":3,"refused":[],"end":{"rested":"idle"}}"#);
    check_form::<ActivityOutput>(r#"{"taken":3,"refused":[],"end":"paused"}"#);
    check_form::<ActivityOutput>(r#"{"taken":3,"refused":[],"end":{"failed":"why"}}"#);
}

#[test]
fn a_workflow_is_named_after_its_session() {
    assert_eq!(workflow_id(&"order-7".parse().unwrap()), "minidsh/order-7");
}

#[test]
fn a_page_ends_before_the_first_command_that_does_not_fit() {
    let overhead = Command::prompt("").json_len();
    let largest = Command::prompt("x".repeat(Command::MAX_BYTES - overhead));
    let small = Command::cancel();
    for (name, commands, expected) in [
        ("none", vec![], 0),
        ("all fit", vec![small.clone(); 3], 3),
        ("two of the largest fill it", vec![largest.clone(), largest.clone(), small.clone()], 2),
        ("none jumps the queue", vec![small.clone(), largest.clone(), largest, small], 2),
    ] {
        assert_eq!(first_page(&commands).len(), expected, "{name}");
    }
}

fn refusals_of(ids: std::ops::Range<u32>) -> Refusals {
    let mut refusals = Refusals::default();
    for id in ids {
        refusals.push(id.to_string(), format!("reason {id}"));
    }
    refusals
}

#[test]
fn only_the_latest_hundred_refusals_are_kept() {
    let pushed = refusals_of(0..101);
    let mut appended = refusals_of(0..50);
    appended.append(refusals_of(50..101));

    for (name, refusals) in [("pushed", pushed), ("appended", appended)] {
        assert_eq!(refusals.reason_for("0"), None, "{name}");
        assert_eq!(refusals.reason_for("1"), Some("reason 1"), "{name}");
        assert_eq!(refusals.reason_for("100"), Some("reason 100"), "{name}");
    }
}
