//! The model's questions, and what counts as an answer.

use minidsh_session_api::{Awaited, Question};
use serde_json::Value;

/// The questions that wait, each with its id.
pub fn open_in(awaited: &[Awaited]) -> Vec<(&str, &Question)> {
    let mut open = Vec::new();
    for one in awaited {
        if let Awaited::Delivery(expected) = one
            && let Some(question) = &expected.question
        {
            open.push((one.id(), question));
        }
    }
    open
}

/// The question's choices, if it has any.
pub fn choices(question: &Question) -> Vec<String> {
    allowed_values(question).iter().map(text_of).collect()
}

/// What `typed` means as an answer: a choice in any letter case or its number, or else the text. A
/// question that wants no string gets it as JSON.
pub fn interpret(question: &Question, typed: &str) -> Value {
    let typed = typed.trim();
    let choices = allowed_values(question);
    let exact = choices.iter().find(|choice| text_of(choice) == typed);
    let in_any_case =
        choices.iter().find(|choice| text_of(choice).to_lowercase() == typed.to_lowercase());
    let by_number =
        typed.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
    if let Some(choice) = exact.or(in_any_case).or(by_number) {
        return choice.clone();
    }
    if question.schema["type"] == "string" {
        return typed.into();
    }
    serde_json::from_str(typed).unwrap_or_else(|_| typed.into())
}

fn allowed_values(question: &Question) -> &[Value] {
    question.schema["enum"].as_array().map_or(&[], Vec::as_slice)
}

fn text_of(choice: &Value) -> String {
    choice.as_str().map_or_else(|| choice.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn what_is_typed_is_a_choice_a_text_or_json() {
        let choice = json!({"type": "string", "enum": ["Red", "1", "Blue"]});
        for (schema, typed, expected) in [
            (&choice, " red\r\n", json!("Red")),
            (&choice, "3", json!("Blue")),
            (&choice, "1", json!("1")),
            (&choice, "0", json!("0")),
            (&json!({"type": "string"}), "42", json!("42")),
            (&json!({"type": "integer"}), "42", json!(42)),
        ] {
            assert_eq!(interpret(&Question::new("", schema.clone()), typed), expected, "{typed}");
        }
    }
}
