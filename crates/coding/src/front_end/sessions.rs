//! `/new`, `/sessions` and `/fork`.

use crate::coding::Coding;
use crate::sessions::age;
use minidsh::BoxError;
use minidsh::agent_api::front_end::{Action, Invocation, Menu, MenuItem, SlashCommand};
use minidsh::fs_api::FsContext;

const MAX_LISTED: usize = 100;
const PROMPT_CHARS: usize = 200;

pub(super) fn commands() -> [SlashCommand; 3] {
    [
        SlashCommand::new("new", "begin a new session", async |_| Ok(Action::Switch(None))),
        SlashCommand::new("sessions", "go on with another session of this folder", sessions)
            .with_arguments("[ID]")
            .cancellable(),
        SlashCommand::new("fork", "go on in a copy of this session, or of its first N turns", fork)
            .with_arguments("[N]"),
    ]
}

async fn sessions(Invocation { agent, arguments, .. }: Invocation) -> Result<Action, BoxError> {
    let coding = Coding::of(&agent)?;
    if !arguments.is_empty() {
        return Ok(Action::Switch(Some(coding.find_session(&arguments.parse()?).await?)));
    }

    let files = agent.context().fs()?;
    let mut items = Vec::new();
    for session in coding.recent_sessions(Some(files.workspace()), 0, MAX_LISTED).await? {
        if session.id != *agent.session().id() {
            let prompt: String = session.prompt.chars().take(PROMPT_CHARS).collect();
            let label = format!("{:>3} ago  {}", age(session.modified), session.id);
            items.push(MenuItem::new(label, prompt, format!("/sessions {}", session.id)));
        }
    }
    if items.is_empty() {
        return Ok(Action::Show("this folder has no other session".to_owned()));
    }
    Ok(Action::Choose(Menu::new("Go on with which session?", items)))
}

async fn fork(Invocation { agent, arguments, .. }: Invocation) -> Result<Action, BoxError> {
    let turn = match arguments.parse() {
        Ok(turn) => Some(turn),
        Err(_) if arguments.is_empty() => None,
        Err(_) => return Err(format!("{arguments:?} is not the number of a turn").into()),
    };
    let fork = Coding::of(&agent)?.fork_session(agent.session().id(), turn).await?;
    Ok(Action::Switch(Some(fork)))
}
