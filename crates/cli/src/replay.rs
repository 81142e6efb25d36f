//! `minidsh replay`.

use crate::text;
use anyhow::Result;
use minidsh::replay::Recording;
use minidsh::tools::AskUser;
use minidsh_coding::{Coding, ReplayTools};
use std::path::Path;

pub(crate) async fn replay(coding: &Coding, name: &str, live_tools: bool) -> Result<()> {
    let recording = load(coding, name).await?.with_optional_tool(AskUser::NAME);
    let tools = if live_tools { ReplayTools::Live } else { ReplayTools::Recorded };
    let replayed =
        coding.replay(recording, tools, |builder| builder.tool(AskUser::default())).await?;

    let answers: String = replayed.answers.into_iter().map(|answer| answer + "\n").collect();
    text::print_answer(&answers);
    Ok(())
}

/// `name` is a session's id or a file. If it could be both, the file wins.
async fn load(coding: &Coding, name: &str) -> Result<Recording> {
    if let Ok(id) = name.parse()
        && !Path::new(name).is_file()
    {
        let store = coding.store().await?;
        return Ok(Recording::from_store(&*store, &id).await?);
    }
    Ok(Recording::from_file(name).await?)
}
