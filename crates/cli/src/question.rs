//! The model's questions: whether it may ask any, and getting a person's answer.

use crate::keys::{self, Answer};
use crate::view::View;
use anyhow::Result;
use minidsh::agent_api::{AgentError, BeforeRequest};
use minidsh::eventbus::EventBus;
use minidsh::session_api::{Question, SessionContext};
use minidsh::tools::AskUser;
use minidsh::{Agent, Builder};
use minidsh_chat::parts::{choices, style};

pub(crate) use minidsh_chat::parts::{interpret, open_questions as open_in};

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

/// A line for each of the question's choices, with its number.
pub(crate) fn numbered_choices(question: &Question) -> Vec<String> {
    let line = |(choice, number)| format!("  {number}. {choice}");
    choices(question).iter().zip(1..).map(line).collect()
}

/// Asks at the terminal until an answer fits, and delivers it. Gives what ended the asking.
pub(crate) async fn ask(
    agent: &Agent,
    view: &View,
    id: &str,
    question: &Question,
) -> Result<Answer> {
    view.note(style::WARNING, &question.text);
    for line in numbered_choices(question) {
        view.note(style::PLAIN, &line);
    }
    loop {
        let typed = match keys::ask("Your answer? ").await? {
            Answer::Line(typed) if typed.trim().is_empty() => continue,
            Answer::Line(typed) => typed,
            other => return Ok(other),
        };
        match agent.deliver(id, interpret(question, &typed)).await {
            Ok(()) => return Ok(Answer::Line(typed)),
            Err(unfit @ AgentError::DoesNotFit(_)) => view.note(style::BAD, &unfit.to_string()),
            Err(other) => return Err(other.into()),
        }
    }
}
