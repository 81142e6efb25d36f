//! Recognising a call that the model wrote into its text, and that the server did not take for one.

use crate::loose_json;
use minidsh_message::ToolSpec;
use serde_json::Value;
use std::sync::Arc;

/// How chat templates begin a call.
const MARKS: [&str; 9] = [
    "<tool_call>",
    "<function=",
    "<function_calls>",
    "<invoke name=",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
];
const FENCE: &str = "```";

/// Whether `text` is meant as a call of one of `tools`, as against an answer that shows a call.
pub(crate) fn is_call(text: &str, tools: &[Arc<ToolSpec>]) -> bool {
    has_marked_call(text, tools) || ends_in_json_call(text, tools)
}

/// A mark counts at the start of a line outside code, if a tool's name follows it.
fn has_marked_call(text: &str, tools: &[Arc<ToolSpec>]) -> bool {
    for prose in text.split(FENCE).step_by(2) {
        let is_marked = |line: &&str| MARKS.iter().any(|mark| line.trim_start().starts_with(mark));
        let mut from_mark = prose.lines().skip_while(|line| !is_marked(line));
        if from_mark.any(|line| tools.iter().any(|tool| line.contains(&tool.name))) {
            return true;
        }
    }
    false
}

/// Whether the text is the JSON of a call, or ends in it, bare or as a block of code.
fn ends_in_json_call(text: &str, tools: &[Arc<ToolSpec>]) -> bool {
    let text = text.trim();
    let ending = match text.strip_suffix(FENCE).and_then(|text| text.rsplit_once(FENCE)) {
        Some((_, code)) => code.trim_start_matches(char::is_alphabetic),
        None if text.starts_with(['{', '[']) => text,
        None => text.rsplit_once("\n\n").map_or(text, |(_, last_paragraph)| last_paragraph),
    };
    let Some(value) = loose_json::value(ending) else { return false };
    let first = value.get(0).unwrap_or(&value);
    names_a_call(first.get("function").unwrap_or(first), tools)
}

fn names_a_call(value: &Value, tools: &[Arc<ToolSpec>]) -> bool {
    let has_arguments =
        ["arguments", "parameters", "args", "input"].iter().any(|key| value.get(key).is_some());
    has_arguments && tools.iter().any(|tool| value["name"] == *tool.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_told_from_an_answer_about_one() {
        let tools = [Arc::new(ToolSpec::new("look", "", Value::Null))];
        let json = r#"{"name": "look", "arguments": {}}"#;
        let cases = [
            (json.to_owned(), true),
            (format!("[{json}]"), true),
            (format!("I will look.\n\n```json\n{json}\n```"), true),
            (format!("I will look.\n<tool_call>\n{json}\n</tool_call>"), true),
            ("<function=look>\n<parameter=at>\n1\n</parameter>".to_owned(), true),
            (format!("A call reads:\n```\n<tool_call>{json}\n```\nThat is all."), false),
            ("Qwen writes <tool_call> before it calls look.".to_owned(), false),
            (r#"{"name": "Ada", "arguments": []}"#.to_owned(), false),
            (r#"{"name": "look"}"#.to_owned(), false),
        ];
        for (text, expected) in cases {
            assert_eq!(is_call(&text, &tools), expected, "{text}");
        }
    }
}
