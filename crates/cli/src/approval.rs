//! Asking the person who watches a run whether a call may run, and passing on the model's questions.

use crate::app::time_limit;
use crate::keys::{self, Answer};
use crate::view::View;
use crate::{question, signals, text};
use anyhow::Result;
use minidsh::Agent;
use minidsh::session_api::{ApprovalDecision, ApprovalRequest, EndReason, TurnCancel, USER};
use minidsh_chat::parts::Grants;
use std::time::Duration;
use tokio::time::timeout;

/// Whether the turn waits for a person. It may also be suspended for a tool that waits.
pub(crate) fn needs_a_person(agent: &Agent) -> bool {
    let awaited = agent.awaited();
    let has_approval = awaited.iter().any(|one| one.as_approval().is_some());
    has_approval || !question::open_in(&awaited).is_empty()
}

/// The questions of one run.
#[derive(Default)]
pub(crate) struct Approvals {
    grants: Grants,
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
            let reply = if self.grants.cover(agent, &request) {
                Reply::Yes
            } else {
                view.note_approval(agent, &request);
                in_time(read_reply(&choices(agent, &request)), time_limit(agent)).await?
            };

            let decision = match reply {
                Reply::Yes => ApprovalDecision::new(&request.id, true),
                Reply::No { reason } => ApprovalDecision::new(&request.id, false).reason(reason),
                Reply::Always => {
                    self.grants.add(agent, &request).await.map_err(anyhow::Error::from_boxed)?;
                    ApprovalDecision::new(&request.id, true)
                }
                no_answer => return give_up(agent, no_answer).await,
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

fn choices(agent: &Agent, request: &ApprovalRequest) -> String {
    match Grants::offer(agent, request) {
        Some(covered) => {
            format!("[y]es, [n]o and a reason, or [a]lways for {}? ", text::plain(&covered))
        }
        None => "[y]es, or [n]o and a reason? ".to_owned(),
    }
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
