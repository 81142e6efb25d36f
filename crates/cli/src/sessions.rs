//! `minidsh sessions`.

use crate::app::App;
use crate::args::SessionsCommand;
use crate::exit::usage_error;
use crate::{json, output, prune, show, text};
use anyhow::{Result, bail};
use futures_util::TryStreamExt;
use minidsh::replay::{Recording, Redactor};
use minidsh::report::Report;
use minidsh::session;
use minidsh::session_api::{Listing, Record, SessionError, SessionId, Store};
use minidsh_coding::Coding;
use minidsh_coding::sessions::{Head, age, newest_first};
use serde_json::{Value, json};
use std::path::Path;

const PROMPT_COLUMNS: usize = 60;
const LONG_COLUMNS: usize = 200;

pub(crate) async fn run(app: &App, command: SessionsCommand) -> Result<()> {
    let coding = &app.coding;
    let store = coding.store().await?;
    let store = &*store;
    let named = |id| app.named_session(id);
    match command {
        SessionsCommand::List { all } => list(store, all, app.flags.json).await,
        SessionsCommand::Show { id } => show::show(store, &named(id).await?, app.flags.json).await,
        SessionsCommand::Verify { id } => verify(store, &named(id).await?).await,
        SessionsCommand::Fork { id, turn } => fork(coding, store, &named(id).await?, turn).await,
        SessionsCommand::Rewind { id, turn } => rewind(coding, &named(id).await?, turn).await,
        SessionsCommand::Export { id, html: true, .. } => {
            export(store, &named(id).await?, |report| report.html()).await
        }
        SessionsCommand::Export { id, atif: true, .. } => {
            export(store, &named(id).await?, |report| format!("{:#}\n", report.atif())).await
        }
        SessionsCommand::Export { id, .. } => {
            export(store, &named(id).await?, |report| report.markdown()).await
        }
        SessionsCommand::Explain { id } => explain(store, &named(id).await?, app.flags.json).await,
        SessionsCommand::Copy { id, to } => copy(coding, &named(id).await?, &to).await,
        SessionsCommand::Redact { id, patterns, to } => {
            redact(store, &named(id).await?, &patterns, &to).await
        }
        SessionsCommand::Delete { id } => Ok(coding.delete_session(&id).await?),
        SessionsCommand::Prune(arguments) => prune::prune(coding, arguments, app.flags.json).await,
    }
}

async fn verify(store: &dyn Store, id: &SessionId) -> Result<()> {
    let state = session::verify(store, id).await?;
    output::print(format!("session {id} is whole: {} records\n", state.seq()));
    Ok(())
}

async fn fork(coding: &Coding, store: &dyn Store, id: &SessionId, turn: Option<u64>) -> Result<()> {
    // A damaged log can be forked up to the damage, and the user should know that the rest is lost.
    if let Err(damage @ SessionError::Damaged { .. }) = session::load(store, id).await {
        text::warn(damage);
    }
    let fork = coding.fork_session(id, turn).await?;
    output::print(format!("{fork}\n"));
    Ok(())
}

async fn rewind(coding: &Coding, id: &SessionId, turn: u64) -> Result<()> {
    let rewound = coding.rewind_session(id, turn).await?;
    output::print(text::plain(&format!("{rewound}\n")));
    if rewound.has_failed() {
        bail!("not every file could be restored; the same command tries again");
    }
    Ok(())
}

async fn export(store: &dyn Store, id: &SessionId, render: fn(&Report) -> String) -> Result<()> {
    let logs = Recording::from_store(store, id).await?;
    output::print(render(&Report::with_subagents(logs.records(), logs.subagents())?));
    Ok(())
}

async fn explain(store: &dyn Store, id: &SessionId, as_json: bool) -> Result<()> {
    let records: Vec<Record> = session::decode(store.read(id, 1), 1).try_collect().await?;
    let explanation = Report::new(&records)?.explain();
    if as_json {
        json::print_line(&json!(explanation));
    } else {
        output::print(format!("{explanation}\n"));
    }
    Ok(())
}

async fn copy(coding: &Coding, id: &SessionId, destination: &str) -> Result<()> {
    for copied in coding.copy_session(id, destination).await? {
        output::print(format!("copied {}: {} records\n", copied.id, copied.records));
    }
    Ok(())
}

async fn redact(
    store: &dyn Store,
    id: &SessionId,
    patterns: &[String],
    folder: &Path,
) -> Result<()> {
    let mut redactor = Redactor::new();
    for pattern in patterns {
        redactor =
            redactor.with_pattern(pattern).map_err(|error| usage_error(error.to_string()))?;
    }
    let redacted = redactor.write(&Recording::from_store(store, id).await?, folder).await?;
    for file in &redacted.files {
        output::print(text::plain(&format!("{}\n", file.display())));
    }
    text::warn(format_args!(
        "texts replaced: {}; read the copy before you publish it",
        redacted.secrets
    ));
    if redacted.media > 0 {
        text::warn(format_args!(
            "images and documents that were copied as they are: {}",
            redacted.media
        ));
    }
    Ok(())
}

async fn list(store: &dyn Store, with_subagents: bool, as_json: bool) -> Result<()> {
    for listing in newest_first(store).await? {
        let row = Row::read(store, listing).await;
        if row.parent.is_some() && !with_subagents {
            continue;
        }
        if as_json {
            json::print_line(&row.to_json());
        } else {
            output::print(row.to_line());
        }
    }
    Ok(())
}

/// One session in the list.
struct Row {
    listing: Listing,
    workspace: Option<String>,
    parent: Option<String>,
    prompt: String,
    /// Why its log cannot be read. It is listed all the same, so that it can be found and deleted.
    error: Option<String>,
}

impl Row {
    async fn read(store: &dyn Store, listing: Listing) -> Row {
        let head = Head::read(store, &listing.id).await;
        let mut row =
            Row { listing, workspace: None, parent: None, prompt: String::new(), error: None };
        match head {
            Ok(head) => {
                row.prompt = head.prompt;
                if let Some(start) = head.start {
                    row.workspace = start.workspace;
                    row.parent = start.parent;
                }
            }
            Err(error) => row.error = Some(error.to_string()),
        }
        row
    }

    fn to_json(&self) -> Value {
        json!({
            "id": self.listing.id.as_str(),
            "modified": self.listing.modified,
            "workspace": self.workspace,
            "parent": self.parent,
            "prompt": text::brief(&self.prompt, LONG_COLUMNS),
            "error": self.error,
        })
    }

    fn to_line(&self) -> String {
        let age = age(self.listing.modified);
        let about = match &self.error {
            Some(error) => error.clone(),
            None => {
                let workspace = self.workspace.as_deref().unwrap_or_default();
                format!("{workspace}  {}", text::brief(&self.prompt, PROMPT_COLUMNS))
            }
        };
        format!("{:<12} {age:>4} ago  {}\n", self.listing.id, text::brief(&about, LONG_COLUMNS))
    }
}
