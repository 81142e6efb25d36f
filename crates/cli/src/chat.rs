//! `minidsh` with no command: the coding agent in the chat of `minidsh-chat`.

use crate::app::App;
use crate::exit::{Status, usage_error};
use crate::question::{self, Questions};
use crate::{first_run, output, text};
use anyhow::Result;
use minidsh::agent_api::front_end::{ControlKind, FrontEndContext};
use minidsh::eventbus::EventBus;
use minidsh::fs_api::FsContext;
use minidsh::session_api::{Event, Record};
use minidsh::{Agent, agent_api};
use minidsh_chat::{Chat, Notes};
use minidsh_coding::{Coding, CodingError, Health, Opening};
use std::io::{self, IsTerminal};

const FINDING_COLUMNS: usize = 100;

pub(crate) async fn chat(app: &App, prompt: Option<String>) -> Result<Status> {
    let opening = app.chosen_session().await?;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() || app.flags.json {
        // Someone who runs the command for the first time is better told how to name a model.
        if opening.id().is_none() {
            app.coding.check_model()?;
        }
        return Err(usage_error(
            "the chat needs a terminal; for pipes and --json use `minidsh run`",
        ));
    }

    let mut chat = Chat::new().with_history(app.coding.home().data_folder().join("history"));
    if let Some(prompt) = prompt {
        chat = chat.with_prompt(prompt);
    }
    let notes = chat.notes();
    let opened = open_first(&app.coding, opening, &notes).await;
    if opened.is_err() {
        // No chat will open to show them.
        for note in notes.take_unshown() {
            text::warn(note);
        }
    }
    let agent = opened?;

    let chat = chat.with_opener(move |present, id| {
        let notes = notes.clone();
        async move {
            // The agent's own, which has what `/model` has changed.
            let coding = Coding::of(&present)?;
            let opening = match id {
                Some(id) => Opening::session(id).must_exist(),
                None => Opening::default().with_workspace(present.context().fs()?.workspace()),
            };
            let next = open(&coding, opening, &notes).await?;
            // The mode is the user's choice for this chat, whichever session is open in it.
            if let Some(mode) = present.context().control_of(ControlKind::Mode) {
                mode.set(&next, &mode.current(&present)).await?;
            }
            Ok(agent_api::Agent::from(next))
        }
    });
    // The chat writes for itself, and must not overtake what is queued.
    output::written().await;
    let ended = chat.run(agent).await?;
    output::print(format!("\n`minidsh --session {}` goes on from here\n", ended.session));
    Ok(if ended.by_signal { Status::Interrupted } else { Status::Done })
}

/// Opens the chat's first session. If no model is set, the user is asked for one.
async fn open_first(coding: &Coding, opening: Opening, notes: &Notes) -> Result<Agent> {
    let warned = notes.clone();
    let mut coding = coding.clone().on_warning(move |warning| warned.warn(&warning.to_string()));
    let agent = match open(&coding, opening.clone(), notes).await {
        Err(CodingError::NoModel { .. }) => {
            coding = first_run::choose(&coding).await?;
            open(&coding, opening, notes).await?
        }
        opened => opened?,
    };

    // What is wrong with the set-up has been warned of once.
    let here = coding.with_workspace(agent.context().fs()?.workspace()).on_warning(|_| {});
    for finding in here.report_set_up().iter().filter(|finding| finding.health == Health::Good) {
        notes.say(&format!("{}: {}", finding.topic, text::brief(&finding.text, FINDING_COLUMNS)));
    }
    Ok(agent)
}

async fn open(coding: &Coding, opening: Opening, notes: &Notes) -> Result<Agent, CodingError> {
    let builder =
        question::offer(coding.builder_for(opening.attended()).await?, Questions::Offered);
    // A log is repaired as it is opened, before the chat watches it.
    let early = builder.context().group();
    let notes = notes.clone();
    early.context().on(move |record: &Record, _| {
        if let Event::SessionRepair(repair) = &record.event {
            notes.warn(&format!("repaired the log: {}", repair.detail));
        }
    });
    let agent = builder.build().await?;
    early.unmount();
    Ok(agent)
}
