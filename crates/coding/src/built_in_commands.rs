//! The slash commands that every front end can offer.

use crate::coding::Coding;
use crate::commands::{Action, Commands, Invocation, SlashCommand, TurnPrompt};
use crate::modes::logged_mode;
use crate::settings::SessionRole;
use minidsh::fs_api::FsContext;
use minidsh::session_api::{Event, State};
use minidsh::{Agent, BoxError};
use std::sync::Arc;

impl Coding {
    /// The slash commands: `/model`, `/compact`, `/rewind`, `/fork` and `/resume`, those that were
    /// [added](Self::with_command), `/mode`, and then the user's skills and Markdown commands.
    pub fn commands(&self) -> Commands {
        let mut commands = Commands::default();
        for command in built_in() {
            commands.add(command);
        }
        for command in &self.added_commands {
            commands.add(command.clone());
        }
        let mode =
            SlashCommand::new("mode", "change what runs unasked, or with no name show it", mode);
        let mut later = vec![mode.with_one_argument("[NAME]")];
        later.extend(self.users_commands().into_iter().rev());
        for command in later {
            if commands.all().iter().all(|known| known.name() != command.name()) {
                commands.add(command);
            }
        }
        commands
    }
}

fn built_in() -> [SlashCommand; 5] {
    let rewind_summary = "go back to the end of turn N, files too; with no N, list the turns";
    [
        SlashCommand::new("model", "change the model, or with no name show it", model)
            .with_arguments("[PROVIDER] NAME"),
        SlashCommand::new("compact", "summarise the conversation", compact),
        SlashCommand::new("rewind", rewind_summary, rewind).with_one_argument("[N]"),
        SlashCommand::new("fork", "go on in a copy of this session, or of its first N turns", fork)
            .with_one_argument("[N]"),
        SlashCommand::new("resume", "go on with a turn that was stopped", resume),
    ]
}

async fn model(Invocation { agent, arguments }: Invocation) -> Result<Action, BoxError> {
    let coding = Coding::of(&agent)?;
    let mut given = coding.given_settings().clone();
    match &arguments[..] {
        [] => {}
        [model] => given.model = Some(model.clone()),
        [provider, model] => {
            given.provider = Some(provider.clone());
            given.model = Some(model.clone());
            // Another provider gets nothing of the old one's endpoint.
            given.base_url = None;
            given.header.clear();
            given.extra_body = None;
            given.fallback_model = None;
            given.context_window = None;
            given.prices = None;
        }
        _ => return Err("use /model NAME, or /model PROVIDER NAME".into()),
    }
    // The mode may have changed since the caller chose one.
    given.permissions = given.permissions.and(logged_mode(agent.session().state().config()));
    let coding = coding.with_given_settings(given);

    let files = agent.context().fs()?;
    let layers = coding.load_layers(files.workspace())?;
    let policy = agent.session().state().config().policy.clone();
    let settings = layers.with_session(policy, SessionRole::Whole).resolve()?;
    coding.give_model(&agent, &settings, files.workspace()).await?;
    // Later commands, and a fork, start from this choice.
    agent.context().provide(Arc::new(coding));

    let model = agent.session().state().config().model.clone();
    Ok(Action::Show(format!("the model is {} {}", model.provider, model.name)))
}

async fn mode(Invocation { agent, arguments }: Invocation) -> Result<Action, BoxError> {
    if let Some(name) = arguments.first() {
        Coding::change_mode(&agent, name.parse()?).await?;
    }
    let mode = logged_mode(agent.session().state().config()).unwrap_or_default();
    Ok(Action::Show(format!("the mode is {mode}")))
}

async fn compact(call: Invocation) -> Result<Action, BoxError> {
    if call.agent.session().state().turn().is_some() {
        return Err("a turn is open; /resume it first".into());
    }
    Ok(Action::Compact)
}

async fn rewind(call: Invocation) -> Result<Action, BoxError> {
    let Some(turn) = turn_argument(&call)? else {
        return Ok(Action::ListTurns(turns(&call.agent).await?));
    };
    let rewound = minidsh_checkpoints::rewind(&call.agent, turn).await?;
    Ok(Action::Show(rewound.to_string()))
}

async fn fork(call: Invocation) -> Result<Action, BoxError> {
    let turn = turn_argument(&call)?;
    let coding = Coding::of(&call.agent)?;
    let fork = coding.fork_session(call.agent.session().id(), turn).await?;
    Ok(Action::Switch(fork))
}

async fn resume(_: Invocation) -> Result<Action, BoxError> {
    Ok(Action::Resume)
}

fn turn_argument(call: &Invocation) -> Result<Option<u64>, BoxError> {
    let Some(word) = call.arguments.first() else {
        return Ok(None);
    };
    match word.parse() {
        Ok(turn) => Ok(Some(turn)),
        Err(_) => Err(format!("{word:?} is not the number of a turn").into()),
    }
}

async fn turns(agent: &Agent) -> Result<Vec<TurnPrompt>, BoxError> {
    let records = agent.session().records().await?;
    let mut turns = Vec::new();
    State::fold(&records, |state, record| {
        // A turn's first input is its prompt, and any later one steered it.
        if let Event::UserMessage(message) = &record.event
            && let Some(turn) = state.turn()
            && !turn.has_input
        {
            turns.push(TurnPrompt { number: turn.number, prompt: message.content.clone() });
        }
    })?;
    Ok(turns)
}
