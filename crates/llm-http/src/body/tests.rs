use super::*;
use minidsh_llm_api::ModelConfig;
use minidsh_message::{History, Origin};
use serde_json::json;

/// Writes each message's text, with a star if it is the model's own.
struct Texts;

impl Renderer for Texts {
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool) {
        let star = if own { "*" } else { "" };
        write_item(out, &json!(format!("{}{star}", message.content)));
    }
}

fn request(model: &str, history: &History) -> Request {
    Request::new(Header::new(ModelConfig::new("p", model), "", Vec::new()), history.clone())
}

/// Renders with a field `n` that is written only if the body is begun afresh.
fn render(request: &Request, variant: &'static str, n: u32) -> Body {
    Body::render(request, variant, |out| {
        open_body(out, json!({"n": n}), &Map::new(), "m");
        Texts
    })
}

fn text(body: &Body) -> String {
    String::from_utf8(body.to_vec()).unwrap()
}

#[test]
fn a_body_goes_on_from_the_last_one_and_leaves_that_as_it_was() {
    let mut history = History::from_iter([Message::user("a")]);
    let first = render(&request("m", &history), "", 1);
    history.push(Message::user("b"));
    let second = render(&request("m", &history), "", 2);

    assert_eq!(text(&first), r#"{"n":1,"m":["a"]}"#);
    assert_eq!(text(&second), r#"{"n":1,"m":["a","b"]}"#);
    assert_eq!(second.len(), text(&second).len());
}

#[test]
fn another_header_or_variant_begins_afresh() {
    let history = History::from_iter([Message::user("a")]);
    render(&request("m", &history), "", 1);

    assert_eq!(text(&render(&request("other", &history), "", 2)), r#"{"n":2,"m":["a"]}"#);
    assert_eq!(text(&render(&request("other", &history), "v", 3)), r#"{"n":3,"m":["a"]}"#);
}

#[test]
fn a_reply_is_the_models_own_only_if_provider_and_name_match() {
    let mut history = History::from_iter([Message::user("a")]);
    for (provider, model) in [("p", "m"), ("p", "other"), ("other", "m")] {
        let mut reply = Message::assistant("r");
        reply.origin = Some(Origin::new(provider, model));
        history.push(reply);
    }
    assert_eq!(text(&render(&request("m", &history), "", 1)), r#"{"n":1,"m":["a","r*","r","r"]}"#);
}

#[test]
fn the_user_always_speaks_first() {
    let sent = |history: History| {
        let body = render(&request("m", &history), "", 1);
        serde_json::from_slice::<Value>(&body.to_vec()).unwrap()["m"].take()
    };
    let opening = "(The conversation so far is left out.)";
    assert_eq!(sent(History::new()), json!([opening]));
    assert_eq!(sent(History::from_iter([Message::assistant("r")])), json!([opening, "r"]));
}

#[test]
fn closing_edits_hold_for_one_request() {
    struct MarksTheLast;
    impl Renderer for MarksTheLast {
        fn message(&mut self, out: &mut BytesMut, message: &Message, _: bool) {
            out.extend_from_slice(message.content.as_bytes());
        }
        fn close(&self, written: usize) -> Vec<(Range<usize>, Vec<u8>)> {
            vec![(0..0, "<".into()), (written - 2..written - 1, "_".into())]
        }
    }
    let mut history = History::new();
    for (more, expected) in [("abc", "<a_c"), ("def", "<abcd_f")] {
        history.push(Message::user(more));
        let body = Body::render(&request("m", &history), "", |_| MarksTheLast);
        assert_eq!(text(&body), expected);
    }
}

#[test]
fn extra_fields_are_merged_over_the_adapters() {
    #[track_caller]
    fn check(fields: Value, extra: Value, expected: &str) {
        let mut out = BytesMut::new();
        open_body(&mut out, fields, extra.as_object().unwrap(), "m");
        assert_eq!(str::from_utf8(&out).unwrap(), expected);
    }
    check(json!({"a": 1, "unset": null}), json!({"b": 2}), r#"{"a":1,"b":2,"m":["#);
    check(json!({"a": 1}), json!({"a": 2}), r#"{"a":2,"m":["#);
    check(json!({"a": 1}), json!({"a": null}), r#"{"m":["#);
    check(json!({"a": {"x": 1}}), json!({"a": {"y": 2}}), r#"{"a":{"x":1,"y":2},"m":["#);
    check(json!({"a": [1]}), json!({"a": [2]}), r#"{"a":[1,2],"m":["#);
    check(json!({}), json!({"m": ["mine"], "z": 1}), r#"{"z":1,"m":["#);
}
