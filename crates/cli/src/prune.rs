//! `minidsh sessions prune`.

use crate::args::Prune;
use crate::keys;
use crate::{json, output, signals, text};
use anyhow::{Result, bail};
use bytesize::ByteSize;
use minidsh_coding::{Coding, OldSession};
use serde_json::json;

pub(crate) async fn prune(coding: &Coding, arguments: Prune, as_json: bool) -> Result<()> {
    let mut old = coding.old_sessions(arguments.older_than).await?;
    for waiting in old.extract_if(.., |session| session.is_waiting) {
        let id = waiting.id;
        text::warn(format_args!(
            "{id} is kept, since it waits for something; `minidsh sessions delete {id}` deletes it"
        ));
    }
    if old.is_empty() {
        text::warn("there is nothing to prune");
        return Ok(());
    }

    list(&old, as_json);
    if arguments.dry_run {
        return Ok(());
    }
    if !arguments.yes && keys::can_ask() && !keys::confirm("Delete them? [y]es or [n]o ").await? {
        bail!("nothing was deleted");
    }

    let mut failures = 0;
    for session in &old {
        if signals::is_stop_requested() {
            bail!("interrupted before {} was deleted", session.id);
        }
        if let Err(error) = coding.prune(session).await {
            text::warn(format_args!("cannot delete {}: {error}", session.id));
            failures += 1;
        }
    }
    if failures > 0 {
        bail!("{failures} of {} could not be deleted", count(old.len()));
    }
    text::warn(format_args!("deleted {}", count(old.len())));
    Ok(())
}

fn list(old: &[OldSession], as_json: bool) {
    for OldSession { id, modified, bytes, .. } in old {
        if as_json {
            json::print_line(&json!({"id": id.as_str(), "modified": modified, "bytes": bytes}));
        } else {
            let age = minidsh_coding::sessions::age(*modified);
            output::print(format!("{id:<12} {age:>4} ago  {:>10}\n", ByteSize(*bytes)));
        }
    }
    if !as_json {
        let total = ByteSize(old.iter().map(|session| session.bytes).sum());
        output::print(format!("Pruning {} frees about {total}.\n", count(old.len())));
    }
}

fn count(sessions: usize) -> String {
    if sessions == 1 { "1 session".to_owned() } else { format!("{sessions} sessions") }
}
