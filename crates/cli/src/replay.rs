//! `minidsh replay`.

use crate::assemble::{App, connect_servers};
use crate::text;
use anyhow::Result;
use async_trait::async_trait;
use minidsh::message::ToolSpec;
use minidsh::prelude::*;
use minidsh::replay::Recording;
use std::io::{self, IsTerminal};
use std::{path::Path, sync::Arc};

pub(crate) async fn replay(app: &App, name: &str, live_tools: bool) -> Result<()> {
    let recording = match name.parse() {
        Ok(id) if !Path::new(name).is_file() => {
            Recording::from_store(&*app.store().await?, &id).await?
        }
        _ => Recording::from_file(name).await?,
    };
    let events = || recording.records().iter().map(|record| &record.event);
    let own = events().find_map(|event| {
        if let Event::SessionStart(start) = event { start.workspace.as_ref() } else { None }
    });
    let own = own
        .filter(|_| app.place.workspace.is_none())
        .and_then(|own| Path::new(own).canonicalize().ok());
    let workspace = own.map_or_else(|| app.folder(), Ok)?;

    let scope = Agent::builder().without_defaults().into_scope()?;
    let policies = Vec::from_iter(events().filter_map(|event| {
        if let Event::SessionConfig(config) = event { Some(&config.policy) } else { None }
    }));
    let mut policy = policies.first().copied().cloned().unwrap_or_default();
    // A recording may come from anywhere, so it starts no server, and opens no folder or sandbox.
    policy
        .retain(|key, _| !["mcp-config", "add-root", "sandbox", "network"].contains(&key.as_str()));
    let layers = app.layers(&workspace)?;
    let options = layers.clone().with_session(policy, true).resolve()?;
    app.equip(&scope, &options, &workspace)?;
    // The permissions follow the recording, where a later run of the session changed them.
    let (ctx, permit) = (scope.context().clone(), crate::assemble::permit);
    scope.on(move |record: &Record, _| {
        if let Event::SessionConfig(config) = &record.event {
            layers
                .clone()
                .with_session(config.policy.clone(), true)
                .resolve()
                .iter()
                .for_each(|options| permit(&ctx, options));
        }
    });
    if live_tools {
        connect_servers(&scope, &options, Default::default(), &workspace).await?;
    } else if let Some(header) = events().find_map(|event| {
        if let Event::RequestHeader(header) = event { Some(header) } else { None }
    }) {
        header
            .tools
            .iter()
            .filter(|tool| tool.name.contains("__"))
            .for_each(|tool| scope.add_tool(Offline(tool.clone())));
    }

    let recording = if live_tools { recording.with_live_tools() } else { recording };
    let answers = String::from_iter(
        recording.replay(&scope).await?.answers.into_iter().map(|answer| answer + "\n"),
    );
    Ok(text::print(if io::stdout().is_terminal() { text::plain(&answers) } else { answers })?)
}

/// An MCP tool as the recording describes it, so that no server has to run.
struct Offline(Arc<ToolSpec>);

#[async_trait]
impl Tool for Offline {
    fn spec(&self) -> Arc<ToolSpec> {
        self.0.clone()
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        Err("its server is not running".into())
    }
}
