//! `minidsh replay`.

use crate::app::App;
use crate::args::Replay;
use crate::exit::usage_error;
use crate::question::{self, Questions};
use crate::{output, text};
use anyhow::Result;
use minidsh::Builder;
use minidsh::replay::{Recording, Update};
use minidsh::tools::AskUser;
use minidsh_coding::{Coding, ReplayTools};
use std::path::Path;

pub(crate) async fn run(app: &App, arguments: &Replay) -> Result<()> {
    let coding = &app.coding;
    let name = match &arguments.recording {
        Some(name) => name.clone(),
        None if arguments.update => return Err(usage_error("name the file to update")),
        None => app.named_session(None).await?.to_string(),
    };
    if arguments.update {
        update(coding, &name, arguments).await?;
    }
    let recording = load(coding, &name, arguments).await?;
    let tools = if arguments.live_tools { ReplayTools::Live } else { ReplayTools::Recorded };
    let replayed = coding.replay(recording, tools, with_questions).await?;

    let answers: String = replayed.answers.into_iter().map(|answer| answer + "\n").collect();
    text::print_answer(&answers);
    Ok(())
}

async fn update(coding: &Coding, name: &str, arguments: &Replay) -> Result<()> {
    let prompts = Some(arguments.prompts.as_slice()).filter(|prompts| !prompts.is_empty());
    let update = if Path::new(name).is_file() {
        let recording = load(coding, name, arguments).await?;
        coding.plan_update(recording, prompts, with_questions).await?
    } else if let Some(prompts) = prompts {
        Some(Update::of_missing(name, prompts))
    } else {
        return Err(usage_error(format!("there is no file {name}; with --prompt it is recorded")));
    };
    let Some(update) = update else {
        text::warn(format_args!("{name} is up to date"));
        return Ok(());
    };

    if let Some(divergence) = update.divergence() {
        text::warn(divergence);
    }
    let workspace = coding.workspace()?;
    text::warn(format_args!(
        "recording {name}: the model is asked, and tools really run in {}",
        workspace.display()
    ));
    output::written().await;
    let updated =
        coding.update(update, |builder| question::offer(builder, Questions::AsBefore)).await?;
    text::warn(format_args!("{name} is written\n{}", updated.diff.trim_end()));
    for what in updated.left_out {
        text::warn(format_args!("it does not have {what}"));
    }
    Ok(())
}

fn with_questions(builder: Builder) -> Builder {
    builder.tool(AskUser::default())
}

/// The name is a session's id or a file. If it could be both, the file wins.
async fn load(coding: &Coding, name: &str, arguments: &Replay) -> Result<Recording> {
    let recording = match name.parse() {
        Ok(id) if !Path::new(name).is_file() => {
            let store = coding.store().await?;
            let id = coding.find_session(&id).await?;
            Recording::from_store(&*store, &id).await?
        }
        _ => Recording::from_file(name).await?,
    };
    let recording = recording.with_optional_tool(AskUser::NAME);
    Ok(if arguments.ignore_prompt { recording.ignoring_prompt() } else { recording })
}
