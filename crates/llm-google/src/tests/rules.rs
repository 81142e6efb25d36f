//! Google's documented rules for a request.

use minidsh_test_support::provider::{assert_not_blank, assert_user_speaks_first, is_word};
use serde_json::Value;

/// Panics at what they refuse.
pub(super) fn check(body: &Value) {
    let contents = body["contents"].as_array().unwrap();
    assert_user_speaks_first(contents);

    let mut open_calls: Vec<&Value> = Vec::new();
    let mut last_role = &Value::Null;
    for content in contents {
        let parts = content["parts"].as_array().unwrap();
        assert!(!parts.is_empty(), "a content has parts");
        let results = all_of("functionResponse", parts);
        assert_eq!(results.len(), open_calls.len(), "the results follow their calls together");
        for (result, call) in results.iter().zip(&open_calls) {
            assert_eq!((&result["name"], &result["id"]), (&call["name"], &call["id"]));
        }

        open_calls = all_of("functionCall", parts);
        if let Some(first) = parts.iter().find(|part| part.get("functionCall").is_some()) {
            assert!(first["thoughtSignature"].is_string(), "the first call is signed");
            assert_eq!(last_role, "user", "calls follow the user's content");
        }
        for call in &open_calls {
            assert!(is_word(call["name"].as_str().unwrap()) && call["args"].is_object(), "{call}");
        }
        for text in all_of("text", parts) {
            assert_not_blank(text);
        }
        last_role = &content["role"];
    }
    assert!(open_calls.is_empty(), "every call has its result");
}

fn all_of<'a>(kind: &str, parts: &'a [Value]) -> Vec<&'a Value> {
    parts.iter().filter_map(|part| part.get(kind)).collect()
}
