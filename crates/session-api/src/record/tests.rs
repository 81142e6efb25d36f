use crate::{
    ApprovalDecision, Custom, Delivery, Effect, EndReason, Event, InputQueued, Record,
    SessionError, SessionRepair, SessionRewind, StepEnd, ToolOutcome, ToolResult, ToolStart,
    TurnCancel, TurnEnd, TurnStart, USER,
};
use serde_json::{Value, json};

fn decode(seq: u64, fields: &Value) -> Result<Record, SessionError> {
    Record::decode(seq, fields.to_string().as_bytes())
}

/// A record that is `depth` levels deep, counting its own object.
fn nested(depth: usize, wrap: fn(Value) -> Value) -> Record {
    let mut data = json!(1);
    for _ in 1..depth {
        data = wrap(data);
    }
    Record::new(2, 0, Custom::new("deep", data))
}

#[test]
fn a_record_is_one_flat_object_without_its_unset_fields() {
    #[track_caller]
    fn check(event: impl Into<Event>, expected: &str) {
        let record = Record::new(2, 7, event);
        assert_eq!(String::from_utf8(record.encode().unwrap()).unwrap(), expected);
        assert_eq!(Record::decode(2, expected.as_bytes()).unwrap(), record);
    }
    check(TurnStart::new(), r#"{"seq":2,"time":7,"type":"turn/start"}"#);
    check(TurnStart::new().resumes(1), r#"{"seq":2,"time":7,"type":"turn/start","resumes":1}"#);
    check(
        ToolResult::new("call_1", ToolOutcome::NotRun, "two\nlines"),
        r#"{"seq":2,"time":7,"type":"tool/result","id":"call_1","outcome":"not_run","result":"two\nlines"}"#,
    );
}

#[test]
fn a_record_is_written_only_if_it_is_shallow_enough_to_be_read_back() {
    let wrappers: [fn(Value) -> Value; 2] = [|inner| json!([inner]), |inner| json!({"a": inner})];
    for wrap in wrappers {
        let deepest = nested(120, wrap);
        assert_eq!(Record::decode(2, &deepest.encode().unwrap()).unwrap(), deepest);

        let error = nested(121, wrap).encode().unwrap_err();
        assert_eq!(error.to_string(), "custom cannot be record 2: it nests deeper than 120 levels");
    }
}

#[test]
fn values_side_by_side_do_not_count_as_depth() {
    let wide = Record::new(2, 0, Custom::new("wide", vec![json!([{}]); 200]));
    assert_eq!(Record::decode(2, &wide.encode().unwrap()).unwrap(), wide);
}

#[test]
fn bytes_that_are_not_the_expected_record_are_damage() {
    let rows: [(&[u8], &str); 5] = [
        (b"\xff", "invalid utf-8"),
        (br#"{"seq":2,"#, "EOF"),
        (br#"{"seq":2,"time":0}"#, "missing field `type`"),
        (br#"{"seq":2,"time":0,"type":"turn/end"}"#, "missing field `reason`"),
        (br#"{"seq":3,"time":0,"type":"step/end"}"#, "it has seq 3, so records are missing"),
    ];
    for (bytes, expected) in rows {
        match Record::decode(2, bytes) {
            Err(SessionError::Damaged { line: 2, cause }) if cause.contains(expected) => {}
            other => panic!("expected {expected:?}, but got {other:?}"),
        }
    }
}

#[test]
fn a_field_of_a_later_release_is_passed_over() {
    let fields = json!({"seq": 2, "time": 0, "type": "step/end", "format": 9});
    assert_eq!(decode(2, &fields).unwrap().event, StepEnd::new().into());
}

#[test]
fn a_type_or_a_value_of_a_later_release_is_kept_whole() {
    for kind in ["job/start", "turn/end"] {
        let fields = json!({"seq": 2, "time": 0, "type": kind, "reason": "new", "more": [1]});
        let record = decode(2, &fields).unwrap();
        assert!(matches!(record.event, Event::Unknown(_)), "{record:?}");
        assert_eq!(record.event.kind(), kind);
        assert_eq!(record.encode().unwrap(), fields.to_string().into_bytes(), "{kind}");
    }
}

#[test]
fn a_later_format_is_refused_by_name_whatever_its_first_record_looks_like() {
    let refused = decode(1, &json!({"format": 2}));
    assert!(matches!(refused, Err(SessionError::NewerFormat { format: 2 })), "{refused:?}");
    for start in [r#"{"format":1}"#, "{}", "[]", "not JSON"] {
        assert!(Record::check_format(start.as_bytes()).is_ok(), "{start}");
    }
}

#[test]
fn only_events_that_cannot_be_made_again_need_a_sync() {
    let rows: [(Event, bool); 13] = [
        (InputQueued::new("a", "Hello", Delivery::NextTurn).into(), true),
        (ApprovalDecision::new("call_5", true).into(), true),
        (TurnCancel::new(USER, EndReason::Interrupted).into(), true),
        (TurnEnd::new(EndReason::Done).into(), true),
        (SessionRepair::new("torn").into(), true),
        (SessionRewind::new(1_u64).into(), true),
        (ToolStart::new("call_5", Effect::Once).into(), true),
        (ToolStart::new("call_5", Effect::Idempotent).into(), true),
        (ToolStart::new("call_5", Effect::Resumable).into(), true),
        (ToolStart::new("call_5", Effect::Read).into(), false),
        (ToolResult::new("call_5", ToolOutcome::Ok, "").into(), false),
        (TurnStart::new().into(), false),
        (StepEnd::new().into(), false),
    ];
    for (event, expected) in rows {
        assert_eq!(event.needs_sync(), expected, "{event:?}");
    }
}
