//! One session: its report, and what it waits for.

use super::{View, cards};
use crate::error::ApiError;
use crate::extract::Path;
use crate::server::Access;
use crate::sessions::InSession;
use futures_util::TryStreamExt;
use maud::{PreEscaped, html};
use minidsh_host::session_api::{Record, SubagentLink};
use minidsh_host::{Host, HostError, Summary, Update};
use minidsh_report::Report;
use std::collections::HashMap;

pub(super) async fn view(
    access: Access,
    Path(InSession { session }): Path<InSession>,
) -> Result<View, ApiError> {
    access.check_sees_internals()?;
    let summary = access.host.summary(session.as_str()).await?;
    let records = read(&*access.host, &summary).await?;
    // A subagent's session has no owner. It is the caller's, since their log names it.
    let subagents = read_subagents(&*access.server.host, &records).await?;
    let awaited = access.host.awaited(session.as_str()).await?;

    // A long log takes a while to render, and agents share this thread.
    let render = move || {
        let report = Report::with_subagents(&records, subagents.values().map(Vec::as_slice));
        report.map(|report| report.html_body()).map_err(ApiError::internal)
    };
    let report = tokio::task::spawn_blocking(render).await.map_err(ApiError::internal)??;
    Ok(View(html! {
        div.report data-list data-seq=(summary.seq) data-updated=(summary.updated) data-status=(summary.status) { (PreEscaped(report)) }
        div.awaited {
            @for one in &awaited { (cards::card(&summary, one, None)) }
        }
    }))
}

/// A session's records, up to its `summary`.
async fn read(host: &dyn Host, summary: &Summary) -> Result<Vec<Record>, HostError> {
    let mut updates = host.follow(summary.id.as_str(), 1).await?;
    let mut records = Vec::new();
    while (records.len() as u64) < summary.seq {
        match updates.try_next().await? {
            Some(Update::Record(record)) => records.push(*record),
            Some(_) => {}
            None => break,
        }
    }
    Ok(records)
}

async fn read_subagents(
    host: &dyn Host,
    parent: &[Record],
) -> Result<HashMap<String, Vec<Record>>, HostError> {
    let links_in = |log: &[Record]| -> Vec<SubagentLink> {
        log.iter().filter_map(|record| SubagentLink::from_event(&record.event)).collect()
    };
    let mut logs = HashMap::new();
    let mut unread = links_in(parent);
    while let Some(SubagentLink { session, .. }) = unread.pop() {
        if logs.contains_key(&session) {
            continue;
        }
        let log = match host.summary(&session).await {
            Ok(summary) => read(host, &summary).await?,
            // It has not begun yet, or went with the session that this one was forked from.
            Err(HostError::NotFound(_)) => continue,
            Err(error) => return Err(error),
        };
        unread.extend(links_in(&log));
        logs.insert(session, log);
    }
    Ok(logs)
}
