//! The model's questions: whether it may ask any, and getting a person's answer.

use crate::keys::{self, Answer};
use crate::screen::Style;
use crate::view::View;
use anyhow::Result;
use minidsh::agent_api::{AgentError, BeforeRequest};
use minidsh::eventbus::EventBus;
use minidsh::session_api::{Awaited, Question, SessionContext};
use minidsh::tools::AskUser;
use minidsh::{Agent, Builder};
use serde_json::Value;

/// Whether the model is offered `ask_user`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Questions {
    Offered,
    /// No one would answer.
    Withheld,
    /// As in the session's last request, for a command that goes on with a turn.
    AsBefore,
}

/// Adds the tool. It is there even when it is withheld, for a call that was made before.
pub(crate) fn offer(builder: Builder, questions: Questions) -> Builder {
    let top = builder.context().clone();
    builder.context().around(BeforeRequest, move |mut header, next| {
        // A new subagent has had no request, so the top agent's log decides for it too.
        let was_offered = top.session().is_ok_and(|session| {
            session.state().header().tools.iter().any(|tool| tool.name == AskUser::NAME)
        });
        if questions == Questions::Withheld || (questions == Questions::AsBefore && !was_offered) {
            header.tools.retain(|tool| tool.name != AskUser::NAME);
        }
        next.run(header)
    });
    builder.tool(AskUser::default())
}

/// The questions that wait, each with its id.
pub(crate) fn open_in(awaited: &[Awaited]) -> Vec<(&str, &Question)> {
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

/// A line for each of the question's choices, with its number.
pub(crate) fn numbered_choices(question: &Question) -> Vec<String> {
    let line = |(choice, number)| format!("  {number}. {}", text_of(choice));
    choices(question).iter().zip(1..).map(line).collect()
}

/// What `typed` means as an answer: a choice in any letter case or its number, or else the text. A
/// question that wants no string gets it as JSON.
pub(crate) fn interpret(question: &Question, typed: &str) -> Value {
    let typed = typed.trim();
    let choices = choices(question);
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

/// Asks at the terminal until an answer fits, and delivers it. Gives what ended the asking.
pub(crate) async fn ask(
    agent: &Agent,
    view: &View,
    id: &str,
    question: &Question,
) -> Result<Answer> {
    view.note(Style::Yellow, &question.text);
    for line in numbered_choices(question) {
        view.note(Style::Plain, &line);
    }
    loop {
        let typed = match keys::ask("Your answer? ").await? {
            Answer::Line(typed) if typed.trim().is_empty() => continue,
            Answer::Line(typed) => typed,
            other => return Ok(other),
        };
        match agent.deliver(id, interpret(question, &typed)).await {
            Ok(()) => return Ok(Answer::Line(typed)),
            Err(unfit @ AgentError::DoesNotFit(_)) => view.note(Style::Red, &unfit.to_string()),
            Err(other) => return Err(other.into()),
        }
    }
}

fn choices(question: &Question) -> &[Value] {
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
