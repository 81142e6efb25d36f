//! Asking the person at the terminal whether a call may run, and passing on the model's questions.

use crate::app::time_limit;
use crate::keys::{self, Answer};
use crate::screen::Style;
use crate::view::View;
use crate::{question, signals, text};
use anyhow::Result;
use minidsh::Agent;
use minidsh::permission::Rule;
use minidsh::session_api::{ApprovalDecision, ApprovalRequest, EndReason, TurnCancel, USER};
use minidsh::tools_api::{ApprovalScope, CallDescription, PreviewForm, ToolsContext};
use minidsh_coding::Coding;
use serde_json::json;
use std::collections::HashSet;
use std::time::Duration;
use tokio::time::timeout;

const NAME_COLUMNS: usize = 64;
const REASON_COLUMNS: usize = 120;

/// Whether the turn waits for a person. It may also be suspended for a tool that waits.
pub(crate) fn needs_a_person(agent: &Agent) -> bool {
    let awaited = agent.awaited();
    let has_approval = awaited.iter().any(|one| one.as_approval().is_some());
    has_approval || !question::open_in(&awaited).is_empty()
}

/// What the user has answered "always" to. It holds for as long as this session stays open, and a
/// command's is also saved as rules.
#[derive(Default)]
pub(crate) struct Approvals {
    granted: HashSet<Grant>,
}

#[derive(PartialEq, Eq, Hash)]
struct Grant {
    tool: String,
    scope: ApprovalScope,
}

#[derive(Debug, PartialEq)]
enum Reply {
    Yes,
    No {
        reason: Option<String>,
    },
    Always,
    /// Ctrl-C, Esc or a signal.
    Cancel,
    /// No answer came within `--max-time`.
    OutOfTime,
    /// Ctrl-D.
    EndOfInput,
}

impl Approvals {
    /// Has each waiting call answered, or the turn cancelled. Gives false if the input has ended.
    pub(crate) async fn ask(&mut self, agent: &Agent, view: &View) -> Result<bool> {
        for request in agent.waiting() {
            let description = agent.context().describe_call(&request.name, &request.args);
            let scope = description.approval_scope().clone();
            let grant = Grant { tool: request.name.clone(), scope };
            let rules = lasting_rules(&grant, &request);
            let reply = if self.granted.contains(&grant) && !request.each_time {
                Reply::Yes
            } else {
                show(view, &request, &description);
                let choices = choices(&grant, &request, &rules);
                in_time(read_reply(&choices), time_limit(agent)).await?
            };

            let decision = match reply {
                Reply::Yes => ApprovalDecision::new(&request.id, true),
                Reply::No { reason } => ApprovalDecision::new(&request.id, false).reason(reason),
                Reply::Always => {
                    self.granted.insert(grant);
                    if !rules.is_empty() {
                        Coding::allow_always(agent, &rules).await?;
                    }
                    ApprovalDecision::new(&request.id, true)
                }
                none => return give_up(agent, none).await,
            };
            agent.decide(decision).await?;
        }

        for (id, question) in question::open_in(&agent.awaited()) {
            let asking = async {
                Ok(match question::ask(agent, view, id, question).await? {
                    Answer::Line(_) => Reply::Yes,
                    Answer::Cancel => Reply::Cancel,
                    Answer::EndOfInput => Reply::EndOfInput,
                })
            };
            let reply = in_time(asking, time_limit(agent)).await?;
            if reply != Reply::Yes {
                return give_up(agent, reply).await;
            }
        }
        Ok(true)
    }
}

/// Acts on a `reply` that is no answer. Gives false if the input has ended, and the turn waits on.
async fn give_up(agent: &Agent, reply: Reply) -> Result<bool> {
    match reply {
        Reply::EndOfInput => return Ok(false),
        Reply::OutOfTime => {
            agent.session().append(TurnCancel::new(USER, EndReason::TimeLimit)).await?
        }
        _ => agent.cancel().await?,
    }
    Ok(true)
}

/// Shows all of what would run, never cut short.
fn show(view: &View, request: &ApprovalRequest, description: &CallDescription) {
    let title = match description.file() {
        Some(file) => format!("{} {file}", request.name),
        None => request.name.clone(),
    };
    let reason = text::brief(&request.reason, REASON_COLUMNS);
    view.note(Style::Yellow, &format!("Approve {title}? ({reason})"));

    let is_command = description.preview_form() == Some(PreviewForm::Command);
    match &request.preview {
        Some(command) if is_command => {
            // A return is spelt out even before a line feed, since the shell would be given it.
            let indented = command.replace('\r', "\\r").replace('\n', "\n    ");
            view.note(Style::Bold, &format!("    {indented}"));
        }
        // A diff without a hunk would show nothing.
        Some(diff) if diff.contains("\n@@") => view.note_diff(diff),
        Some(plan) if request.args == json!({"plan": plan}) => view.note(Style::Plain, plan),
        _ => view.note(Style::Bold, &format!("{:#}", request.args)),
    }
}

/// What "always" would save. If there is none, it holds only for this session.
fn lasting_rules(grant: &Grant, request: &ApprovalRequest) -> Vec<Rule> {
    match &grant.scope {
        ApprovalScope::Command(line) if !request.each_time => Rule::for_commands_like(line),
        _ => Vec::new(),
    }
}

fn choices(grant: &Grant, request: &ApprovalRequest, rules: &[Rule]) -> String {
    if request.each_time {
        return "[y]es, or [n]o and a reason? ".to_owned();
    }
    let texts: Vec<String> = rules.iter().map(Rule::to_string).collect();
    let covered = match grant.scope {
        _ if !rules.is_empty() => format!("{} in this project", text::plain(&texts.join(", "))),
        ApprovalScope::Command(_) => "this command".to_owned(),
        _ => text::brief(&grant.tool, NAME_COLUMNS),
    };
    format!("[y]es, [n]o and a reason, or [a]lways for {covered}? ")
}

/// Asks, but waits no longer than `time_limit`, and not past a signal.
async fn in_time(
    asking: impl Future<Output = Result<Reply>>,
    time_limit: Option<Duration>,
) -> Result<Reply> {
    let reading = timeout(time_limit.unwrap_or(Duration::MAX), asking);
    tokio::select! {
        biased;
        () = signals::stop_requested() => Ok(Reply::Cancel),
        read = reading => read.unwrap_or(Ok(Reply::OutOfTime)),
    }
}

/// Asks until the reply makes sense.
async fn read_reply(question: &str) -> Result<Reply> {
    loop {
        let line = match keys::ask(question).await? {
            Answer::Line(line) => line,
            Answer::Cancel => return Ok(Reply::Cancel),
            Answer::EndOfInput => return Ok(Reply::EndOfInput),
        };
        if let Some(reply) = parse_reply(&line) {
            return Ok(reply);
        }
    }
}

/// Only "no" may go on, so that "yes, but first …" approves nothing.
fn parse_reply(line: &str) -> Option<Reply> {
    let line = line.trim();
    let (word, rest) = line.split_once([' ', ',', ':']).unwrap_or((line, ""));
    match (word.to_lowercase().as_str(), rest.trim()) {
        ("y" | "yes", "") => Some(Reply::Yes),
        ("a" | "always", "") => Some(Reply::Always),
        ("n" | "no", "") => Some(Reply::No { reason: None }),
        ("n" | "no", reason) => Some(Reply::No { reason: Some(reason.to_owned()) }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_yes_approves() {
        let cases = [
            (" Y ", Some(Reply::Yes)),
            ("always", Some(Reply::Always)),
            ("n", Some(Reply::No { reason: None })),
            ("No, not that file", Some(Reply::No { reason: Some("not that file".into()) })),
            ("yes, but first look", None),
            ("a moment", None),
            ("", None),
        ];
        for (line, expected) in cases {
            assert_eq!(parse_reply(line), expected, "{line:?}");
        }
    }
}
